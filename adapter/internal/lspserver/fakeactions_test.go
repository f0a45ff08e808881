package lspserver

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/uri"
	"go.uber.org/goleak"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/text"
	"acpbridge/sandbox"
)

var programs = testkit.NewPrograms()

func TestMain(m *testing.M) {
	sandbox.Init()
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		programs.Remove()
		os.Exit(code)
	}))
}

// startPool returns a real pool, whose agents "bot" and "other" follow a script.
// In the script, $gate is a file that exists once the test has called openGate.
func startPool(tb testing.TB, root string, with setUp) (*config.Config, *session.Pool) {
	tb.Helper()
	command := client.Encode(programs.Agent(tb, strings.ReplaceAll(with.script, "$gate", filepath.Join(root, "gate"))))
	file := fmt.Sprintf("default_agent = 'bot'\ncontain = 'off'\n%s\n[agents.bot]\ncommand = %s\n[agents.other]\ncommand = %[2]s\n", with.config, []byte(command))
	cfg, err := config.Parse("config.toml", []byte(file), config.DirsIn(filepath.Join(root, "home")))
	if err != nil {
		tb.Fatal(err)
	}
	for name := range cfg.Agents {
		if name != "bot" && name != "other" { // this machine may have real ones
			delete(cfg.Agents, name)
		}
	}
	pool := session.NewPool(session.Options{Config: cfg})
	tb.Cleanup(pool.Close)
	return cfg, pool
}

func (e *fake) openGate() { e.write("../gate", "") }

type fakeAction struct {
	Title, Kind string
	Command     json.RawMessage
	Arguments   []json.RawMessage // of a bare command
}

func (e *fake) actionsWith(name string, at text.Range, context object) []fakeAction {
	e.t.Helper()
	var actions []fakeAction
	e.check(e.call("textDocument/codeAction", object{"textDocument": object{"uri": e.uri(name)}, "range": at, "context": context}, &actions))
	for _, a := range actions {
		if e.kind != unknown && a.Kind != "quickfix" && a.Kind != "refactor.rewrite" {
			e.t.Errorf("%q is of kind %q, which an editor may run by itself", a.Title, a.Kind)
		}
	}
	return actions
}

// actions asks for the code actions by hand.
func (e *fake) actions(name string, at text.Range) []fakeAction {
	e.t.Helper()
	return e.actionsWith(name, at, object{"triggerKind": 1})
}

func titles(actions []fakeAction) string {
	var list []string
	for _, a := range actions {
		list = append(list, a.Title)
	}
	return strings.Join(list, ", ")
}

// pick runs the first code action whose title starts as given.
func (e *fake) pick(actions []fakeAction, title string) {
	e.t.Helper()
	i := slices.IndexFunc(actions, func(a fakeAction) bool { return strings.HasPrefix(a.Title, title) })
	if i < 0 {
		e.t.Fatalf("%q is not among: %s", title, titles(actions))
	}
	if e.kind == unknown {
		e.execute(object{"command": actions[i].Command, "arguments": actions[i].Arguments})
		return
	}
	e.execute(actions[i].Command)
}

// choose picks a code action with the cursor on some text.
func (e *fake) choose(name, at, title string) {
	e.t.Helper()
	e.pick(e.actions(name, e.cursorAt(name, at)), title)
}

func (e *fake) command(name string, args ...any) {
	e.t.Helper()
	e.execute(object{"command": name, "arguments": args})
}

func (e *fake) execute(command any) {
	e.t.Helper()
	e.check(e.call("workspace/executeCommand", command, nil))
	e.do(e.flush) // eglot is idle again
}

// shown returns the document that opens when the user asks for one.
func (e *fake) shown(ask func()) string {
	e.t.Helper()
	e.do(func() { e.shows++ })
	ask()
	e.await("a document to be shown", func() bool { return e.shows == 0 })
	var p struct{ URI uri.URI }
	shown := e.received("window/showDocument")
	e.check(json.Unmarshal(shown[len(shown)-1], &p))
	content, err := os.ReadFile(p.URI.FsPath())
	e.check(err)
	return string(content)
}

func (e *fake) answer() string {
	e.t.Helper()
	return e.shown(func() { e.command("acp.show", "answer") })
}

func (e *fake) hover(name, at string) string {
	e.t.Helper()
	var hover struct{ Contents struct{ Value string } }
	e.check(e.call("textDocument/hover", object{"textDocument": object{"uri": e.uri(name)}, "position": e.find(name, at).Start}, &hover))
	return hover.Contents.Value
}

// marks returns a document's diagnostics, one on each line.
func (e *fake) marks(name string) string {
	e.sync()
	var lines []string
	e.do(func() {
		for _, d := range e.diagnostics[e.uri(name)] {
			lines = append(lines, fmt.Sprintf("%d %s/%d %s", d.Range.Start.Line+1, d.Code, d.Severity, d.Message))
		}
	})
	return strings.Join(lines, "\n")
}

// awaitSent waits for a message of a method that has some text in it.
func (e *fake) awaitSent(method, part string) {
	e.t.Helper()
	e.await(method+" with "+part, func() bool {
		return slices.ContainsFunc(e.got[method], func(p json.RawMessage) bool { return strings.Contains(string(p), part) })
	})
}
