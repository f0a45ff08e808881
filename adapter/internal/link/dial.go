package link

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"time"

	"github.com/sourcegraph/conc/iter"
)

const (
	// patience is how long an editor's process may take to answer. A turn asks
	// for buffers more than once, so one that has already failed to answer gets
	// only shortPatience, and the whole turn waits less than a second.
	patience      = 700 * time.Millisecond
	shortPatience = 75 * time.Millisecond

	// editTimeout bounds an edit, which waits for the user to stop typing.
	editTimeout = 40 * time.Second
)

var (
	errGone    = errors.New("has exited")
	errStalled = errors.New("does not answer")
	errFormat  = errors.New("runs another version of the bridge; restart it")

	errUnconfirmed = errors.New("was sent the edit and did not confirm it")
)

// A connection is good for one request.
type connection struct {
	net.Conn
	in *gob.Decoder
}

// dial connects and reads the hello, by the deadline of ctx.
// Its error is errGone, errStalled or errFormat.
func dial(ctx context.Context, at endpoint) (*connection, error) {
	conn, err := withAddress(at, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
	if err != nil {
		return nil, at.diagnose()
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	c := &connection{conn, gob.NewDecoder(conn)}
	var h hello
	if err := c.in.Decode(&h); err != nil {
		conn.Close()
		return nil, at.diagnose()
	}
	if h.Format != format {
		conn.Close()
		return nil, errFormat
	}
	return c, nil
}

// diagnose tells why a process did not answer.
func (e endpoint) diagnose() error {
	if e.sweep() {
		return errGone
	}
	return errStalled
}

// exchange sends req, reads the reply and closes the connection.
func (c *connection) exchange(ctx context.Context, req request) (reply, error) {
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	var r reply
	if err := gob.NewEncoder(c).Encode(req); err != nil {
		return r, err
	}
	err := c.in.Decode(&r)
	return r, err
}

// fetch asks for the buffers under root. Its errors are those of dial.
func fetch(ctx context.Context, at endpoint, root string, wait time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	c, err := dial(ctx, at)
	if err != nil {
		return reply{}, err
	}
	r, err := c.exchange(ctx, request{Root: root})
	if err != nil {
		return reply{}, at.diagnose()
	}
	return r, nil
}

// each calls f for all endpoints at once, and keeps their order.
func each[T any](all []endpoint, f func(endpoint) T) []T {
	return iter.Mapper[endpoint, T]{MaxGoroutines: len(all)}.Map(all, func(at *endpoint) T { return f(*at) })
}

// A Peer is a running process that serves an editor.
type Peer struct {
	PID     int    `json:"pid"`
	Problem string `json:"problem,omitempty"` // empty if it answers
}

// List reports the processes that listen in dir, and clears up after dead ones.
func List(ctx context.Context, dir string) ([]Peer, error) {
	all, err := endpoints(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	problems := each(all, func(at endpoint) error {
		c, err := dial(ctx, at)
		if err == nil {
			c.Close()
		}
		return err
	})
	var peers []Peer
	for i, problem := range problems {
		switch {
		case problem == nil:
			peers = append(peers, Peer{PID: all[i].pid()})
		case !errors.Is(problem, errGone):
			peers = append(peers, Peer{all[i].pid(), problem.Error()})
		}
	}
	return peers, nil
}
