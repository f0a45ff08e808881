package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/iter"
	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/agent"
)

func (a *app) agentsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "agents [NAME]",
		Short: "List the agents, or probe one",
		Long: "List the agents: start each installed one to see whether it works, and say\n" +
			"how to install the others. With a name, show that agent's models, modes,\ncommands and login.",
		Example:           a.examples("agents", "", "agents codex", "the values for --model, --mode and --effort"),
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArgument(a.completeAgents),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.withBridge(func(ctx context.Context, b *bridge) error {
				if len(args) == 0 {
					return a.listAgents(ctx, b, asJSON)
				}
				a.stderr.Live("Starting " + args[0])
				info, err := b.pool.Probe(ctx, args[0])
				a.stderr.Live("")
				switch {
				case err != nil:
					return err
				case asJSON:
					return a.stdout.JSON(info)
				}
				a.showAgent(info)
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

type listedAgent struct {
	Name      string `json:"name"`
	Title     string `json:"title"`
	Kind      string `json:"kind"` // tested, untested, yours or built-in
	Default   bool   `json:"default"`
	Installed bool   `json:"installed"`
	Program   string `json:"program,omitempty"`
	Remote    string `json:"remote,omitempty"`
	Version   string `json:"version,omitempty"`
	State     string `json:"state,omitempty"` // of an installed agent
	Install   string `json:"install,omitempty"`
	Problem   string `json:"problem,omitempty"`
}

func (a *app) findAgents(c *config.Config) ([]listedAgent, error) {
	dir, err := a.process.Getwd()
	if err != nil {
		return nil, err
	}
	if c, err = c.ForWorkspace(dir); err != nil {
		return nil, err
	}
	fallback, _ := c.Agent("") // With no agent installed, none is marked.
	installed := c.Installed()
	var list []listedAgent
	for _, name := range c.Names() {
		agent, err := c.Agent(name)
		if err != nil {
			return nil, err
		}
		listed := listedAgent{Name: name, Title: agent.Title, Kind: agentKind(agent), Default: name == fallback.Name, Install: agent.Install, Remote: agent.Remote}
		if program, err := agent.Program(); err == nil {
			listed.Installed, listed.Program = true, program
		} else if agent.Install == "" || slices.Contains(installed, name) {
			listed.Problem = err.Error()
		}
		list = append(list, listed)
	}
	return list, nil
}

func agentKind(agent config.Agent) string {
	switch {
	case agent.Name == config.Demo:
		return "built-in"
	case agent.Tested:
		return "tested"
	case agent.Preset:
		return "untested"
	}
	return "yours"
}

// probe starts an installed agent to learn its version and state.
func (l *listedAgent) probe(ctx context.Context, pool *session.Pool) {
	if !l.Installed {
		return
	}
	info, err := pool.Probe(ctx, l.Name)
	switch l.Version = info.Version; {
	case err != nil:
		l.State, l.Problem = "does not start", err.Error()
	case info.Login == agent.LoginNeeded:
		l.State = "needs a login"
	default:
		l.State = "starts"
	}
}

func (a *app) listAgents(ctx context.Context, b *bridge, asJSON bool) error {
	list, err := a.findAgents(b.config)
	if err != nil {
		return err
	}
	a.stderr.Live("Starting the installed agents")
	iter.Iterator[listedAgent]{MaxGoroutines: len(list)}.ForEach(list, func(l *listedAgent) { l.probe(ctx, b.pool) })
	a.stderr.Live("")
	if err := ctx.Err(); err != nil {
		return err
	}
	if asJSON {
		return a.stdout.JSON(list)
	}
	found, missing := [][]string{{"INSTALLED", "KIND", "VERSION", "STATE", "PROGRAM"}}, [][]string{{"NOT INSTALLED", "KIND", "INSTALL WITH"}}
	for _, agent := range list {
		if agent.Default {
			agent.Name += " (default)"
		}
		switch {
		case agent.Installed:
			found = append(found, []string{agent.Name, agent.Kind, cmp.Or(agent.Version, "-"), agent.State, b.config.Dirs.Abbreviate(agent.Program)})
		case agent.Problem != "":
			missing = append(missing, []string{agent.Name, agent.Kind, "see '" + a.name + " doctor'"})
		default:
			missing = append(missing, []string{agent.Name, agent.Kind, agent.Install})
		}
	}
	a.stdout.Table(found)
	if len(missing) > 1 {
		a.stdout.Print(console.Plain, "\n")
		a.stdout.Table(missing)
	}
	a.stderr.Line(console.Dim, "\n'%[1]s agents NAME' shows one's models, and '%[1]s doctor' how to mend it.", a.name)
	return nil
}

func (a *app) showAgent(info agent.Info) {
	line := func(label, value string) {
		if value != "" {
			a.stdout.Line(console.Plain, "%-14s %s", label+":", console.OneLine(console.Strip(value)))
		}
	}
	var commands, methods []string
	for _, c := range info.Commands {
		commands = append(commands, "/"+c.Name)
	}
	for _, m := range info.LoginMethods {
		methods = append(methods, m.ID)
	}
	line("agent", info.Name)
	line("program", info.Program)
	line("version", cmp.Or(info.Version, "not given"))
	line("models", describeChoice(info.Models))
	line("modes", describeChoice(info.Modes))
	line("efforts", describeChoice(info.Efforts))
	line("commands", strings.Join(commands, " "))
	line("login", info.Login)
	line("to log in", info.LoginHint)
	line("login methods", strings.Join(methods, ", "))
}

func describeChoice(c agent.Choice) string {
	values := slices.Clone(c.Values)
	if i := slices.Index(values, c.Current); i >= 0 {
		values[i] += " (current)"
	}
	return cmp.Or(strings.Join(values, ", "), c.Current)
}
