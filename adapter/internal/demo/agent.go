// Package demo is an ACP agent with no model, for checking a set-up without an
// account. It reads and writes only through the client.
package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/paths"
)

type object = map[string]any

// Serve speaks ACP until the end of in or of ctx.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	a := &agent{sessions: map[string]*session{}}
	a.conn = jsonrpc2.NewConn(jsonrpc2.NewNDJSONStream(pipes{in, out}))
	a.conn.Go(ctx, a.handle)
	select {
	case <-a.conn.Done():
		return a.conn.Err()
	case <-ctx.Done():
		return nil
	}
}

type pipes struct {
	io.Reader
	io.Writer
}

func (pipes) Close() error { return nil }

type agent struct {
	conn jsonrpc2.Conn

	mu       sync.Mutex
	sessions map[string]*session
}

// A session remembers nothing, so any can be resumed.
type session struct {
	dir    string
	cancel context.CancelFunc // of the latest turn
}

type params struct {
	SessionID string
	Cwd       string
	Prompt    []struct {
		Text, URI string
		Resource  struct{ URI, Text string }
	}
}

func (a *agent) handle(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	var p params
	if err := json.Unmarshal(req.Params(), &p); err != nil && req.IsCall() {
		return nil, jsonrpc2.ErrInvalidParams
	}
	switch req.Method() {
	case "initialize":
		return object{
			"protocolVersion": 1,
			"agentInfo":       object{"name": "demo", "title": "Demo agent", "version": "1"},
			"agentCapabilities": object{
				"promptCapabilities":  object{"embeddedContext": true},
				"sessionCapabilities": object{"resume": object{}},
			},
		}, nil
	case "session/new":
		return object{"sessionId": a.open(rand.Text(), p.Cwd)}, nil
	case "session/resume":
		a.open(p.SessionID, p.Cwd)
		return object{}, nil
	case "session/prompt":
		return a.prompt(ctx, &p)
	case "session/cancel":
		a.mu.Lock()
		defer a.mu.Unlock()
		if s := a.sessions[p.SessionID]; s != nil {
			s.cancel()
		}
	}
	if req.IsCall() {
		return nil, jsonrpc2.ErrMethodNotFound
	}
	return nil, nil
}

func (a *agent) open(id, dir string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[id] = &session{dir: dir, cancel: func() {}}
	return id
}

func (a *agent) prompt(request context.Context, p *params) (any, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t := &turn{client: client{a.conn, p.SessionID}, embedded: map[string]string{}}
	a.mu.Lock()
	s := a.sessions[p.SessionID]
	if s != nil {
		s.cancel, t.dir = cancel, s.dir
	}
	a.mu.Unlock()
	if s == nil || len(p.Prompt) == 0 {
		return nil, jsonrpc2.ErrInvalidParams
	}
	jsonrpc2.Async(request)

	for _, block := range p.Prompt {
		if file := paths.OfURI(block.URI + block.Resource.URI); file != "" {
			t.given = append(t.given, file)
			if block.Resource.URI != "" {
				t.embedded[file] = block.Resource.Text
			}
		}
	}
	answer := t.answer(ctx, p.Prompt[0].Text)
	if ctx.Err() != nil {
		return object{"stopReason": "cancelled"}, nil
	}
	t.update(ctx, object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": answer}})
	return object{"stopReason": "end_turn"}, nil
}

// A client is the other side of one session.
type client struct {
	conn    jsonrpc2.Conn
	session string
}

func (c client) read(ctx context.Context, path string) (string, error) {
	var file struct {
		Content string `json:"content"`
	}
	_, err := c.conn.Call(ctx, "fs/read_text_file", object{"sessionId": c.session, "path": path}, &file)
	if err != nil {
		return "", err
	}
	return file.Content, nil
}

func (c client) write(ctx context.Context, path, text string) error {
	_, err := c.conn.Call(ctx, "fs/write_text_file", object{"sessionId": c.session, "path": path, "content": text}, nil)
	return err
}

func (c client) update(ctx context.Context, update object) {
	_ = c.conn.Notify(ctx, "session/update", object{"sessionId": c.session, "update": update}) // The client is gone, or has cancelled.
}

// step shows work as a tool call, and returns its text or why it failed.
func (t *turn) step(ctx context.Context, kind, title string, work func() (string, error)) string {
	t.steps++
	id := fmt.Sprint("step", t.steps)
	t.update(ctx, object{"sessionUpdate": "tool_call", "toolCallId": id, "kind": kind, "title": title, "status": "in_progress"})
	text, err := work()
	status := "completed"
	if err != nil {
		status, text = "failed", fmt.Sprintf("I could not %s: %v.", strings.ToLower(title[:1])+title[1:], err)
	}
	t.update(ctx, object{"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status})
	return text
}
