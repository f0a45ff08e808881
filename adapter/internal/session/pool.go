// Package session runs turns with agents. A Pool holds sessions; a session has at most one
// agent, one view of its workspace and one running turn.
//
// Whoever changes a session holds its lease: a turn, or an action on its changes. The lease
// excludes this pool's other callers and other bridges. Whoever only reads takes none.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// Errors that callers tell apart with errors.Is. Each comes wrapped in a message fit to show.
var (
	ErrBusy           = errors.New("busy")
	ErrElsewhere      = fmt.Errorf("%w", ErrBusy) // in another bridge
	ErrRequest        = errors.New("a fault in the request")
	ErrUnknownSession = store.ErrUnknown
	ErrWorkspace      = errors.New("cannot work in")
	ErrFull           = errors.New("too many agents at work")
	ErrNested         = agent.ErrNested
	ErrClosed         = agent.ErrClosed
)

// Options configure a Pool.
type Options struct {
	Config *config.Config
	// Reload, if set, returns the configuration as it is now. Each turn calls it.
	Reload  func() (*config.Config, error)
	Log     *slog.Logger
	Version string
	// Program is the name by which the user runs the bridge, for the commands in messages.
	Program string
	// Tap, if set, wraps each agent's pipes.
	Tap func(peer string, r io.Reader, w io.Writer) (io.Reader, io.Writer)
}

// A Pool is what the faces use to run turns and to act on sessions. It is safe for concurrent
// use, and has no lock: each of its parts has its own.
type Pool struct {
	opts     Options
	store    store.Store
	index    *store.Index
	live     *table
	queue    queue
	launcher *agent.Launcher
	watchers workspace.Watchers

	ctx       context.Context // ends when Close begins
	cancel    context.CancelFunc
	collected chan struct{} // closed once collectGarbage is done
	recovery  chan struct{} // has room for the one reader that recovers a session
	preparing chan struct{} // has room for one call of Prepare, so that two make one spare
	tasks     conc.WaitGroup
}

// NewPool returns a pool, which must be closed. Old sessions are removed and interrupted ones
// recovered in the background.
func NewPool(opts Options) *Pool {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	opts.Program = cmp.Or(opts.Program, "acp-mcp")
	if opts.Reload == nil {
		opts.Reload = func() (*config.Config, error) { return opts.Config, nil }
	}
	p := &Pool{
		opts:      opts,
		store:     store.New(filepath.Join(opts.Config.Dirs.State, "sessions")),
		queue:     queue{waiting: map[string][]*turn.Recorder{}},
		collected: make(chan struct{}),
		recovery:  make(chan struct{}, 1),
		preparing: make(chan struct{}, 1),
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.index = store.NewIndex(p.store)
	p.live = newTable(p.ctx, p.store, opts.Config, opts.Log)
	p.launcher = agent.NewLauncher(p.ctx, agent.Options{
		Config: opts.Config, Log: opts.Log, Version: opts.Version, Program: opts.Program, Tap: opts.Tap,
	})
	p.tasks.Go(p.collectGarbage)
	return p
}

// Hurry starts the time that agents have to stop when the pool closes, and leaves the pool open.
func (p *Pool) Hurry() { p.launcher.Hurry() }

// Kill leaves the agents none of the time that Hurry gave them.
func (p *Pool) Kill() { p.launcher.Kill() }

// Close cancels every turn, holding its work, ends every agent, and waits for all of that.
func (p *Pool) Close() {
	p.cancel()
	p.queue.wait()
	p.live.close()
	p.launcher.Wait()
	p.tasks.Wait()
}

// Containment returns nil if the agent can be contained on this machine, else why not.
func (p *Pool) Containment(agent config.Agent) error { return p.launcher.Containment(agent) }

// Probe starts the named agent to learn what it offers, and ends it. It never starts a login.
func (p *Pool) Probe(ctx context.Context, name string) (agent.Info, error) {
	return p.launcher.Probe(ctx, p.config(), name)
}

// Inspect connects to the named remote to learn what it has.
func (p *Pool) Inspect(ctx context.Context, name string) (remote.Inspection, error) {
	return p.launcher.Inspect(ctx, p.config(), name)
}

// Login runs the named agent's own login flow, for as long as ctx allows.
func (p *Pool) Login(ctx context.Context, name string, o agent.LoginOptions) error {
	err := p.launcher.Login(ctx, p.config(), name, o)
	if _, ok := errors.AsType[agent.MethodError](err); ok {
		return requestError{err}
	}
	return err
}

// Logout has the named agent forget its credentials.
func (p *Pool) Logout(ctx context.Context, name string) error {
	return p.launcher.Logout(ctx, p.config(), name)
}

// config returns the configuration as it is now, or failing that as it was at the start.
func (p *Pool) config() *config.Config {
	if cfg, err := p.opts.Reload(); err == nil {
		return cfg
	}
	return p.opts.Config
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
