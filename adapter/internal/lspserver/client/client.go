// Package client is the connection to the editor: what it can do, and what is sent to it.
// What is sent is queued, so only a request waits for the editor.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/async"
)

// A Client is one editor. It is safe for concurrent use.
type Client struct {
	Profile // set at initialize, before anything runs in the background
	Log     *slog.Logger

	conn           jsonrpc2.Conn
	out            outbox
	hangUp         func(cause error)
	connected, ctx context.Context
	shutDown       func()
	tasks          async.Group
	popup          chan struct{} // holds a token while a question is in a pop-up
}

// New returns a client that has yet to be served.
func New(log *slog.Logger) *Client {
	return &Client{Log: log, tasks: async.Group{Log: log}, popup: make(chan struct{}, 1)}
}

// ErrNoShutdown is an error because the protocol wants the exit status 1 for it.
var ErrNoShutdown = errors.New("the editor sent exit without shutdown")

// flushPatience is how long the editor has to read what was sent before the end.
const flushPatience = time.Second

// Serve calls handle with each message in order, and skipped for one that cannot be read, until the editor exits
// or goes away, or ctx ends. Then it waits for the background tasks, and closes in and out if it can.
func (c *Client) Serve(ctx context.Context, in io.Reader, out io.Writer, handle jsonrpc2.Handler, skipped func(err error, mayBeChange bool)) error {
	connected, end := context.WithCancelCause(ctx)
	c.connected, c.hangUp, c.out.failed = connected, end, end
	c.ctx, c.shutDown = context.WithCancel(connected)
	c.conn = jsonrpc2.NewConn(newStream(in, &c.out, skipped), jsonrpc2.WithCodec(codec{}))

	written := make(chan struct{})
	go func() {
		defer close(written)
		c.out.pump(out)
	}()
	c.conn.Go(connected, handle)
	select {
	case <-c.conn.Done():
	case <-connected.Done():
	}
	c.hangUp(nil)
	c.tasks.Wait()

	c.out.Close()
	select {
	case <-written:
	case <-time.After(flushPatience):
	}
	for _, pipe := range []any{in, out} {
		if closer, ok := pipe.(io.Closer); ok {
			closer.Close()
		}
	}
	if err := context.Cause(connected); errors.Is(err, ErrNotReading) || errors.Is(err, ErrNoShutdown) {
		return err
	}
	return nil
}

// Context ends at shutdown, or with the connection.
func (c *Client) Context() context.Context { return c.ctx }

// ShutDown ends the Context.
func (c *Client) ShutDown() { c.shutDown() }

// Exit ends the connection.
func (c *Client) Exit() {
	if c.ctx.Err() == nil {
		c.hangUp(ErrNoShutdown)
	}
	c.hangUp(nil)
}

// HangUpAfter calls watch at once, and ends the connection with the context that it derives.
func (c *Client) HangUpAfter(watch func(context.Context) (_ context.Context, stop func())) {
	ctx, stop := watch(c.connected)
	started := c.Go(func() {
		defer stop()
		<-ctx.Done()
		c.hangUp(nil)
	})
	if !started {
		stop()
	}
}

// Go runs a task in the background, unless the connection has ended.
func (c *Client) Go(task func()) (started bool) { return c.tasks.Go(task) }

// Aside runs the part of a request that may wait, while the next messages are read. A request may call it once.
func (c *Client) Aside(request context.Context, task func()) {
	jsonrpc2.Async(request)
	done := make(chan struct{})
	if c.Go(func() { defer close(done); task() }) {
		<-done
	}
}

// Backlog returns how many bytes the editor has yet to read.
func (c *Client) Backlog() int { return c.out.unread() }

// Behind reports whether the editor should get only what cannot wait.
func (c *Client) Behind() bool { return c.Backlog() > BehindBytes }

// AwaitReader waits until the editor is not behind, and reports whether it came to that.
func (c *Client) AwaitReader() bool {
	return c.out.changed.Await(c.ctx, &c.out.mu, func() bool { return c.out.backlog <= BehindBytes })
}

// codec writes the library's types. It reads with encoding/json into types of our own,
// since the library's turn a bad position into a whole-document change and respell URIs.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }
