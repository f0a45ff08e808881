package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"
	"go.lsp.dev/jsonrpc2"
)

// lastWords is how long the output of an agent that takes no more input is
// still read. Usually it has exited, and its answer is in the pipe.
const lastWords = 2 * time.Second

// A Conn is a connection to one agent. It is safe for concurrent use.
type Conn struct {
	client  Client
	agent   Agent
	version atomic.Int64 // of the protocol, once the agent has answered
	rpc     jsonrpc2.Conn
	stream  *stream

	life    context.Context // ends with the connection; its cause is Err
	endLife context.CancelCauseFunc
	workers conc.WaitGroup

	openSlot chan struct{} // held while a session is being opened
	lastFile chan struct{} // closed when the latest file request is done; the reader's alone
	updating notification  // the reader's alone; one is too large to allocate for each chunk

	mu       sync.Mutex
	sessions map[string]*Session
	opening  *Session // takes messages for unknown sessions, until its own id is known
	requests map[jsonrpc2.ID]context.CancelFunc
	load     int // the weight of the requests being served
}

// Connect initializes the agent whose output is r and whose input is w. The
// context bounds only that. The connection owns both pipes, on failure too, and
// closing them must interrupt a read or write in progress.
func Connect(ctx context.Context, r io.ReadCloser, w io.WriteCloser, client Client) (*Conn, error) {
	c := &Conn{
		client:   client,
		openSlot: make(chan struct{}, 1),
		sessions: map[string]*Session{},
		requests: map[jsonrpc2.ID]context.CancelFunc{},
	}
	c.life, c.endLife = context.WithCancelCause(context.Background())
	c.stream = &stream{
		in:      newFrameReader(r, c.noise, c.malformed),
		out:     outbox{ready: make(chan struct{}, 1)},
		end:     c.end,
		awaited: map[jsonrpc2.ID]*exchange{},
	}
	c.rpc = jsonrpc2.NewConn(c.stream, jsonrpc2.WithCodec(codec{}))
	c.rpc.Go(c.life, c.handle)
	c.workers.Go(func() { c.write(w) })
	c.workers.Go(func() {
		<-c.life.Done()
		w.Close()
		r.Close()
		<-c.rpc.Done()
	})

	if err := c.initialize(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err is nil until the connection ends. Then it is [ErrClosed], with the cause
// unless that was the end of the agent's output or a call of Close.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Close closes both pipes and waits for the handlers to return. It must be
// called even if the connection has ended, and not from a handler.
func (c *Conn) Close() {
	c.end(nil)
	c.workers.Wait()
}

func (c *Conn) end(cause error) {
	if cause == nil || errors.Is(cause, io.EOF) {
		c.endLife(ErrClosed)
		return
	}
	c.endLife(fmt.Errorf("%w: %w", ErrClosed, cause))
}

func (c *Conn) write(w io.Writer) {
	err := c.stream.out.drain(c.life, w)
	select {
	case <-c.life.Done():
	case <-time.After(lastWords):
		c.end(fmt.Errorf("the agent closed its input: %w", err))
	}
}

// call sends a request and waits for the answer. If ctx ends first, the request
// is withdrawn.
func (c *Conn) call(ctx context.Context, method string, params object, x exchange) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	wait, stop := context.WithCancel(context.WithValue(ctx, exchangeKey{}, &x))
	defer stop()
	defer context.AfterFunc(c.life, stop)()

	id, err := c.rpc.Call(wait, method, params, nil)
	c.stream.forget(id)

	// An answer counts even if the connection ended right after it.
	switch {
	case x.failure != nil:
		return &Error{Method: method, Code: int(x.failure.Code), Message: x.failure.Message, Data: []byte(x.failure.Data)}
	case x.done:
		return nil
	case c.Err() != nil:
		return c.Err()
	case ctx.Err() != nil:
		number, _ := id.Number()
		c.notify("$/cancel_request", object{"requestId": number})
		return fmt.Errorf("the agent did not answer %s: %w", method, context.Cause(ctx))
	default:
		return fmt.Errorf("cannot send %s: %w", method, err)
	}
}

func (c *Conn) notify(method string, params object) {
	_ = c.rpc.Notify(c.life, method, params) // It fails only once the connection has ended.
}

func (c *Conn) noise(line []byte) {
	if c.client.Noise != nil {
		c.client.Noise(clip(line))
	}
}

// malformed tells every session that it may have lost something.
func (c *Conn) malformed(line []byte) {
	c.noise(line)
	c.broadcast(Event{Kind: EventSkipped, Text: "The agent sent a malformed message, which was skipped. If it happens again, update the agent."})
}

func (c *Conn) broadcast(e Event) {
	for _, s := range c.openSessions() {
		s.receiver().emit(e)
	}
}

func (c *Conn) openSessions() []*Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.sessions))
}
