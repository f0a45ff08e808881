package mcpserver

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
	"github.com/sourcegraph/conc/panics"
	"github.com/sourcegraph/conc/pool"
)

const (
	// maxCalls bounds the requests in progress, and so the memory that a host
	// can tie up by not reading.
	maxCalls = 1000
	// farewell is how long a host that has closed its end may take to read the last replies.
	farewell = time.Second
)

var errCancelled = errors.New("the host cancelled the call")

// A conn carries newline-delimited JSON-RPC between a host and mcp-go's
// dispatcher. It stands in for that library's stdio server, which has no cap on
// a line, queues a cancel behind long calls, lets progress overtake a result,
// and keeps its session in a package variable.
type conn struct {
	dispatcher *server.MCPServer
	log        *slog.Logger

	outbox chan []byte   // whole lines, written in order
	broken chan struct{} // closed when nothing more will be written
	tasks  pool.Pool     // reuses goroutines, whose stacks have already grown

	mu      sync.Mutex
	closed  bool
	active  int                                // calls that are running or waiting to send their response
	calls   map[string]context.CancelCauseFunc // the host's requests, by id
	pending map[string]chan<- message          // ours, by id
	lastID  int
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

func newConn(dispatcher *server.MCPServer, log *slog.Logger) *conn {
	return &conn{
		dispatcher: dispatcher,
		log:        log,
		outbox:     make(chan []byte, 64),
		broken:     make(chan struct{}),
		calls:      map[string]context.CancelCauseFunc{},
		pending:    map[string]chan<- message{},
	}
}

// run serves until in ends, out fails or ctx is done, then waits for the calls
// in progress. A read or write of standard I/O cannot be interrupted, so the
// goroutine that is blocked in one is left to end with its stream.
func (c *conn) run(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	peer := &peer{notifications: make(chan mcp.JSONRPCNotification, 16)}
	ctx = c.dispatcher.WithContext(ctx, peer)
	c.tasks.Go(func() { c.forward(ctx, peer.notifications) })

	read, wrote := make(chan error, 1), make(chan struct{})
	go func() { read <- c.read(ctx, in) }()
	go func() { defer close(wrote); c.write(out) }()

	var err error
	select {
	case err = <-read:
	case <-wrote:
	case <-ctx.Done():
	}
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	cancel()

	giveUp := sync.OnceFunc(func() { close(c.broken) })
	defer giveUp()
	defer time.AfterFunc(farewell, giveUp).Stop()
	c.tasks.Wait()
	c.enqueue(nil)
	select {
	case <-wrote:
	case <-c.broken:
	}
	return err
}

func (c *conn) read(ctx context.Context, in io.Reader) error {
	r := bufio.NewReaderSize(in, 64<<10)
	for ctx.Err() == nil {
		l, err := readLine(r, maxMessage)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read from the host: %w", err)
		case l.oversized:
			c.refuse(salvageID(l.data), mcp.INVALID_REQUEST, "the message is over 64 MiB; name large files in `files` and do not send their text")
		case len(bytes.TrimSpace(l.data)) > 0:
			c.receive(ctx, l.data)
		}
	}
	return nil
}

// write ends at a nil line. A failed write means that the host has gone.
func (c *conn) write(out io.Writer) {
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
		case <-c.broken:
			return
		}
	}
}

// forward sends the notifications that mcp-go makes itself.
func (c *conn) forward(ctx context.Context, notifications <-chan mcp.JSONRPCNotification) {
	for {
		select {
		case n := <-notifications:
			c.send(n)
		case <-ctx.Done():
			return
		}
	}
}

func (c *conn) receive(ctx context.Context, data []byte) {
	var m message
	if err := json.Unmarshal(data, &m); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			c.refuse(salvageID(data), mcp.PARSE_ERROR, fmt.Sprintf("not JSON (%v); send one JSON-RPC message a line", syntax))
		} else {
			c.refuse(m.ID, mcp.INVALID_REQUEST, "not a JSON-RPC message; send one object a line, and no batch")
		}
		return
	}
	switch {
	case m.Method == "" && (m.Result != nil || m.Error != nil):
		c.mu.Lock()
		waiter := c.pending[string(m.ID)]
		delete(c.pending, string(m.ID))
		c.mu.Unlock()
		if waiter != nil {
			waiter <- m
		}
	case m.Method == "":
		c.refuse(m.ID, mcp.INVALID_REQUEST, "the message has no method")
	case m.ID == nil && m.Method == string(mcp.MethodNotificationCancelled):
		c.cancelCall(data)
	case m.ID == nil, m.Method == string(mcp.MethodInitialize):
		// In order, so that the next request finds the host's capabilities.
		c.send(c.dispatch(ctx, m.ID, data))
	default:
		if err := c.startCall(ctx, m.ID, data); err != nil {
			c.refuse(m.ID, mcp.INVALID_REQUEST, err.Error())
		}
	}
}

// startCall handles a request in the background. The call is on record before
// the next message is read, since that may be its cancellation.
func (c *conn) startCall(ctx context.Context, id json.RawMessage, data []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return errors.New("the server is shutting down")
	case c.calls[string(id)] != nil:
		return errors.New("a request with this id is still in progress; use a new id")
	case c.active >= maxCalls:
		return fmt.Errorf("%d requests are in progress; wait for one or cancel it", maxCalls)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c.calls[string(id)] = cancel
	c.active++
	c.tasks.Go(func() {
		defer cancel(nil)
		response := c.dispatch(ctx, id, data)
		c.mu.Lock()
		delete(c.calls, string(id)) // the host may reuse the id once it has the response
		c.mu.Unlock()
		if !cancelled(ctx) {
			c.send(response)
		}
		c.mu.Lock()
		c.active--
		c.mu.Unlock()
	})
	return nil
}

// cancelled reports whether the host has cancelled the call that ctx belongs to.
func cancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errCancelled) }

func (c *conn) cancelCall(data []byte) {
	var n struct{ Params cancellation }
	if json.Unmarshal(data, &n) != nil {
		return // a notification gets no error
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.calls[string(n.Params.RequestID)]; cancel != nil {
		cancel(errCancelled)
	}
}

// dispatch returns the response to a message, or nil. A panic fails that one call.
func (c *conn) dispatch(ctx context.Context, id json.RawMessage, data []byte) (response any) {
	if p := panics.Try(func() { response = c.dispatcher.HandleMessage(ctx, data) }); p != nil {
		c.log.Error("mcp: a call panicked", "error", p.AsError())
		return failure(id, mcp.INTERNAL_ERROR, fmt.Sprintf("a bug in acp-bridge: %v", p.Value))
	}
	return response
}
