package stdio

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// batchRevision is the only revision of MCP that has JSON-RPC's batches.
const batchRevision = "2025-03-26"

func isBatch(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) && json.Valid(data)
}

// receiveBatch handles each message as if it had come alone, and sends the responses together.
func (c *Conn) receiveBatch(ctx context.Context, data []byte) {
	var messages []json.RawMessage
	list := json.NewDecoder(bytes.NewReader(data))
	_, err := list.Token()
	for err == nil && list.More() && len(messages) <= MaxCalls {
		var m json.RawMessage
		err = list.Decode(&m)
		messages = append(messages, m)
	}
	if err != nil || len(messages) == 0 || len(messages) > MaxCalls {
		c.send(c.refusal(nil, mcp.INVALID_REQUEST, fmt.Sprintf("a batch must have 1 to %d messages", MaxCalls)))
		return
	}
	b := &batch{waiting: len(messages)}
	for _, m := range messages {
		c.receive(ctx, m, func(response any) {
			if all := b.add(response); len(all) > 0 {
				c.send(all)
			}
		})
	}
}

// A batch gathers the responses to its messages.
type batch struct {
	mu        sync.Mutex
	waiting   int
	responses []any
}

// add takes one message's response, or nil. With the last, it returns them all.
func (b *batch) add(response any) []any {
	b.mu.Lock()
	defer b.mu.Unlock()
	if response != nil {
		b.responses = append(b.responses, response)
	}
	if b.waiting--; b.waiting > 0 {
		return nil
	}
	return b.responses
}
