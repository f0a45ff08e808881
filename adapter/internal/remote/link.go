// Package remote runs an agent on another machine. A [Link] starts this program there through the
// user's command, keeps a copy of the session's mirror there, and carries the agent's traffic.
// Whatever the far end says is untrusted.
package remote

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/wire"
)

// ErrUnreachable marks a connection that could not be made, or was lost. A later one may work.
var ErrUnreachable = errors.New("the remote cannot be reached")

type unreachable struct{ error }

func (unreachable) Is(target error) bool { return target == ErrUnreachable }
func (e unreachable) Unwrap() error      { return e.error }

// Options say where to run which agent.
type Options struct {
	Remote  config.Remote
	Agent   config.PortableAgent
	Contain config.Contain
	Timeout time.Duration // for the far program's greeting
	Version string        // this program's
	Home    string
	Log     *slog.Logger
}

// A Link is one session's way to its remote, through as many connections as that takes. It
// connects when it is first used, and the caller must close it. It is safe for concurrent use.
type Link struct {
	opts  Options
	conn  atomic.Pointer[connection]
	agent atomic.Pointer[Process] // the last that was started

	mu      sync.Mutex // for connecting, and for transfers
	replica *replica   // the far mirror that conn has open, if any
}

// NewLink starts nothing yet.
func NewLink(o Options) *Link { return &Link{opts: o} }

// Name returns the remote's name.
func (l *Link) Name() string { return l.opts.Remote.Name }

// Equal reports whether two links, either of which may be nil, would start the same agent in the same way.
func (l *Link) Equal(other *Link) bool {
	return l == other || l != nil && other != nil && reflect.DeepEqual(l.opts, other.opts)
}

// connect returns a connection that has not been seen to end. The caller holds l.mu.
func (l *Link) connect(ctx context.Context, timeout time.Duration) (*connection, error) {
	if c := l.conn.Load(); c != nil && c.Err() == nil {
		return c, nil
	}
	l.disconnect()
	c, err := dial(ctx, l.opts, timeout)
	if err == nil {
		l.conn.Store(c)
	}
	return c, err
}

func (l *Link) disconnect() {
	if c := l.conn.Load(); c != nil {
		c.close()
	}
	l.replica = nil
}

// current returns the last connection, for what would mean nothing on a new one.
func (l *Link) current() (*connection, error) {
	c := l.conn.Load()
	if c == nil {
		return nil, unreachable{fmt.Errorf("there is no connection to %s", l.Name())}
	}
	return c, c.lost()
}

// Close ends the connection, and with it all that runs at the far end.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disconnect()
}

// An Inspection says what a remote has.
type Inspection struct {
	wire.Greeting
	wire.Inspection
}

// Inspect connects, and starts nothing.
func (l *Link) Inspect(ctx context.Context) (Inspection, error) {
	c, err := l.connectAside(ctx)
	if err != nil {
		return Inspection{}, err
	}
	found, err := call[wire.Inspection](ctx, c, wire.OpInspect, wire.None{})
	return Inspection{c.greeting, found}, err
}

// Connect makes the connection that the next call would make, so that other work can go on meanwhile.
func (l *Link) Connect(ctx context.Context) error {
	_, err := l.connectAside(ctx)
	return err
}

func (l *Link) connectAside(ctx context.Context) (*connection, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.connect(ctx, l.opts.Timeout)
}
