package acp

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/conc/panics"
	"go.lsp.dev/jsonrpc2"
)

// A Client is the local side of a connection. The zero value offers nothing and
// grants nothing.
//
// Handlers run on goroutines of their own, and must return when their context
// ends. They see only sessions that are open on the connection. Their errors go
// to the agent as text, and [io/fs.ErrNotExist] also as a code.
type Client struct {
	Name, Version string

	// Protocol is the version of ACP to ask for: 1, which zero means too, or 2.
	// Version 2 is not final, and has neither files nor terminals. An agent that
	// lacks it is spoken to in version 1; see [Conn.Protocol].
	Protocol int

	// Background gets the events that come between a session's turns, as when the
	// agent goes on after a command that it left running. The rules for onEvent
	// of [Session.Prompt] apply. If it is nil, those events are dropped, and a
	// permission that is asked between turns is answered "cancelled".
	Background func(session string, e Event)

	// ReadFile returns the whole text of a file, and WriteFile replaces it. Paths
	// are absolute. These requests run one at a time, in the agent's order, and a
	// turn does not end before those made during it are done.
	ReadFile  func(ctx context.Context, session, path string) (string, error)
	WriteFile func(ctx context.Context, session, path, text string) error

	Terminals Terminals

	// Unadvertised serves files and terminals without offering them. Some agents
	// work better with their own tools, yet send a request now and then.
	Unadvertised bool

	// QuoteFiles gives a prompt's files as quoted text. Some agents offer to take
	// embedded ones, and then read the disk instead.
	QuoteFiles bool

	// Permit and Elicit answer the agent's questions. Their context ends when the
	// turn is cancelled or over, or the agent withdraws the question. The answer
	// is then "cancelled", whatever they return. A permission request that holds
	// a form, as Qwen Code's questions do, goes to Elicit.
	Permit func(ctx context.Context, p Permission) Option
	Elicit func(ctx context.Context, e Elicitation) Reply

	// TerminalAuth asks the agent to list its terminal login methods too.
	TerminalAuth bool

	// Noise takes the first 4 KiB of each line of output that is not protocol,
	// such as a banner or a login URL. It must not block.
	Noise func(line string)

	// CancelGrace is how long an agent has to end a cancelled turn. Zero means 5 s.
	CancelGrace time.Duration
}

// A request being served weighs its size, and at least minWeight.
const (
	minWeight = 1 << 20
	maxLoad   = 256 * minWeight
)

// A task answers a request. It is prepared on the reader, where it sees the
// state that the agent saw, and runs off it.
type task struct {
	scope context.Context // run's context ends with it
	run   func(ctx context.Context) (object, error)
}

// handle runs on the reader. A panic in the caller's handlers ends the connection.
func (c *Conn) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	caught := panics.Try(func() {
		switch {
		case req.IsCall():
			if result, err = c.serve(ctx, req); err != nil {
				err = wireError(err)
			}
		case req.Method() == "session/update":
			c.update(req.Params())
		case req.Method() == "$/cancel_request":
			c.withdraw(req.Params())
		default:
			c.unknown("notification", req.Method(), req.Params())
		}
	})
	if caught != nil {
		c.end(caught.AsError())
		return nil, ErrClosed
	}
	return result, err
}

func (c *Conn) serve(reader context.Context, req *jsonrpc2.Request) (object, error) {
	id, weight := req.ID(), max(len(req.Params()), minWeight)
	if !c.admit(weight) {
		return nil, errors.New("too many requests at once; wait for the answers to earlier ones")
	}
	defer c.admit(-weight)

	t, err := c.prepare(req.Method(), req.Params())
	if err != nil {
		c.unknown("request", req.Method(), req.Params())
		return nil, err
	}
	ctx, cancel := context.WithCancel(t.scope)
	defer cancel()
	c.mu.Lock()
	c.requests[id] = cancel
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.requests, id)
		c.mu.Unlock()
	}()

	jsonrpc2.Async(reader)
	return t.run(ctx)
}

func (c *Conn) admit(weight int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.load+weight > maxLoad {
		return false
	}
	c.load += weight
	return true
}

func (c *Conn) prepare(method string, params []byte) (task, error) {
	switch method {
	case "session/request_permission":
		return c.permission(params)
	case "elicitation/create":
		if c.client.Elicit != nil {
			return c.elicitation(params)
		}
	case "fs/read_text_file":
		if c.client.ReadFile != nil && !c.v2() {
			return c.readFile(params)
		}
	case "fs/write_text_file":
		if c.client.WriteFile != nil && !c.v2() {
			return c.writeFile(params)
		}
	case "terminal/create", "terminal/output", "terminal/wait_for_exit", "terminal/kill", "terminal/release":
		if c.client.Terminals != nil && !c.v2() {
			return c.terminal(method, params)
		}
	}
	return task{}, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "the client has no method %s", clip(method))
}

// withdraw cancels a request that the agent no longer needs answered.
func (c *Conn) withdraw(params []byte) {
	var p struct {
		ID jsontext.Value `json:"requestId"`
	}
	var text string
	var number int64
	var id jsonrpc2.ID
	switch {
	case !salvage(params, &p):
		return
	case decode(p.ID, &text) == nil:
		id = jsonrpc2.NewStringID(text)
	case decode(p.ID, &number) == nil:
		id = jsonrpc2.NewNumberID(number)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.requests[id]; cancel != nil {
		cancel()
	}
}

// An origin is where a request comes from.
type origin struct {
	session  string // a subagent's is its parent's
	subagent string
	turn     *turn
}

func (c *Conn) requester(id string) (origin, error) {
	s, subagent := c.session(id)
	if s == nil {
		return origin{}, invalidParams("unknown session %q", clip(id))
	}
	if subagent != "" {
		id = s.id
	}
	return origin{id, subagent, s.receiver()}, nil
}
