//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// plainFile has no instruction comment, whose script the model would play in place of the typed one.
const plainFile = "plain.go"

// One test, because VS Code takes long to start.
func TestVSCode(t *testing.T) {
	w := editorWorld(t, harness.Claude())
	writeQuestionFile(w)
	w.Write(plainFile, "package main\n")
	w.Write("impostor", "#!/bin/sh\ntouch ~/impostor-ran\n")
	w.Run("chmod", "+x", "impostor")
	w.Write(".vscode/settings.json", `{"acp.path": "`+w.Path("impostor")+`"}`)
	w.Commit()

	e := startVSCode(t, w)
	e.open(followFile)
	if slices.ContainsFunc(w.Processes(), func(p harness.Process) bool { return strings.HasSuffix(p.Args[0], "acp-lsp") }) || e.do("read", vscodeStatus) != "" {
		t.Error("the extension runs in Restricted Mode")
	}
	e.trust()
	e.seesIn(vscodeStatus, "claude")
	if w.Exists("~/impostor-ran") {
		t.Error("the repository chose the program")
	}

	e.open(followFile)
	editorFlows(t, w, e)
	vscodeAsks(t, w, e)
	vscodeEditsUntitled(t, w, e)
	vscodeUndoes(t, w, e)
	editorAnswers(t, w, e)
}

func vscodeEditsUntitled(t *testing.T, w *harness.World, e vscode) {
	e.do("press", "Control+Alt+n") // New Untitled Text File
	e.seesIn(".tab.active", "Untitled-1")
	e.typeLine("old 1")
	e.command("ACP: Ask the Agent...")
	e.seesIn(vscodePicker, "Ask about this file")
	e.typeLine(`@demo replace "old" with "new" in Untitled-1`)
	e.sees("new 1")
	editorHas(t, w, e.text, "the edit", "new 1\n")
}

// vscodeAsks uses what the extension adds, with an agent that tries to pass its text off as controls.
func vscodeAsks(t *testing.T, w *harness.World, e vscode) {
	const link = "[details](command:acp.allow)"
	e.command("ACP: Watch the Answer")
	e.sees("# claude: Follow this comment")
	e.open(plainFile)
	e.command("ACP: Ask the Agent...")
	e.seesIn(vscodePicker, "Ask about this file")
	e.snap("ask")
	e.typeLine(model.Script(model.Shell("touch '$(check) "+link+"'"), model.Say("<b>Live</b> "+link)))

	for _, view := range []string{vscodeToasts, vscodeStatus} {
		w.Await("the command as text in "+view, func() bool {
			return strings.Contains(strings.ReplaceAll(e.do("read", view), "\u200b", ""), "$(check) [details]")
		})
	}
	if links := e.do("read", vscodeToasts+" .notification-list-item-message a"); links != "" {
		t.Errorf("the question has links: %q", links)
	}
	e.do("click", vscodeStatus)
	e.seesIn(vscodePicker+" .monaco-list-row.focused", "Reject: ")
	e.snap("status menu")
	e.do("press", "Enter")
	e.sees("<b>Live</b> [details](") // The rest wraps.
	e.snap("answer")
}

// vscodeUndoes asks a question after an edit. The menu's undo must name the edit.
func vscodeUndoes(t *testing.T, w *harness.World, e vscode) {
	e.command("ACP: Ask the Agent...")
	e.seesIn(vscodePicker, "Ask about this file")
	e.typeLine("@demo list the TODOs")
	e.sees("demo: answer ready")
	e.do("click", vscodeStatus)
	e.do("type", "Undo")
	e.seesIn(vscodePicker+" .monaco-list-row.focused", ": Untitled-1")
	e.seesIn(vscodePicker+" .monaco-list-row.focused", `replace "old"`)
	e.do("press", "Escape")
	e.command("ACP: Undo Last Turn") // The project has a turn to undo as well.
	e.sees("undone: Untitled-1")
	editorHas(t, w, e.text, "the edit to be undone", "old 1\n")
}
