package lspserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
)

const methodStatus = "acp/status"

type statusParams struct {
	Status turn.Status
	Append string
}

func withStatus(p object) { p["capabilities"].(object)["experimental"] = object{"acpStatus": true} }

// streamed waits for the end of a turn, and returns the words of its status notifications.
func (e *fake) streamed(size int) (words string) {
	e.t.Helper()
	var next int
	var all strings.Builder
	e.await("the whole answer", func() bool {
		var status statusParams
		for ; next < len(e.got[methodStatus]); next++ {
			status = statusParams{}
			e.check(json.Unmarshal(e.got[methodStatus][next], &status))
			all.WriteString(status.Append)
		}
		return status.Status == turn.Done && all.Len() >= size
	})
	return all.String()
}

func TestStatusNotification(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, init: withStatus, script: "say One.\nask execute make command=make\nsay Two."})
	e.awaitSent(methodStatus, `{"agent":"bot","status":"idle"}`)
	e.command("acp.ask", "count")
	e.awaitSent(methodStatus, `"question":{"id":"r1","title":"Run: make","session":true}`)
	e.command("acp.allow")
	contains(t, "the stream", e.streamed(0), "One.", "Two.")
}

func TestEditorThatStopsReadingHoldsUpNoTurn(t *testing.T) {
	const size = 4 << 20
	e := withProgram(t, setUp{kind: vscode, init: withStatus, script: atGate + fmt.Sprintf("chunks %d %s\nput b.go new", size/8192, strings.Repeat("x", 8192))})
	e.command("acp.ask", "talk")
	e.awaitGate()
	e.do(func() { e.deaf = true })
	e.openGate()
	sessions, _ := e.pool.List()
	turn, err := e.pool.Turn(sessions[0].ID)
	e.check(err)
	<-turn.Done()
	same(t, "the agent's file", e.onDisk("b.go"), "new")
	if backlog := e.server.client.Backlog(); backlog > size/2 {
		t.Errorf("%d bytes wait in memory", backlog)
	}

	e.do(func() { e.deaf = false })
	same(t, "bytes of the answer", len(e.streamed(size)), size)
}

func TestEditorThatIsBehindGetsOnlyTheLatestDiagnostics(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say a.go:4: odd"})
	e.command("acp.action", "review")
	e.expect("bot: 1 finding")
	e.do(func() { e.deaf = true })
	for i := range 2 {
		e.send(jsonrpc2.NewCall(jsonrpc2.NewNumberID(int64(-1-i)), strings.Repeat("m", 2*client.BehindBytes), nil))
	}
	for range 50 {
		e.do(func() { e.typeLocked("a.go", "package", "\npackage") })
	}
	testkit.Eventually(t, "the server has the typing", func() bool {
		buffers, _ := e.shared.Buffers(t.Context(), e.dir)
		return buffers[0].Text == e.text("a.go")
	})
	e.do(func() { e.deaf = false })
	e.awaitSent("textDocument/publishDiagnostics", `"line":53`)
	same(t, "times published", len(e.received("textDocument/publishDiagnostics")), 2)
}
