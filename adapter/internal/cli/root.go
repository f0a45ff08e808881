package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
)

func (a *app) rootCommand() *cobra.Command {
	root := a.mcpCommand()
	if a.name == lspProgram {
		root = a.lspCommand()
	}
	face := strings.ToUpper(root.Use)
	root.Use = a.name
	root.Long = "Use any coding agent that speaks the Agent Client Protocol, from an assistant\n" +
		"host (MCP), an editor (LSP) or the shell.\n\nWith no command, " + a.name + " serves " + face + " on standard input and output."
	root.Example = a.examples(
		"doctor", "check the installation",
		`run --agent demo "list the TODOs"`, "try it, with no account",
		"setup claude-code", "register it in a host",
		"setup neovim", "register it in an editor",
	)
	root.Args = subcommandOnly
	// Cobra's own flag needs a template, for which the linker keeps every method: a tenth of the program.
	serve, wantsVersion := root.RunE, root.Flags().BoolP("version", "v", false, "version for "+a.name)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *wantsVersion {
			a.printVersion()
			return nil
		}
		return serve(cmd, args)
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })

	flags := root.PersistentFlags()
	flags.StringVar(&a.configFile, "config", "", "read the configuration from `FILE`")
	flags.StringVar(&a.agent, "agent", "", "use the agent `NAME`")
	flags.StringArrayVar(&a.roots, "root", nil, "allow only workspaces inside `DIR` (repeatable)")
	flags.StringVar(&a.logFile, "log-file", "", "append the log to `FILE`, not to standard error")
	flags.StringVar(&a.traceFile, "trace", "", "append the wire traffic to `FILE`, secrets masked")
	choiceFlag(root, flags, &a.permissions, "permissions", "POLICY", config.Ask.Values())
	choiceFlag(root, flags, &a.view, "view", "VIEW", config.Mirror.Values())
	choiceFlag(root, flags, &a.logLevel, "log-level", "LEVEL", []string{"debug", "info", "warn", "error"})
	completeFlag(root, "agent", a.completeAgents)
	completeFlag(root, "root", completeDirs)

	root.AddCommand(
		a.mcpCommand(), a.lspCommand(), a.runCommand(), a.agentsCommand(), a.sessionsCommand(),
		a.loginCommand(), a.logoutCommand(), a.setupCommand(), a.doctorCommand(), a.versionCommand(), a.demoCommand(), a.farCommand(),
	)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args, completion.RunE = subcommandOnly, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, topic []string) error {
			if cmd, rest, err := root.Find(topic); err != nil || cmd.HasSubCommands() {
				return cmp.Or(err, subcommandOnly(cmd, rest))
			}
			return nil
		}
	}
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments(0, 0),
		Run:   func(*cobra.Command, []string) { a.printVersion() },
	}
}

func (a *app) printVersion() { a.stdout.Line(console.Plain, "%s %s", a.name, a.versionLine()) }

func (a *app) versionLine() string {
	build := fmt.Sprintf("%s, %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if a.commit != "" {
		build = "commit " + a.commit + ", " + build
	}
	return fmt.Sprintf("%s (%s)", a.version, build)
}

// examples formats pairs of arguments and what they do.
func (a *app) examples(pairs ...string) string {
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("  %-46s # %s", a.name+" "+pairs[i], pairs[i+1]), " #"))
	}
	return strings.Join(lines, "\n")
}
