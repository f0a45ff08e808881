//go:build e2e

package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HostOptions says what sort of MCP client a [Host] is. The zero value will do.
type HostOptions struct {
	Args    []string // for acp-mcp
	Name    string   // the client's own
	Client  *mcp.ClientOptions
	Session *mcp.ClientSessionOptions
}

// A Host is the official MCP SDK's client, connected to an acp-mcp of its own.
type Host struct {
	*mcp.ClientSession
	Process *os.Process

	w *World
}

// Args are a tool's arguments.
type Args = map[string]any

// Result is a tool's result. It is declared apart from the program's own types, so that a renamed field fails a test.
type Result struct {
	Session    string   `json:"session"`
	Agent      string   `json:"agent"`
	Status     string   `json:"status"`
	StopReason string   `json:"stop_reason"`
	View       string   `json:"view"`
	Answer     string   `json:"answer"`
	NextOffset int64    `json:"next_offset"`
	Error      string   `json:"error"`
	Notes      []string `json:"notes"`
	Usage      Usage    `json:"usage"`
	Changes    []Change `json:"changes"`
	Request    *Request `json:"request"`
	Results    []Result `json:"results"`

	Text    string          `json:"-"` // the readable form
	IsError bool            `json:"-"`
	Raw     json.RawMessage `json:"-"` // the structured form
}

// Usage is what a turn cost.
type Usage struct {
	Tokens
	Cost float64 `json:"cost"`
}

// Tokens counts what went to the model and came back.
type Tokens struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// A Change is what happened to one file.
type Change struct {
	Path    string `json:"path"`
	From    string `json:"from"`
	Kind    string `json:"kind"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	State   string `json:"state"`
	Target  string `json:"target"`
}

// A Request is the agent's question.
type Request struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// Host starts acp-mcp in the project, until the test ends. Its log and wire trace are among the
// test's [Artifacts], and a failing test shows the log.
func (w *World) Host(o HostOptions) *Host {
	t := w.t
	t.Helper()
	log, err := os.CreateTemp(Artifacts(t), "acp-mcp-*.log")
	w.check(err)
	defer log.Close()
	trace := strings.TrimSuffix(log.Name(), ".log") + ".trace"
	w.trace = trace
	cmd := w.Command("acp-mcp", append([]string{"--trace", trace}, o.Args...)...)
	cmd.Stderr = log

	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: cmp.Or(o.Name, "e2e"), Version: "1"}, o.Client)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: Patience}, o.Session)
	if err != nil {
		t.Fatalf("connecting to acp-mcp: %v\n%s", err, w.Read(log.Name()))
	}
	t.Cleanup(func() {
		_ = session.Close() // the test may have killed the bridge
		if t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(log.Name()), w.Read(log.Name()))
		}
	})
	return &Host{session, cmd.Process, w}
}

// LastTrace returns the file with the wire trace of the latest [Host].
func (w *World) LastTrace() string { return w.trace }

// Call calls a tool once. An error of the protocol fails the test; one of the tool is in the result.
func (h *Host) Call(tool string, args Args) Result {
	t := h.w.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	called, err := h.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	r := Result{IsError: called.IsError}
	for _, content := range called.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			r.Text += text.Text
		}
	}
	r.Raw, err = json.Marshal(called.StructuredContent)
	h.w.check(err)
	h.w.check(json.Unmarshal(r.Raw, &r))
	return r
}

// Prompt runs a turn until it ends or asks a question.
func (h *Host) Prompt(args Args) Result {
	h.w.t.Helper()
	return h.Settle(h.Call("agent_prompt", args))
}

// Settle waits until a running turn ends or asks a question.
func (h *Host) Settle(r Result) Result {
	h.w.t.Helper()
	settled := poll(Patience, func() bool {
		if r.Status == "running" {
			r = h.Call("agent_wait", Args{"session": r.Session})
		}
		return r.Status != "running"
	})
	if !settled {
		h.w.t.Fatalf("the turn still runs after %v:\n%s", Patience, r.Text)
	}
	return r
}
