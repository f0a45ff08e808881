// Package stdio carries newline-delimited JSON-RPC between a host and mcp-go's
// dispatcher. It stands in for that library's stdio server, which has no cap on
// a line, queues a cancel behind long calls, lets progress overtake a result,
// and keeps its session in a package variable.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"
)

// drainTimeout is how long a host that has closed its end may take to read the last replies.
const drainTimeout = time.Second

// A Conn is the connection to one host.
type Conn struct {
	dispatcher *server.MCPServer
	log        *slog.Logger

	client   clientSession
	outbox   chan []byte // whole lines, written in order
	done     chan struct{}
	calls    calls
	requests requests
}

// A message is any JSON-RPC message, less the params that are mcp-go's to read.
type message struct {
	ID     json.RawMessage          `json:"id"`
	Method string                   `json:"method"`
	Result json.RawMessage          `json:"result"`
	Error  *mcp.JSONRPCErrorDetails `json:"error"`
}

type cancellation struct {
	RequestID json.RawMessage `json:"requestId"`
}

// New returns a connection that gives the host's messages to dispatcher.
func New(dispatcher *server.MCPServer, log *slog.Logger) *Conn {
	return &Conn{
		dispatcher: dispatcher,
		log:        log,
		client:     clientSession{notifications: make(chan mcp.JSONRPCNotification, 16)},
		outbox:     make(chan []byte, 64),
		done:       make(chan struct{}),
		calls:      calls{running: map[string]context.CancelCauseFunc{}},
		requests:   requests{waiting: map[string]chan<- message{}},
	}
}

// Done is closed when nothing more will be written.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Run serves until in ends, out fails or ctx is done, then waits for the calls
// in progress. A read or write of standard I/O cannot be interrupted, so the
// goroutine that is blocked in one is left to end with its stream.
func (c *Conn) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx = c.dispatcher.WithContext(ctx, &c.client)
	var forwarder conc.WaitGroup
	forwarder.Go(func() { c.forward(ctx, c.client.notifications) })

	read, wrote := make(chan error, 1), make(chan struct{})
	go func() { read <- c.read(ctx, in) }()
	go func() { defer close(wrote); c.write(out) }()

	var err error
	select {
	case err = <-read:
	case <-wrote:
	case <-ctx.Done():
	}
	c.calls.close()
	cancel()

	giveUp := sync.OnceFunc(func() { close(c.done) })
	defer giveUp()
	defer time.AfterFunc(drainTimeout, giveUp).Stop()
	c.calls.tasks.Wait()
	forwarder.Wait()
	c.enqueue(nil)
	select {
	case <-wrote:
	case <-c.done:
	}
	return err
}

func (c *Conn) read(ctx context.Context, in io.Reader) error {
	r := bufio.NewReaderSize(in, 64<<10)
	for ctx.Err() == nil {
		l, err := readLine(r, MaxMessage)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read from the host: %w", err)
		case l.oversized:
			c.send(c.refusal(findID(l.data), mcp.INVALID_REQUEST, "the message is over 64 MiB; name large files in `files` and do not send their text"))
		case c.client.sendsBatches() && isBatch(l.data):
			c.receiveBatch(ctx, l.data)
		case len(bytes.TrimSpace(l.data)) > 0:
			c.receive(ctx, l.data, c.send)
		}
	}
	return nil
}

// write ends at a nil line. A failed write means that the host has gone.
func (c *Conn) write(out io.Writer) {
	for {
		select {
		case data := <-c.outbox:
			if data == nil {
				return
			}
			if _, err := out.Write(data); err != nil {
				c.log.Debug("mcp: the host has gone", "error", err)
				return
			}
		case <-c.done:
			return
		}
	}
}

// forward sends the notifications that mcp-go makes itself.
func (c *Conn) forward(ctx context.Context, notifications <-chan mcp.JSONRPCNotification) {
	for {
		select {
		case n := <-notifications:
			c.send(n)
		case <-ctx.Done():
			return
		}
	}
}

// receive calls respond once, now or later, with the response to a message or with nil.
func (c *Conn) receive(ctx context.Context, data []byte, respond func(any)) {
	var m message
	if err := json.Unmarshal(data, &m); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			respond(c.refusal(findID(data), mcp.PARSE_ERROR, fmt.Sprintf("not JSON (%v); send one JSON-RPC message a line", syntax)))
		} else {
			respond(c.refusal(m.ID, mcp.INVALID_REQUEST, "not a JSON-RPC message; send one object a line, and no batch outside revision "+batchRevision))
		}
		return
	}
	switch {
	case m.Method == "" && (m.Result != nil || m.Error != nil):
		if waiter := c.requests.remove(m.ID); waiter != nil {
			waiter <- m
		}
		respond(nil)
	case m.Method == "":
		respond(c.refusal(m.ID, mcp.INVALID_REQUEST, "the message has no method"))
	case m.ID == nil && m.Method == string(mcp.MethodNotificationCancelled):
		var n struct{ Params cancellation }
		if json.Unmarshal(data, &n) == nil { // a notification gets no error
			c.calls.cancel(n.Params.RequestID)
		}
		respond(nil)
	case m.ID == nil, m.Method == string(mcp.MethodInitialize):
		// In order, so that the next request finds the host's capabilities.
		respond(c.dispatch(ctx, m.ID, data))
	default:
		handle := func(ctx context.Context) any { return c.dispatch(ctx, m.ID, data) }
		if err := c.calls.start(ctx, m.ID, handle, respond); err != nil {
			respond(c.refusal(m.ID, mcp.INVALID_REQUEST, err.Error()))
		}
	}
}

// dispatch returns the response to a message, or nil. A panic fails that one call.
func (c *Conn) dispatch(ctx context.Context, id json.RawMessage, data []byte) (response any) {
	if p := panics.Try(func() { response = c.dispatcher.HandleMessage(ctx, data) }); p != nil {
		c.log.Error("mcp: a call panicked", "error", p.AsError())
		return failure(id, mcp.INTERNAL_ERROR, fmt.Sprintf("a bug in acp-bridge: %v", p.Value))
	}
	return response
}
