package lspserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/async"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// The editors that a fake can be. Each but the last sends what the real one sent at initialize.
const (
	neovim  = "neovim"
	helix   = "helix"
	vscode  = "vscode"
	eglot   = "eglot"
	unknown = "unknown"
)

const testDeadline = 2 * time.Minute

type object = map[string]any

// A fake is an editor that behaves as a real one was seen to, and fails the test at whatever would hurt that one.
type fake struct {
	t      testing.TB
	kind   string
	dir    string // the workspace
	server *server
	pool   *session.Pool
	shared editor.Editor // what the server gave to Share
	raw    io.WriteCloser
	stream jsonrpc2.Stream
	served chan error

	mu          sync.Mutex
	changed     async.Signal
	encoding    text.Encoding
	lastID      int64
	responses   map[jsonrpc2.ID]*jsonrpc2.Response
	documents   map[string]*fakeDocument // by URI
	diagnostics map[string][]fakeDiagnostic
	got         map[string][]json.RawMessage // parameters, by method
	messages    []string                     // those that no test has waited for yet
	popups      []jsonrpc2.ID
	shows       int      // documents that the user has asked for
	deaf        bool     // it does not read
	stall       bool     // the pool does not return
	attached    []string // the names of the files that were given to the pool
	stalled     int      // calls that have met that
	// beforeEdit and afterEdit run with mu held, around the next edit. mute makes it ignore edits.
	beforeEdit, afterEdit func()
	mute, readOnly        bool
	completing            bool // as our Neovim plugin does, it refuses edits for now
}

// setUp says what a test needs.
type setUp struct {
	kind   string
	files  map[string]string
	script string       // for the agents "bot" and "other"; without one there is no pool
	config string       // more of the user's file
	init   func(object) // changes the parameters of initialize
	after  *fake        // an editor whose workspace and stored sessions this one has too
}

func newFake(tb testing.TB, with setUp) *fake {
	tb.Helper()
	root := buffers.RealPath(tb.TempDir())
	if with.after != nil {
		root = filepath.Dir(with.after.dir)
	}
	e := &fake{
		t: tb, kind: with.kind, dir: filepath.Join(root, "work"), served: make(chan error, 1),
		responses: map[jsonrpc2.ID]*jsonrpc2.Response{}, documents: map[string]*fakeDocument{},
		diagnostics: map[string][]fakeDiagnostic{}, got: map[string][]json.RawMessage{},
	}
	e.write(".keep", "")
	for name, content := range with.files {
		e.write(name, content)
	}
	opts := Options{Config: config.Default(config.DirsIn(filepath.Join(root, "home"))), Version: "test"}
	if with.script != "" {
		opts.Config, e.pool = startPool(tb, root, with)
		opts.Pool = stallingPool{e.pool, e}
	}
	opts.Share = func(shared editor.Editor) (io.Closer, error) {
		e.shared = shared
		return io.NopCloser(nil), nil
	}
	e.server = newServer(opts)
	if with.script != "" { // these run on the real clock
		e.server.timing.Quiet, e.server.timing.Confirm = 20*time.Millisecond, time.Minute
	}

	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	e.raw = clientOut
	e.stream = jsonrpc2.NewHeaderStream(struct {
		io.Reader
		io.WriteCloser
	}{clientIn, clientOut})
	var running conc.WaitGroup
	running.Go(func() { e.served <- e.server.serve(context.Background(), serverIn, serverOut) })
	running.Go(e.listen)
	tb.Cleanup(func() {
		e.do(func() { e.deaf = false })
		clientOut.Close()
		running.Wait()
	})
	e.initialize(with.init)
	return e
}

func (e *fake) initialize(change func(object)) {
	e.t.Helper()
	params := object{"capabilities": object{}, "rootUri": uri.File(e.dir)}
	if e.kind != unknown {
		captured, err := os.ReadFile("../../../testdata/editors/" + e.kind + ".json")
		e.check(err)
		e.check(json.Unmarshal([]byte(strings.ReplaceAll(string(captured), "file:///workspace", string(uri.File(e.dir)))), &params))
	}
	if change != nil {
		change(params)
	}
	var result struct {
		Capabilities struct{ PositionEncoding text.Encoding }
	}
	e.check(e.call("initialize", params, &result))
	e.do(func() { e.encoding = result.Capabilities.PositionEncoding })
	e.notify("initialized", object{})
}

func (e *fake) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// do runs f on the editor's state.
func (e *fake) do(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
	e.changed.Raise()
}

// await waits until cond holds of the editor's state.
func (e *fake) await(what string, cond func() bool) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testDeadline)
	defer cancel()
	if !e.changed.Await(ctx, &e.mu, cond) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.t.Fatalf("waited in vain for %s\nmessages: %q\ndiagnostics: %v\nlog: %s", what, e.messages, e.diagnostics, e.got["window/logMessage"])
	}
}

// send ignores errors: they mean that the server has gone, which a test sees by other means.
func (e *fake) send(msg jsonrpc2.Message) { _, _ = e.stream.Write(context.Background(), msg) }

func (e *fake) notify(method string, params any) {
	e.send(jsonrpc2.NewNotification(method, jsonrpc2.RawMessage(client.Encode(params))))
}

func (e *fake) reply(id jsonrpc2.ID, result any) {
	e.send(jsonrpc2.NewResponse(id, jsonrpc2.RawMessage(client.Encode(result)), nil))
}

func (e *fake) call(method string, params, result any) error {
	e.t.Helper()
	var id jsonrpc2.ID
	e.do(func() {
		e.flush()
		e.lastID++
		id = jsonrpc2.NewNumberID(e.lastID)
	})
	e.send(jsonrpc2.NewCall(id, method, jsonrpc2.RawMessage(client.Encode(params))))
	var response *jsonrpc2.Response
	e.await("the response to "+method, func() bool {
		response = e.responses[id]
		delete(e.responses, id)
		return response != nil
	})
	if response.Err() != nil || result == nil {
		return response.Err()
	}
	return json.Unmarshal(response.Result(), result)
}

// sync returns once the server has handled, and the editor has seen the effects of, all that was sent.
func (e *fake) sync() {
	e.t.Helper()
	e.check(e.call("textDocument/hover", object{}, nil))
}

func (e *fake) listen() {
	for {
		msg, _, err := e.stream.Read(context.Background())
		if err != nil {
			return
		}
		e.changed.Await(context.Background(), &e.mu, func() bool { return !e.deaf })
		e.do(func() {
			switch msg := msg.(type) {
			case *jsonrpc2.Response:
				e.responses[msg.ID()] = msg
			case *jsonrpc2.Notification:
				e.notified(strings.Clone(msg.Method()), slices.Clone(msg.Params()))
			case *jsonrpc2.Call:
				e.called(msg.ID(), strings.Clone(msg.Method()), slices.Clone(msg.Params()))
			}
		})
	}
}

type fakeDiagnostic struct {
	Range         text.Range
	Severity      int
	Code, Message string
}

func (e *fake) notified(method string, params []byte) {
	e.got[method] = append(e.got[method], params)
	var p struct {
		Message, URI string
		Diagnostics  []fakeDiagnostic
	}
	if err := json.Unmarshal(params, &p); err != nil {
		e.t.Errorf("%s: %v", method, err)
	}
	switch method {
	case "window/showMessage":
		if e.kind == neovim && (len(p.Message) >= 60 || strings.Contains(p.Message, "\n")) {
			e.t.Errorf("this message stalls Neovim: %q", p.Message)
		}
		e.messages = append(e.messages, p.Message)
	case "textDocument/publishDiagnostics":
		e.diagnostics[p.URI] = p.Diagnostics
	}
}

func (e *fake) called(id jsonrpc2.ID, method string, params []byte) {
	e.got[method] = append(e.got[method], params)
	switch method {
	case "workspace/applyEdit":
		e.applyEdit(id, params)
	case "window/showMessageRequest":
		if e.kind != vscode {
			e.t.Errorf("a modal question takes keystrokes in %s: %s", e.kind, params)
		}
		e.popups = append(e.popups, id)
	case "window/showDocument":
		if e.shows--; e.shows < 0 {
			e.t.Errorf("a document that nobody asked for takes the focus: %s", params)
		}
		e.reply(id, object{"success": true})
	case "window/workDoneProgress/create":
		e.reply(id, nil)
	default:
		e.t.Errorf("unexpected request %s", method)
	}
}

// received returns the parameters of every message of a method so far.
func (e *fake) received(method string) (params []json.RawMessage) {
	e.do(func() { params = slices.Clone(e.got[method]) })
	return params
}

// expect waits for the next message, which must start as given.
func (e *fake) expect(start string) {
	e.t.Helper()
	var message string
	e.await(fmt.Sprintf("the message %q", start), func() bool { return len(e.messages) > 0 })
	e.do(func() { message, e.messages = e.messages[0], e.messages[1:] })
	if !strings.HasPrefix(message, start) {
		e.t.Fatalf("the message is %q, want %q\nlog: %s\ndiagnostics: %s", message, start, e.received("window/logMessage"), e.received("textDocument/publishDiagnostics"))
	}
}

func (e *fake) path(name string) string { return filepath.Join(e.dir, name) }

// uri returns the URI of a file of the workspace. A name with a colon is a URI already.
func (e *fake) uri(name string) string {
	if strings.Contains(name, ":") {
		return name
	}
	return string(uri.File(e.path(name)))
}

func (e *fake) write(name, content string) {
	e.t.Helper()
	e.check(os.MkdirAll(filepath.Dir(e.path(name)), 0o700))
	e.check(os.WriteFile(e.path(name), []byte(content), 0o600))
}

func (e *fake) onDisk(name string) string {
	content, err := os.ReadFile(e.path(name))
	if err != nil {
		return "(no file)"
	}
	return string(content)
}

func same[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func contains(tb testing.TB, what, got string, wants ...string) {
	tb.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			tb.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}
