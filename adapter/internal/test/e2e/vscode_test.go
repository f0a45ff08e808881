//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// plainFile has no instruction comment, whose script the model would play in place of the typed one.
const plainFile = "plain.go"

// One test, because VS Code takes long to start.
func TestVSCode(t *testing.T) {
	t.Parallel()
	w := editorWorld(t, harness.Claude())
	writeQuestionFile(w)
	writeTalkFiles(w)
	w.Write(plainFile, "package main\n")
	w.Write("impostor", "#!/bin/sh\ntouch ~/impostor-ran\n")
	w.Run("chmod", "+x", "impostor")
	w.Write(".vscode/settings.json", `{"acp.path": "`+w.Path("impostor")+`"}`)
	w.Commit()

	e := startVSCode(t, w)
	e.open(followFile)
	if vscodeServer(w) != 0 || e.do("read", vscodeStatus) != "" {
		t.Error("the extension runs in Restricted Mode")
	}
	e.trust()
	e.seesIn(vscodeStatus, "claude")
	if w.Exists("~/impostor-ran") {
		t.Error("the repository chose the program")
	}

	e.open(talkFile)
	editorConverses(t, w, e)
	w.Run("rm", "ran") // The flows below expect a clean project.
	vscodeChooses(t, w, e)
	e.open(followFile)
	editorFlows(t, w, e)
	vscodeAsks(t, w, e)
	vscodeEditsUntitled(t, w, e)
	vscodeUndoes(t, w, e)
	editorAnswers(t, w, e)
	e.closeConversation()
	vscodeReviews(t, w, e)
	vscodeStartsFromNothing(w, e)
}

// vscodeChooses uses a picker, and closes the conversation on a draft.
func vscodeChooses(t *testing.T, w *harness.World, e vscode) {
	e.command("ACP: Choose the Model...")
	e.choose("haiku")
	e.sees("model haiku from the next turn")
	e.command("ACP: Open the Conversation")
	e.seesIn(vscodeActiveTab, ".acp.md")
	wantEqual(t, "how often it is open", strings.Count(e.do("read", ".tab"), ".acp.md"), 1)
	e.typeText("a draft ")
	e.closeConversation()
	e.command("ACP: Open the Conversation")
	e.seesIn(vscodeActiveTab, ".acp.md")
	w.Await("the draft", func() bool { return strings.HasSuffix(e.text(), "## You\na draft \n") })
	e.closeConversation()
}

// vscodeReviews takes a proposal apart in the diff editor.
func vscodeReviews(t *testing.T, w *harness.World, e vscode) {
	w.Write("one.txt", "old one\n"+hunkGap+"old two\n")
	w.Write("two.txt", "old three\n")
	e.configure(`"acp.propose": true`)
	e.seesIn(vscodeStatus, "claude")
	e.open(plainFile)
	e.command("ACP: Ask the Agent...")
	e.seesIn(vscodePicker, "Ask about")
	e.typeLine(model.Script(model.Read("one.txt"), model.Write("one.txt", "new one\n"+hunkGap+"new two\n"),
		model.Read("two.txt"), model.Write("two.txt", "new three\n"), model.Say("Proposed.")))
	e.seesIn(vscodeToasts, "Show Answer")
	e.press("Show Changes")
	e.seesIn(".multiDiffEditor", "new three")
	e.snap("diff of two files")

	e.do("click", `.multiDiffEditor .view-line:has-text("new three")`)
	e.command("ACP: Reject This File")
	w.Await("the diff of the other file", func() bool { return e.do("read", ".multiDiffEditor") == "" })
	e.do("click", `.monaco-diff-editor .view-line:has-text("new two")`)
	e.snap("diff of one file")
	e.do("click", `.editor-actions [aria-label*="Keep This Hunk"]`)
	e.seesIn(vscodeToasts, "changed one.txt")
	e.command("ACP: Reject the Turn")
	e.seesIn(vscodeActiveTab, "applied") // What is left of it.
	wantEqual(t, "the files", w.Read("one.txt")+w.Read("two.txt"), "old one\n"+hunkGap+"new two\nold three\n")
}

// vscodeStartsFromNothing meets a missing program, and then no agent.
func vscodeStartsFromNothing(w *harness.World, e vscode) {
	e.configure(`"acp.path": "no-acp-lsp"`)
	e.seesIn(vscodeToasts, "go install")
	w.Uninstall("claude-agent-acp")
	e.configure(`"acp.agent": "claude"`)
	e.seesIn(vscodeStatus, "No agent")
	e.open(plainFile)
	e.act("Explain")
	e.seesIn(vscodeToasts, "Try the Demo")
	e.snap("no agent")
	e.press("Install an Agent")
	e.choose("codex")
	w.Await("the command to be copied", func() bool { return strings.HasPrefix(e.do("clipboard", ""), "npm install") })
	e.do("click", vscodeStatus)
	e.choose("Try the Demo")
	e.seesIn(vscodeStatus, "demo")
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
	e.command("Notifications: Clear All Notifications") // An older one may have the same button.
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
	e.press("Show Answer")
	e.sees("Live")
	e.snap("answer")
	e.closeConversation()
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
