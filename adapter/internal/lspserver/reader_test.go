package lspserver

import (
	"context"
	"path/filepath"
	"testing"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

// A stallingPool waits before it starts a turn or makes a diff, for as long as its editor says.
type stallingPool struct {
	*session.Pool
	e *fake
}

func (p stallingPool) wait() {
	p.e.do(func() {
		if p.e.stall {
			p.e.stalled++
		}
	})
	p.e.changed.Await(context.Background(), &p.e.mu, func() bool { return !p.e.stall })
}

func (p stallingPool) Start(req session.Request) (*turn.Turn, error) {
	p.wait()
	for _, file := range req.Files {
		p.e.do(func() { p.e.attached = append(p.e.attached, filepath.Base(file)) })
	}
	return p.Pool.Start(req)
}

func (p stallingPool) Changes(id string, sel change.Selection) (change.Diff, error) {
	p.wait()
	return p.Pool.Changes(id, sel)
}

// sendWhileStalled sends a request, and returns once it waits for the pool.
func (e *fake) sendWhileStalled(method string, params object) {
	e.t.Cleanup(e.resume)
	e.do(func() { e.stall, e.stalled = true, 0 })
	e.send(jsonrpc2.NewCall(jsonrpc2.NewStringID("stalled"), method, jsonrpc2.RawMessage(client.Encode(params))))
	e.await("a call into the pool", func() bool { return e.stalled > 0 })
}

func (e *fake) resume() { e.do(func() { e.stall = false }) }

func TestReaderDoesNotWaitForThePool(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: doubleIt, config: proposals})
	e.command("acp.ask", "double")
	e.expect("bot: changes held")
	e.do(func() { e.shows++ })
	for _, request := range []struct {
		method string
		params object
	}{
		{"textDocument/hover", object{"textDocument": e.in("a.go")}},
		{"workspace/executeCommand", object{"command": "acp.show", "arguments": []any{"changes"}}},
		{"workspace/executeCommand", object{"command": "acp.ask", "arguments": []any{"more"}}},
	} {
		e.sendWhileStalled(request.method, request.params)
		e.typeOver("a.go", "z = 9", "z = 99")
		contains(t, "actions meanwhile", titles(e.actions("a.go", text.Range{})), "bot: Apply changes")
		e.resume()
		e.await("the response", func() bool { return e.responses[jsonrpc2.NewStringID("stalled")] != nil })
		e.do(func() { clear(e.responses) })
	}
}

func TestCommandsKeepTheirOrderAndTheirPlace(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say $prompt\non prompt slowly\nwait cancel"})
	e.sendWhileStalled("workspace/executeCommand", object{"command": "acp.ask", "arguments": []any{"slowly"}})
	for i, command := range []object{
		{"command": "acp.stop"},
		{"command": "acp.ask", "arguments": []any{object{"range": e.find("a.go", "y = 5"), "agent": "other"}, "what?"}},
	} {
		e.send(jsonrpc2.NewCall(jsonrpc2.NewNumberID(int64(-1-i)), "workspace/executeCommand", jsonrpc2.RawMessage(client.Encode(command))))
	}
	e.typeOver("a.go", "package a", "// typed\npackage a")
	e.resume()
	e.awaitSent("window/showMessage", "bot: stopped")
	e.awaitSent("window/showMessage", "other: answer ready")
	contains(t, "hover where the text has gone", e.hover("a.go", "y = 5"), "6\tvar y = 5")
}
