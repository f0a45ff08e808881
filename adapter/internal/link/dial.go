package link

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"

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
	// replyTimeout is how long the reply may take once the caller has given up.
	// It is longer than an editor's server waits for an edit that it has sent.
	replyTimeout = 5 * time.Second
)

var (
	errGone    = errors.New("has exited")
	errStalled = errors.New("does not answer")
	errFormat  = errors.New("runs another version of the bridge; restart it")
)

// A connection is good for one request.
type connection struct {
	*net.UnixConn
	in  *gob.Decoder
	out *gob.Encoder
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

	c := &connection{conn.(*net.UnixConn), gob.NewDecoder(conn), gob.NewEncoder(conn)}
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
	if err := c.out.Encode(req); err != nil {
		return r, err
	}
	err := c.in.Decode(&r)
	return r, err
}

// edit asks for an edit, and closes the connection. When ctx ends, it waits so long for the reply.
// With an error, the outcome is what the server last said would hold if it fell silent.
func (c *connection) edit(ctx context.Context, e editor.Edit, wait time.Duration) (editor.Edited, error) {
	defer c.Close()
	defer context.AfterFunc(ctx, func() {
		_ = c.SetDeadline(time.Now().Add(wait))
		_ = c.CloseWrite()
	})()
	standing := editor.Edited{State: change.Held}
	if err := c.out.Encode(request{Edit: &e}); err != nil {
		return standing, err
	}
	for {
		var r reply
		if err := c.in.Decode(&r); err != nil {
			return standing, err
		}
		if !r.Interim {
			return r.Edited, nil
		}
		consented := ctx.Err() == nil && c.out.Encode(consent{true}) == nil
		if consented || r.Edited.State == change.Held {
			standing = r.Edited
		}
	}
}

// fetch asks for buffers or saves. Its errors are those of dial.
func fetch(ctx context.Context, at endpoint, req request, wait time.Duration) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	c, err := dial(ctx, at)
	if err != nil {
		return reply{}, err
	}
	r, err := c.exchange(ctx, req)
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
