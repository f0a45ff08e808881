//go:build e2e && linux

package bench

import (
	"bufio"
	"encoding/json"
	"net/textproto"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
	"acpbridge/adapter/internal/text"
)

// A conversation is an editor that has the conversation document open, and makes the server's edits in it.
type conversation struct {
	*editor
	uri     uri.URI
	doc     *text.Document
	version int
}

func openConversation(b *testing.B, w *harness.World, agent, command string, args ...any) *conversation {
	p := start(b, w, "acp-lsp")
	c := &conversation{editor: &editor{process: p, frames: textproto.NewReader(bufio.NewReader(p.out))}, doc: text.NewDocument("", text.UTF16)}
	c.request("initialize", object{"rootUri": uri.File(w.Dir), "initializationOptions": object{"agent": agent}, "capabilities": object{
		"workspace": object{"workspaceEdit": object{"documentChanges": true}}, "window": object{"showDocument": object{"support": true}},
	}})
	c.notify("initialized", object{})
	c.call("workspace/executeCommand", object{"command": command, "arguments": args})
	c.await(func() bool { return c.uri != "" })
	c.call("acp/choices", object{"what": "model", "uri": c.uri}) // It returns once the agent has started.
	return c
}

// call sends a request, and serves the server until it has answered.
func (c *conversation) call(method string, params object) {
	c.id++
	c.send(object{"id": c.id, "method": method, "params": params})
	for answered := false; !answered; {
		answered = c.serve()
	}
}

func (c *conversation) await(cond func() bool) {
	for !cond() {
		c.serve()
	}
}

// serve handles one message, and reports whether it was a response.
func (c *conversation) serve() bool {
	var m struct {
		ID, Error json.RawMessage
		Method    string
		Params    struct {
			URI  uri.URI
			Type int
			Edit struct {
				DocumentChanges []struct {
					TextDocument struct{ Version int }
					Edits        []struct {
						Range   text.Range
						NewText string
					}
				}
			}
		}
	}
	body := c.read()
	if err := json.Unmarshal(body, &m); err != nil || m.Error != nil || m.Method == "window/showMessage" && m.Params.Type < 3 {
		c.b.Fatalf("%s", body)
	}
	switch m.Method {
	case "window/showDocument":
		content, err := os.ReadFile(m.Params.URI.FsPath())
		check(c.b, err)
		c.uri, c.doc = m.Params.URI, text.NewDocument(string(content), text.UTF16)
		c.notify("textDocument/didOpen", object{"textDocument": object{"uri": c.uri, "version": 0, "text": string(content)}})
		c.send(object{"id": m.ID, "result": object{"success": true}})
	case "workspace/applyEdit":
		change := m.Params.Edit.DocumentChanges[0]
		fits := change.TextDocument.Version == c.version
		for _, e := range slices.Backward(change.Edits) {
			if fits {
				c.replace(e.Range, e.NewText)
			}
		}
		c.send(object{"id": m.ID, "result": object{"applied": fits}})
	}
	return m.Method == ""
}

func (c *conversation) replace(r text.Range, with string) {
	c.doc.Replace(r, with)
	c.version++
	c.notify("textDocument/didChange", object{
		"textDocument": object{"uri": c.uri, "version": c.version}, "contentChanges": []object{{"range": r, "text": with}},
	})
}

func (c *conversation) end() text.Position { return c.doc.Span(0, c.doc.LineCount()-2).End }

func (c *conversation) write(words string) {
	c.replace(text.Range{Start: c.end(), End: c.end()}, words)
}

// ask returns the time from Send until the document has the start of the answer, once the turn has ended.
func (c *conversation) ask(prompt, answer string) time.Duration {
	count := func(part string) int { return strings.Count(c.doc.Text(), part) }
	said, done := count("\n"+answer), count("**Done**")
	c.write(prompt)
	took := whole(func() {
		c.call("workspace/executeCommand", object{"command": "acp.send"})
		c.await(func() bool { return count("\n"+answer) > said })
	})()
	c.await(func() bool { return count("**Done**") > done })
	return took
}

// firstAndNext returns the medians of a first and a second prompt, each sent two seconds after the agent is ready for it.
func firstAndNext(open func() (ask sample, stop func())) (first, next time.Duration) {
	var times [2][]time.Duration
	for range 3 {
		ask, stop := open()
		for i := range times {
			time.Sleep(2 * time.Second)
			times[i] = append(times[i], ask())
		}
		stop()
	}
	return percentile(times[0], 50), percentile(times[1], 50)
}

// firstSend times a conversation's first prompt against its second. Real agents are slower at first
// by themselves too, so each is also timed without the bridge.
func firstSend(b *testing.B) []row {
	w := harness.New(b, harness.Presets()...)
	w.Configure("[agents.floor]\ncommand = [\"floor\", \"agent\"]\n")
	copyGoSource(b, w)
	inEditor := func(measure, name, prompt, answer string) row {
		first, next := firstAndNext(func() (sample, func()) {
			c := openConversation(b, w, name, "acp.chat")
			return func() time.Duration { return c.ask(prompt, answer) }, func() {
				c.call("workspace/executeCommand", object{"command": "acp.new"})
				c.stop()
			}
		})
		return timed("Send to the first chunk "+measure, "its next turn", 1.3, first, next)
	}
	rows := []row{inEditor("in a new conversation in Go's `src` tree", "floor", "say 1", "a few words")}
	prompt := model.Script(model.Say("hello"))
	for _, a := range harness.Presets() {
		first, next := firstAndNext(func() (sample, func()) {
			agent := startAgent(b, w, a.Command...)
			return func() time.Duration { return agent.firstChunk(prompt) }, agent.stop
		})
		rows = append(rows, inEditor("with "+a.Name, a.Name, prompt, "hello"), timed(a.Name+"'s first prompt without the bridge", "its next", 0, first, next))
	}
	return rows
}

// longConversation times a keystroke in the draft, with the completion and the buttons that an editor then asks for.
func longConversation(b *testing.B) []row {
	typing := func(turns int) sample {
		w := newWorld(b, "direct")
		host := startHost(b, w, "acp-mcp")
		var session string
		for range turns {
			session = host.turn(session, "say 1\n"+strings.Repeat("A line of a long prompt, some fifty bytes in all.\n", 2000)).Session
		}
		host.stop()
		c := openConversation(b, w, "floor", "acp.resume", session)
		c.write("@")
		return whole(func() {
			c.write("x")
			c.call("textDocument/completion", object{"textDocument": object{"uri": c.uri}, "position": c.end()})
			c.call("textDocument/codeLens", object{"textDocument": object{"uri": c.uri}})
		})
	}
	long, short := pairs(500, typing(100), typing(1))
	return []row{timed("A keystroke, completion and buttons in a conversation of 10 MB", "the same in one of 100 KB", 1.5, long, short)}
}
