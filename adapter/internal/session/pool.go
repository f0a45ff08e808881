// Package session runs conversations with agents. A Pool holds sessions; a session has at most
// one process, one view of its workspace and one running Turn.
//
// A session is used by whoever has claimed it: a turn, or an action on its changes. The claim
// excludes this pool's other callers through Pool.mu and other bridges through a file lock, so
// its holder uses the session's fields without further locking.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

// Errors that callers tell apart with errors.Is. Each comes wrapped in a message fit to show.
var (
	ErrBusy           = errors.New("busy")
	ErrElsewhere      = fmt.Errorf("%w", ErrBusy) // in another bridge
	ErrRequest        = errors.New("a fault in the request")
	ErrUnknownSession = errors.New("unknown session")
	ErrWorkspace      = errors.New("cannot work in")
	ErrFull           = errors.New("too many agents at work")
	ErrStaleQuestion  = errors.New("no such request is waiting")
	ErrLogin          = errors.New("needs a login")
	ErrNested         = errors.New("this bridge runs under one of a bridge's agents, so it starts no agent; do the task yourself")
	ErrClosed         = errors.New("the bridge is shutting down")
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

// A Pool starts, keeps and ends the agents of its sessions. It is safe for concurrent use.
type Pool struct {
	opts        Options
	store       store
	nested      func() bool
	containment func() error

	ctx       context.Context // ends when Close begins
	cancel    context.CancelFunc
	leaving   context.Context // ends at Hurry, or with ctx
	hurry     context.CancelFunc
	tidied    chan struct{} // closed once the start-up pass over stored sessions is done
	processes chan struct{} // one token for each session's process, until its tree is gone
	callers   sync.WaitGroup
	tasks     conc.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session // those that are claimed or have a process
	probes   map[string]*probe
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
		store:     store{filepath.Join(opts.Config.Dirs.State, "sessions")},
		nested:    sync.OnceValue(sandbox.Nested),
		tidied:    make(chan struct{}),
		processes: make(chan struct{}, opts.Config.MaxAgents),
		sessions:  map[string]*session{},
		probes:    map[string]*probe{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.leaving, p.hurry = context.WithCancel(p.ctx)
	p.containment = sync.OnceValue(func() error { return sandbox.ProbeContainer(p.ctx) })
	p.tasks.Go(p.tidy)
	return p
}

// Hurry starts the time that agents have to stop when the pool closes, and leaves the pool open.
func (p *Pool) Hurry() { p.hurry() }

// Close cancels every turn, holding its work, ends every agent, and waits for all of that.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.callers.Wait()

	p.mu.Lock()
	for _, s := range p.sessions {
		p.retire(s)
	}
	p.mu.Unlock()
	p.tasks.Wait()
}

// Containment returns nil if agents can be contained on this machine, else why not.
func (p *Pool) Containment() error { return p.containment() }

// config returns the configuration as it is now, or failing that as it was at the start.
func (p *Pool) config() *config.Config {
	if cfg, err := p.opts.Reload(); err == nil {
		return cfg
	}
	return p.opts.Config
}

// enter makes Close wait until the caller has called p.callers.Done.
func (p *Pool) enter() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return ErrClosed
	}
	p.callers.Add(1)
	return nil
}
