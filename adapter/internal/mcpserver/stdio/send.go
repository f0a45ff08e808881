package stdio

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// An outgoing is a message of our own making.
type outgoing struct {
	JSONRPC string                   `json:"jsonrpc"`
	ID      json.RawMessage          `json:"id,omitempty"`
	Method  mcp.MCPMethod            `json:"method,omitempty"`
	Params  any                      `json:"params,omitempty"`
	Error   *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

func failure(id json.RawMessage, code int, text string) outgoing {
	if id == nil {
		id = json.RawMessage("null")
	}
	return outgoing{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Error: &mcp.JSONRPCErrorDetails{Code: code, Message: text}}
}

func (c *Conn) refusal(id json.RawMessage, code int, text string) outgoing {
	c.log.Warn("mcp: refused a message", "reason", text)
	return failure(id, code, text)
}

// send queues a message, if there is one, and waits while the host is behind.
func (c *Conn) send(m any) {
	if m != nil {
		c.enqueue(c.encode(m))
	}
}

func (c *Conn) enqueue(data []byte) {
	select {
	case c.outbox <- data:
	case <-c.done:
	}
}

// Notify queues a notification, unless the host is behind with its reading.
func (c *Conn) Notify(method mcp.MCPMethod, params any) {
	select {
	case c.outbox <- c.encode(outgoing{JSONRPC: mcp.JSONRPC_VERSION, Method: method, Params: params}):
	default:
	}
}

func (c *Conn) encode(m any) []byte {
	data, err := json.Marshal(m)
	if err != nil {
		c.log.Error("mcp: cannot encode a message", "error", err)
		return []byte{}
	}
	return append(data, '\n')
}

// Request calls the host, which only revisions before 2026-07-28 allow.
// If ctx ends first, the request is withdrawn.
func (c *Conn) Request(ctx context.Context, method mcp.MCPMethod, params any) (json.RawMessage, error) {
	response := make(chan message, 1)
	id := c.requests.add(response)
	defer c.requests.remove(id)
	select {
	case c.outbox <- c.encode(outgoing{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Method: method, Params: params}):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case m := <-response:
		if m.Error != nil {
			return nil, fmt.Errorf("%s: %w", method, m.Error.AsError())
		}
		return m.Result, nil
	case <-ctx.Done():
		c.Notify(mcp.MethodNotificationCancelled, cancellation{id})
		return nil, ctx.Err()
	}
}

// requests holds our requests that the host has yet to answer.
type requests struct {
	mu      sync.Mutex
	lastID  int
	waiting map[string]chan<- message // by id
}

func (rs *requests) add(response chan<- message) (id json.RawMessage) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.lastID++
	id = json.RawMessage(strconv.Itoa(rs.lastID))
	rs.waiting[string(id)] = response
	return id
}

// remove returns where the response goes, or nil if nobody waits for it.
func (rs *requests) remove(id json.RawMessage) chan<- message {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	defer delete(rs.waiting, string(id))
	return rs.waiting[string(id)]
}
