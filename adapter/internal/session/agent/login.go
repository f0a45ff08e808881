package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote"
	"acpbridge/sandbox"
)

// A LoginMethod is one way to log in to an agent.
type LoginMethod struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Terminal    bool   `json:"terminal,omitempty"` // the agent talks to the user in the terminal
}

// LoginOptions say how to log in.
type LoginOptions struct {
	// Method is a method's id. If it is empty and the agent has several, Choose picks one;
	// without Choose that is an error that lists them.
	Method string
	Choose func([]LoginMethod) (string, error)

	// The terminal, for a terminal method and for an address to visit.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A MethodError means that the options name none of the agent's login methods.
type MethodError struct{ error }

func loginMethods(agent acp.Agent) []LoginMethod {
	var methods []LoginMethod
	for _, m := range agent.AuthMethods {
		methods = append(methods, LoginMethod{m.ID, m.Name, m.Description, m.Terminal})
	}
	return methods
}

func (l *Launcher) loginHint(agent config.Agent) string {
	hint := fmt.Sprintf("run `%s login %s` in a terminal", l.opts.Program, agent.Name)
	if agent.Login != "" {
		hint += fmt.Sprintf(", or its own `%s`", agent.Login)
	}
	if agent.Remote != "" {
		hint += "; the login must be on " + agent.Remote + ", unless its key is in pass_env"
	}
	return hint
}

// Login runs the agent's own login flow, for as long as ctx allows.
func (l *Launcher) Login(ctx context.Context, cfg *config.Config, name string, o LoginOptions) error {
	show := func(text string) {
		if o.Stderr != nil {
			fmt.Fprintln(o.Stderr, phrase.Flatten(text))
		}
	}
	client := acp.Client{Noise: show, Elicit: func(_ context.Context, e acp.Elicitation) acp.Reply {
		if e.URL == "" {
			return acp.Reply{Action: acp.Decline}
		}
		show(e.Message)
		show("Open " + e.URL)
		return acp.Reply{Action: acp.Accept}
	}}
	how := launch{client: func(Terminals) acp.Client { return client }, stderr: addressLines(show)}
	return l.withAccount(ctx, cfg, name, how, func(proc *process, agent config.Agent) error {
		method, err := o.choose(agent, proc.conn.Agent())
		if err != nil {
			return err
		}
		switch link := proc.launch.place.Link; {
		case !method.Terminal:
			err = proc.explain(proc.conn.Authenticate(ctx, method.ID))
		case link != nil:
			proc.child.Stop()
			err = link.Login(ctx, method.Args, pairs(method.Env), remote.Console{Stdin: o.Stdin, Stdout: o.Stdout, Stderr: o.Stderr})
		default:
			proc.stop()
			err = o.runInTerminal(ctx, agent, method)
		}
		if err != nil {
			return fmt.Errorf("cannot log in to %s: %w%s", agent.Name, err, proc.withheldHint())
		}
		return nil
	})
}

// addressLines is a writer that passes on the lines which hold a web address.
type addressLines func(line string)

func (show addressLines) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if strings.Contains(line, "https://") || strings.Contains(line, "http://") {
			show(line)
		}
	}
	return len(p), nil
}

// Logout has the agent forget its credentials.
func (l *Launcher) Logout(ctx context.Context, cfg *config.Config, name string) error {
	ctx, cancel := l.startDeadline(ctx)
	defer cancel()
	return l.withAccount(ctx, cfg, name, launch{}, func(proc *process, agent config.Agent) error {
		if err := proc.conn.Logout(ctx); err != nil {
			return fmt.Errorf("cannot log out of %s: %w", agent.Name, proc.explain(err))
		}
		return nil
	})
}

func (l *Launcher) withAccount(ctx context.Context, cfg *config.Config, name string, how launch, use func(*process, config.Agent) error) (err error) {
	if how.agent, err = cfg.Agent(name); err != nil {
		return err
	}
	if err := l.enter(); err != nil {
		return err
	}
	defer l.callers.Done()
	proc, err := l.startAside(ctx, cfg, how, true)
	if err != nil {
		return err
	}
	defer proc.stop()
	return use(proc, how.agent)
}

func (o LoginOptions) choose(agent config.Agent, offer acp.Agent) (acp.AuthMethod, error) {
	methods, id := offer.AuthMethods, o.Method
	switch {
	case len(methods) == 0 && agent.Login != "":
		return acp.AuthMethod{}, fmt.Errorf("%s offers no login through ACP; run its own `%s`", agent.Name, agent.Login)
	case len(methods) == 0:
		return acp.AuthMethod{}, fmt.Errorf("%s offers no login through ACP; if it needs one, see its own documentation", agent.Name)
	case id == "" && len(methods) == 1:
		return methods[0], nil
	case id == "" && o.Choose != nil:
		var err error
		if id, err = o.Choose(loginMethods(offer)); err != nil {
			return acp.AuthMethod{}, err
		}
	}
	var ids []string
	for _, m := range methods {
		if m.ID == id {
			return m, nil
		}
		ids = append(ids, m.ID)
	}
	err := fmt.Errorf("name one of the login methods of %s with --method: %s", agent.Name, phrase.Title(strings.Join(ids, ", ")))
	if id != "" {
		err = fmt.Errorf("there is no method %q; %w", id, err)
	}
	return acp.AuthMethod{}, MethodError{err}
}

// runInTerminal runs the agent's command with the method's arguments. It is not supervised: it
// needs the user's terminal, and a browser that it opens must outlive it.
func (o LoginOptions) runInTerminal(ctx context.Context, agent config.Agent, method acp.AuthMethod) error {
	args, env, _, err := agent.Prepare()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, args[0], slices.Concat(args[1:], method.Args)...)
	cmd.Env = slices.Concat(env, pairs(method.Env))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout, o.Stderr
	if err := sandbox.QuoteForBatch(cmd); err != nil {
		return err
	}
	return errors.Join(cmd.Run(), context.Cause(ctx))
}
