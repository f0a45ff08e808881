// Package agent starts agents and keeps their conversations going: containment, restore,
// settings and login. It knows neither the store nor the workspace.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

// Errors that callers tell apart.
var (
	ErrLogin  = errors.New("needs a login")
	ErrNested = errors.New("this bridge runs under one of a bridge's agents, so it starts no agent; do the task yourself")
	ErrClosed = errors.New("the bridge is shutting down")
)

// Options configure a Launcher.
type Options struct {
	Config  *config.Config // for its directories and limits
	Log     *slog.Logger
	Version string
	Program string // the name by which the user runs the bridge
	Tap     func(peer string, r io.Reader, w io.Writer) (io.Reader, io.Writer)
}

// A Launcher starts agents, for sessions and outside them. It is safe for concurrent use.
type Launcher struct {
	opts        Options
	nested      func() bool
	containment config.Containment

	ctx       context.Context
	leaving   context.Context // ends at Hurry, or with ctx
	hurry     context.CancelFunc
	overdue   context.Context // ends at Kill
	kill      context.CancelFunc
	processes chan struct{} // one token for each session's process, until its tree is gone
	callers   sync.WaitGroup
	tasks     conc.WaitGroup

	mu     sync.Mutex
	probes map[string]*probe
}

// NewLauncher returns a launcher. Once ctx has ended, its agents have a few seconds to stop.
func NewLauncher(ctx context.Context, opts Options) *Launcher {
	l := &Launcher{
		opts: opts, ctx: ctx, probes: map[string]*probe{},
		nested:      sync.OnceValue(sandbox.Nested),
		containment: config.NewContainment(ctx),
		processes:   make(chan struct{}, opts.Config.MaxAgents),
	}
	l.leaving, l.hurry = context.WithCancel(ctx)
	l.overdue, l.kill = context.WithCancel(context.Background())
	return l
}

// Hurry starts the time that agents have to stop.
func (l *Launcher) Hurry() { l.hurry() }

// Kill ends that time now.
func (l *Launcher) Kill() { l.kill() }

// Wait returns when all that the launcher started is gone. Its context has ended, and every
// Agent has been stopped.
func (l *Launcher) Wait() {
	l.mu.Lock()
	l.hurry()
	l.mu.Unlock()
	l.callers.Wait()
	l.tasks.Wait()
}

// enter makes Wait wait until the caller has called l.callers.Done.
func (l *Launcher) enter() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return ErrClosed
	}
	l.callers.Add(1)
	return nil
}

// Nested reports whether this bridge runs under another's agent.
func (l *Launcher) Nested() bool { return l.nested() }

// Containment returns nil if the agent can be contained on this machine, else why not.
func (l *Launcher) Containment(agent config.Agent) error { return l.containment.For(agent) }

// Contains decides whether an agent runs in a container. A direct view that the user has chosen
// is for work that must reach whatever they can, so it is contained only on demand.
// The note says why an agent is not contained where others are.
func (l *Launcher) Contains(cfg *config.Config, agent config.Agent, directByUser bool) (contained bool, note string, err error) {
	required := cfg.Contain == config.ContainRequire
	if cfg.Contain == config.ContainOff || directByUser && !required {
		return false, "", nil
	}
	switch err = l.Containment(agent); {
	case err != nil && required:
		return false, "", fmt.Errorf(`contain = "require", but agents cannot be contained: %w`, err)
	case errors.Is(err, config.ErrNoInnerSandbox):
		note = fmt.Sprintf("%v. So it is not contained.", err)
	}
	return err == nil, note, nil
}

// startDeadline bounds one step of an agent's start.
func (l *Launcher) startDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := l.opts.Config.StartTimeout
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("start_timeout (%v) ran out", timeout))
}
