package lspserver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

const (
	program  = "package a\n\n// AI: double it\nvar x = 1\n\nvar y = 5\n\nvar z = 9\n"
	doubled  = "package a\n\nvar x = 2\n\nvar y = 5\n\nvar z = 9\n"
	doubleIt = `replace a.go "x = 1" "x = 2"` + "\n"
	// atGate has the agent say that it is at work, and wait for the test.
	atGate = "tool read Thinking\nwait file $gate\n"
)

// withProgram starts an editor that has a.go open.
func withProgram(t *testing.T, with setUp) *fake {
	t.Helper()
	t.Parallel()
	if with.files == nil {
		with.files = map[string]string{}
	}
	with.files["a.go"] = program
	e := newFake(t, with)
	e.open("a.go")
	return e
}

func (e *fake) awaitGate() {
	e.t.Helper()
	e.awaitSent("$/progress", "Thinking")
}

func TestFollowACommentWhileTyping(t *testing.T) {
	for _, kind := range liveEditors() {
		t.Run(kind, func(t *testing.T) {
			e := withProgram(t, setUp{kind: kind, script: atGate + "cat a.go\nsay $result\n" + doubleIt})
			e.typeOver("a.go", "y = 5", "y = unsaved")
			e.choose("a.go", "double", "bot: Follow this comment")
			e.awaitGate()
			same(t, "actions on the comment meanwhile", titles(e.actionsWith("a.go", e.cursorAt("a.go", "double"), object{"only": []string{"quickfix"}})), "bot: Stop, bot: Show progress")
			var typed strings.Builder
			for i := range 30 {
				line := fmt.Sprintf("// line %d\n", i)
				e.typeOver("a.go", "var z", line+"var z")
				if typed.WriteString(line); i == 15 {
					e.openGate()
				}
			}
			e.expect("bot: changed a.go (+1 -2)")
			progress := e.received("$/progress")
			contains(t, "the last progress before the summary", string(progress[len(progress)-1]), `"end"`)
			mine := strings.NewReplacer("y = 5", "y = unsaved", "var z", typed.String()+"var z")
			same(t, "buffer", e.text("a.go"), mine.Replace(doubled))
			same(t, "disk", e.onDisk("a.go"), program)
			contains(t, "the answer", e.answer(), "y = unsaved")

			e.choose("a.go", "var x", "bot: Undo last turn")
			e.expect("bot: undone")
			same(t, "buffer after the undo", e.text("a.go"), mine.Replace(program))
		})
	}
}

func TestChangesWaitForTheCommandWhereTypingMayBeUnreported(t *testing.T) {
	for _, kind := range []string{eglot, unknown} {
		t.Run(kind, func(t *testing.T) {
			e := withProgram(t, setUp{kind: kind, script: "wait file $gate\n" + doubleIt + "put b.go new\n"})
			e.choose("a.go", "double", "bot: Follow this comment")
			e.typeOver("a.go", "package a", "// typed\npackage a")
			e.openGate()
			e.expect("bot: changes held; see code actions")
			same(t, "edits sent", e.editsSent(), 0)
			same(t, "the closed file", e.onDisk("b.go"), "(no file)")
			e.command("acp.apply")
			same(t, "buffer when the command returns", e.text("a.go"), "// typed\n"+doubled)
			e.expect("bot: changed a.go, b.go (+2 -2), 1 on disk")
		})
	}
}

// The fake fails any resource operation.
func TestOtherFilesChangeOnTheDisk(t *testing.T) {
	e := withProgram(t, setUp{
		kind: helix, files: map[string]string{"closed.go": "closed\n", "old.go": "moved\n", "gone.go": "gone\n", "open.go": "open\n"},
		script: doubleIt + "replace open.go open OPEN\nreplace closed.go closed CLOSED\nput new.go new\nmv old.go moved.go\nrm gone.go\n",
	})
	e.open("open.go")
	e.command("acp.ask", "do it")
	e.expect("bot: changed a.go, closed.go and 4 more (+4 -4), 4 on disk")
	for name, want := range map[string]string{
		"a.go": program, "open.go": "open\n", "closed.go": "CLOSED\n", "new.go": "new", "moved.go": "moved\n", "old.go": "(no file)", "gone.go": "(no file)",
	} {
		same(t, name+" on the disk", e.onDisk(name), want)
	}
	same(t, "open.go in its buffer", e.text("open.go"), "OPEN\n")
	same(t, "edits sent", e.editsSent(), 2)
}

func TestUnsavedFileIsNotDeletedOrRenamed(t *testing.T) {
	for _, script := range []string{"rm a.go", "mv a.go b.go"} {
		t.Run(script, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, script: script})
			e.typeOver("a.go", "y = 5", "y = unsaved")
			e.command("acp.ask", "do it")
			e.awaitSent("window/showMessage", "changes held")
			same(t, "disk", e.onDisk("a.go"), program)
			same(t, "edits sent", e.editsSent(), 0)
		})
	}
}

func TestConflictIsHeldUntilTheUserDecides(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: atGate + doubleIt})
	e.command("acp.ask", object{"prompt": "double", "range": e.find("a.go", "x = 1")})
	e.awaitGate()
	e.typeOver("a.go", "x = 1", "x = 7")
	e.openGate()
	e.expect("bot: conflict, changes held")
	contains(t, "diagnostics", e.marks("a.go"), "4 held/3 bot: changes are held: ")
	contains(t, "actions", titles(e.actions("a.go", text.Range{})), "bot: Show changes, bot: Apply changes, bot: Apply with conflict markers, bot: Discard changes")
	e.choose("a.go", "var x", "bot: Apply changes")
	e.expect("bot: still held: ")
	e.choose("a.go", "var x", "bot: Apply with conflict markers")
	e.expect("bot: resolve the conflict markers in a.go")
	contains(t, "buffer", e.text("a.go"), "var x = 7\n=======\nvar x = 2\n")
	same(t, "diagnostics", e.marks("a.go"), "4 change/3 bot replaced this (+4 -0). It was:\nvar x = 7")
}

// The fake fails any document that is shown unasked.
func TestProposal(t *testing.T) {
	for name, with := range map[string]setUp{
		"by the file":   {config: "[editor]\nedits = 'propose'\n", init: func(p object) { p["initializationOptions"] = object{"edits": "apply"} }},
		"by the editor": {init: func(p object) { p["initializationOptions"] = object{"edits": "propose"} }},
	} {
		t.Run(name, func(t *testing.T) {
			with.kind, with.script = helix, doubleIt+"on prompt \"Explain\"\nsay Nothing.\n"
			e := withProgram(t, with)
			e.choose("a.go", "double", "bot: Follow this comment")
			e.expect("bot: changes held")
			same(t, "buffer", e.text("a.go"), program)
			contains(t, "the diff", e.shown(func() { e.command("acp.show") }), "-var x = 1\n", "+var x = 2\n")
			contains(t, "hover", e.hover("a.go", "double"), "```diff\n# Held: ", "+var x = 2\n")
			e.choose("a.go", "var y", "bot: Explain")
			e.expect("bot: answer ready")
			contains(t, "the newest result", e.shown(func() { e.command("acp.show") }), "Nothing.")
			e.command("acp.discard")
			e.expect("bot: changes discarded")
			e.command("acp.apply")
			e.expect("acp: no changes are held")
			same(t, "diagnostics", e.marks("a.go"), "")
		})
	}
}

func TestQuestions(t *testing.T) {
	const script = `ask execute "make" command="make one"
say First: $result.
ask execute "make" command="make two"
say Second: $result.`
	for _, kind := range []string{neovim, helix, eglot} {
		t.Run(kind, func(t *testing.T) {
			e := withProgram(t, setUp{kind: kind, script: script})
			e.openAs("b.go", "one\ntwo\n")
			e.choose("a.go", "var y", "bot: Refactor")
			e.expect("bot asks: Run: make one")
			same(t, "diagnostics", e.marks("a.go"), "6 question/2 bot asks: Run: make one (allow or reject with a code action)")

			e.typeOver("b.go", "two", "1\n")
			contains(t, "diagnostics where the user went", e.marks("b.go"), "3 question/2")
			same(t, "diagnostics where they were", e.marks("a.go"), "")
			first := e.actions("b.go", text.Range{})
			same(t, "first actions", titles(first[:4]), "bot: Reject: Run: make one, bot: Allow: Run: make one, bot: Allow for this session: Run: make one, bot: Stop (Refactor, a.go line 6)")
			contains(t, "hover", e.hover("b.go", "one"), "make one")
			e.pick(first, "bot: Allow")

			e.expect("bot asks: Run: make two")
			e.pick(first, "bot: Allow")
			e.expect("acp: that question is no longer open")
			e.command("acp.reject")
			e.expect("bot: changed nothing")
			contains(t, "the answer", e.answer(), "Second: reject.")
			same(t, "diagnostics at the end", e.marks("b.go"), "")
		})
	}
}

func TestQuestionsInVSCode(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "ask execute make command=make\nsay You chose $result."})
	answerPopup := func(n int, choice any) {
		e.await("a pop-up", func() bool { return len(e.popups) >= n })
		e.sync()
		e.do(func() {
			same(t, "pop-ups so far", len(e.popups), n)
			e.reply(e.popups[n-1], choice)
		})
	}
	e.command("acp.ask", "one")
	e.awaitSent("window/showMessageRequest", `"actions":[{"title":"Reject"},{"title":"Allow"},`)
	e.command("acp.ask", "@other two")
	e.awaitSent("textDocument/publishDiagnostics", "other asks")

	answerPopup(1, nil) // dismissed
	answerPopup(2, object{"title": "Allow"})
	e.expect("other: answer ready")
	contains(t, "the answer", e.answer(), "You chose allow.")
	contains(t, "automatic actions", titles(e.actionsWith("a.go", text.Range{}, object{"triggerKind": 2})), "bot: Reject: Run: make, bot: Allow")
	e.command("acp.reject")
	e.expect("bot: answer ready")
	contains(t, "the answer", e.answer(), "You chose reject.")

	e.command("acp.ask", "three")
	e.await("a third pop-up", func() bool { return len(e.popups) == 3 })
	e.command("acp.reject")
	e.awaitSent("$/cancelRequest", `"id"`)
}

func TestStop(t *testing.T) {
	for name, stop := range map[string]func(*fake){
		"command":  func(e *fake) { e.command("acp.stop") },
		"action":   func(e *fake) { e.choose("a.go", "var x", "bot: Stop") },
		"progress": func(e *fake) { e.notify("window/workDoneProgress/cancel", object{"token": "acp-1"}) },
	} {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, script: doubleIt + "plan completed:Read pending:Test\n" + atGate})
			e.choose("a.go", "double", "bot: Follow this comment")
			e.awaitGate()
			if name == "action" {
				contains(t, "progress", e.shown(func() { e.choose("a.go", "var x", "bot: Show progress") }), "Thinking", "> - [x] Read\n> - [ ] Test")
			}
			stop(e)
			e.expect("bot: stopped; changes held")
			same(t, "buffer", e.text("a.go"), program)
		})
	}
}

func TestWorkOutlivesTheEditor(t *testing.T) {
	for name, leave := range map[string]func(*fake){
		"quit":   func(e *fake) { e.check(e.call("shutdown", nil, nil)); e.notify("exit", nil) },
		"killed": func(e *fake) { e.raw.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, script: doubleIt + atGate})
			e.command("acp.ask", "double")
			e.awaitGate()
			leave(e)
			e.check(<-e.served)
			pool := e.pool
			sessions, _ := pool.List()
			same(t, "status", sessions[0].Status, turn.Cancelled)
			_, err := pool.Apply(t.Context(), sessions[0].ID, workspace.ApplyOptions{})
			e.check(err)
			contains(t, "the file", e.onDisk("a.go"), "x = 2")
		})
	}
}

func TestConversations(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say Turn $turn.\non prompt \"slowly\"\n" + atGate + "say Slow turn $turn."})
	ask := func(prompt, agent, want string) {
		t.Helper()
		e.command("acp.ask", prompt)
		e.expect(agent + ": answer ready")
		contains(t, "the answer to "+prompt, e.answer(), want)
	}
	ask("first", "bot", "Turn 1.")
	e.command("acp.ask", "slowly")
	e.awaitGate()
	ask("beside it", "bot", "Turn 1.")
	e.openGate()
	e.expect("bot: answer ready")
	contains(t, "the slow answer", e.answer(), "Slow turn 2.")
	ask("follow up", "bot", "Turn 3.")
	e.command("acp.new")
	e.expect("acp: the next action starts a new conversation")
	ask("afresh", "bot", "Turn 1.")
	e.command("acp.use", "other")
	e.expect("acp: using other")
	ask("switched", "other", "Turn 1.")
	e.command("acp.use", "nobody")
	e.expect("acp: ")
	ask("@bot back", "bot", "Turn 2.")
}

func TestFailuresAreShortAndCanBeShownWhole(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "stderr the disk is on fire\nexit 3", config: "[sandbox]\nhidden = ['secret.txt']\n"})
	e.command("acp.ask", "go")
	e.expect("bot failed: ")
	contains(t, "the answer", e.answer(), "the disk is on fire")
	e.command("acp.ask", object{"prompt": "go", "agent": "nobody"})
	e.expect("nobody failed: ")
	e.openAs("secret.txt", "password")
	e.choose("secret.txt", "password", "bot: Explain")
	e.expect("bot failed: ")
	contains(t, "the answer", e.answer(), "hidden")
}

func TestFocusWinsThoughItsFileMovedOn(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: doubleIt})
	e.write("a.go", "rewritten by another tool\n")
	e.choose("a.go", "double", "bot: Follow this comment")
	e.expect("bot: changed a.go")
	same(t, "buffer", e.text("a.go"), doubled)
	same(t, "disk", e.onDisk("a.go"), "rewritten by another tool\n")
}

func TestDirectView(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, config: "view = 'direct'\npermissions = 'approve-all'\n", script: "read a.go\nwrite a.go \"$result// more\\n\""})
	e.typeOver("a.go", "y = 5", "y = unsaved")
	e.choose("a.go", "double", "bot: Follow this comment")
	e.expect("bot: changed a.go")
	same(t, "buffer", e.text("a.go"), strings.NewReplacer("y = 5", "y = unsaved", "// AI: double it\n", "").Replace(program)+"// more\n")
	same(t, "disk", e.onDisk("a.go"), program)
}

func TestDirectViewTellsSavesFromTheAgentsOwnWrites(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, config: "view = 'direct'\npermissions = 'approve-all'\n", script: "put started yes\nwait file $gate\nsay Done."})
	e.command("acp.ask", "go")
	for _, err := os.Stat(e.path("started")); err != nil; _, err = os.Stat(e.path("started")) {
		e.sync()
	}
	e.typeOver("a.go", "y = 5", "y = saved")
	e.save("a.go")
	e.typeOver("a.go", "y = saved", "y = unsaved")
	e.sync()
	saved, unsaved := e.onDisk("a.go"), e.text("a.go")
	e.write("a.go", "// by the agent\n"+saved)
	e.openGate()
	e.expect("bot: changed")
	same(t, "buffer", e.text("a.go"), "// by the agent\n"+unsaved)
	e.command("acp.undo")
	e.expect("bot: ")
	same(t, "buffer after undo", e.text("a.go"), unsaved)
	same(t, "disk after undo", e.onDisk("a.go"), saved)
}

func TestTwoTurnsAreToldApart(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "wait file $gate\nsay Done."})
	e.choose("a.go", "var x", "bot: Explain")
	e.choose("a.go", "var y", "bot: Explain")
	e.choose("a.go", "var z", "bot: Stop (Explain, a.go line 4)")
	e.expect("bot: stopped")
	e.openGate()
	e.expect("bot: answer ready")
	same(t, "hover on the first", e.hover("a.go", "var x"), "")
	contains(t, "hover on the second", e.hover("a.go", "var y"), "Done.")
}

func TestOldTurnsAreForgottenUnlessTheyHoldChanges(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: doubleIt, config: "[editor]\nedits = 'propose'\n"})
	e.command("acp.ask", "double")
	e.expect("bot: changes held")
	for range 2 * conversation.MaxRemembered {
		e.command("acp.ask", object{"prompt": "go", "agent": "nobody"})
		e.expect("nobody failed")
	}
	turns := e.server.conversations.Snapshot().Turns
	same(t, "turns kept", len(turns), conversation.MaxRemembered)
	same(t, "the oldest", turns[0].Title, "double")
}

func TestPagesGoWithTheServer(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: doubleIt})
	e.command("acp.ask", "go")
	e.expect("bot: changed a.go")
	page := uri.URI(e.openPage("changes"))
	e.raw.Close()
	e.check(<-e.served)
	if _, err := os.Stat(page.FsPath()); err == nil {
		t.Error("the page outlives the server")
	}
}
