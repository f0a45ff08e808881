package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote"
)

// NewLink returns the way to an agent's remote, or nil if it runs on this machine.
func (l *Launcher) NewLink(cfg *config.Config, agent config.Agent) (*remote.Link, error) {
	if agent.Remote == "" {
		return nil, nil
	}
	r, err := cfg.Remote(agent.Remote)
	if err != nil {
		return nil, err
	}
	return remote.NewLink(remote.Options{
		Remote: r, Agent: agent.Portable(), Contain: cfg.Contain, Timeout: cfg.StartTimeout,
		Version: l.opts.Version, Home: cfg.Dirs.Home, Log: l.opts.Log,
	}), nil
}

// spawnRemote is spawn for another machine, which decides on containment and the environment itself.
func (l *Launcher) spawnRemote(ctx context.Context, proc *process) error {
	how := proc.launch
	far, err := how.place.Link.Start(ctx, remote.Launch{
		Dir: how.place.Dir, Login: how.login, Stderr: io.MultiWriter(stderrLog{proc.log}, cmp.Or(how.stderr, io.Discard)),
	})
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", how.agent.Name, err)
	}
	proc.child, proc.stdin, proc.stdout, proc.terminals = far, far.Stdin, far.Stdout, far.Terminals()
	proc.program, proc.withheld = how.place.Link.Name()+":"+far.Program, far.Withheld
	proc.launch.place.Dir = cmp.Or(how.place.Dir, far.Dir)
	for _, name := range far.Keys {
		proc.env = append(proc.env, name+"=set") // The values stay there.
	}
	proc.log.Info("agent started", "program", proc.program, "contained", far.Contained, "withheld", far.Withheld)
	return nil
}

// lost returns the error of a connection that has ended under a remote process, or else nil.
func (proc *process) lost() error {
	if far, ok := proc.child.(*remote.Process); ok {
		return far.Lost()
	}
	return nil
}

// servers returns the agent's MCP servers as the process's machine is to start them.
func (proc *process) servers(agent config.Agent) []config.MCPServer {
	if far, ok := proc.child.(*remote.Process); ok {
		return agent.ServersAt(far.Home)
	}
	return agent.MCPServers
}

// Inspect says what a remote has. It starts no agent.
func (l *Launcher) Inspect(ctx context.Context, cfg *config.Config, name string) (remote.Inspection, error) {
	link, err := l.NewLink(cfg, config.Agent{Remote: name})
	if err != nil {
		return remote.Inspection{}, err
	}
	defer link.Close()
	ctx, cancel := l.startDeadline(ctx)
	defer cancel()
	return link.Inspect(ctx)
}

// A lostError is a connection to an agent that ended because the one to its machine did.
type lostError struct{ error }

func (e lostError) Unwrap() []error { return []error{e.error, acp.ErrClosed} }
