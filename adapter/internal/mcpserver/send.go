package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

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

func (c *conn) refuse(id json.RawMessage, code int, text string) {
	c.log.Warn("mcp: refused a message", "reason", text)
	c.send(failure(id, code, text))
}

// send queues a message, if there is one, and waits while the host is behind.
func (c *conn) send(m any) {
	if m != nil {
		c.enqueue(c.encode(m))
	}
}

func (c *conn) enqueue(data []byte) {
	select {
	case c.outbox <- data:
	case <-c.broken:
	}
}

// offer queues a notification, unless the host is behind with its reading.
func (c *conn) offer(method mcp.MCPMethod, params any) {
	select {
	case c.outbox <- c.encode(outgoing{JSONRPC: mcp.JSONRPC_VERSION, Method: method, Params: params}):
	default:
	}
}

func (c *conn) encode(m any) []byte {
	data, err := json.Marshal(m)
	if err != nil {
		c.log.Error("mcp: cannot encode a message", "error", err)
		return []byte{}
	}
	return append(data, '\n')
}

// request calls the host, which only revisions before 2026-07-28 allow.
// If ctx ends first, the request is withdrawn.
func (c *conn) request(ctx context.Context, method mcp.MCPMethod, params any) (json.RawMessage, error) {
	response := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	c.pending[string(id)] = response
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, string(id))
	}()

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
		c.offer(mcp.MethodNotificationCancelled, cancellation{id})
		return nil, ctx.Err()
	}
}
