//go:build e2e && unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// TestMCPEditsAnUnsavedBuffer runs turns over MCP and from the shell while Neovim holds unsaved text.
func TestMCPEditsAnUnsavedBuffer(t *testing.T) {
	const saved, typed = "package main\n", "package main\n\nvar unsaved = 1\n"
	w := harness.New(t, harness.Claude())
	w.Write("main.go", saved)
	w.Commit()
	editor := startNvim(t, w, "main.go")
	editor.setText(typed)
	editor.awaitServer()
	host := w.Host(harness.HostOptions{})

	r := host.Prompt(harness.Args{"prompt": model.Script(model.Read("main.go"), model.Edit("main.go", "var unsaved = 1", "var unsaved = 2"))})
	mcpExpect(t, mcpChanged(r, "main.go", "applied") && r.Changes[0].Target == "buffer" && strings.Contains(r.Text, "only once the user saves"), "an edit to the buffer", r)
	if buffer, disk := editor.text(), w.Read("main.go"); buffer != strings.Replace(typed, "1", "2", 1) || disk != saved {
		t.Fatalf("the buffer has %q and the disk %q", buffer, disk)
	}
	editor.command("undo")
	if buffer := editor.text(); buffer != typed {
		t.Fatalf("after one undo the buffer has %q", buffer)
	}
	editor.awaitServer()

	if said := w.Run("acp-mcp", "run", model.Script(model.Read("main.go"), model.Echo())); !strings.Contains(said, "var unsaved = 1") {
		t.Errorf("a turn from the shell read:\n%s", said)
	}

	var server int
	for _, p := range w.Processes() {
		if len(p.Args) > 0 && strings.HasSuffix(p.Args[0], "acp-lsp") {
			server = p.PID
		}
	}
	if server == 0 || syscall.Kill(server, syscall.SIGSTOP) != nil {
		t.Fatalf("cannot pause Neovim's server among %v", w.Processes())
	}
	r = host.Prompt(harness.Args{"session": r.Session, "prompt": model.Script(model.Read("main.go"), model.Edit("main.go", "package main", "package other"))})
	if err := syscall.Kill(server, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	mcpExpect(t, mcpChanged(r, "main.go", "held") && strings.Contains(r.Text, "does not answer") && w.Read("main.go") == saved, "the change held while the editor is stalled", r)
	r = host.Call("agent_changes", harness.Args{"session": r.Session, "action": "apply"})
	mcpExpect(t, editor.text() == strings.Replace(typed, "main", "other", 1), "it applied once the editor is back", r)
}
