package lspserver

import (
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestQuestionWithOptions(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, config: "permissions = 'approve-all'", script: `ask other "What of the table?" choices=Drop,Keep
say First: $result.
choose "When?" Today Tomorrow
say Second: $result`})
	e.command("acp.ask", "go")
	e.expect("bot asks: ")
	offered := e.actions("a.go", text.Range{})
	same(t, "actions", titles(offered[1:5]), "bot: Show question, bot: Answer: Drop, bot: Answer: Keep, bot: Stop")
	e.command("acp.allow")
	e.expect("acp: choose one of the answers")
	e.command("acp.allow", "kepe")
	e.expect("acp: request r1 needs one of its options")
	page := e.openPage("question")
	contains(t, "the page", e.text(page), "What of the table?", "> - `Drop`\n> - `Keep`")
	e.pick(offered, "bot: Answer: Keep")

	e.expect("bot asks: When?")
	e.pick(offered, "bot: Answer: Drop")
	e.expect("acp: that question is no longer open")
	e.command("acp.allow", object{"option": "tomorrow"})
	e.expect("bot: answer ready")
	fakeChat{e, page}.sees("Second: ", "Tomorrow")
	sessions, _ := e.pool.List()
	transcript, _, err := e.pool.Transcript(sessions[0].ID, 0, 1<<20)
	e.check(err)
	contains(t, "the transcript", transcript, "First: keep.")
}

func TestAllowForThisSession(t *testing.T) {
	for name, allow := range map[string]func(*fake){
		"command": func(e *fake) { e.command("acp.allow", object{"session": true}) },
		"action":  func(e *fake) { e.choose("a.go", "var x", "bot: Allow for this session: Run: make") },
	} {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, script: strings.Repeat("ask execute make command=make\n", 3) + "ask execute make command=rm\nsay Done."})
			e.command("acp.ask", "go")
			e.expect("bot asks: Run: make")
			allow(e)
			e.expect("bot asks: Run: rm")
			sessions, _ := e.pool.List()
			e.command("acp.allow", sessions[0].ID)
			e.expect("bot: answer ready")
		})
	}
}

func TestWholeCommandCanBeRead(t *testing.T) {
	short := "echo " + strings.Repeat("a", 200) + "\nrm -rf \u202etail"
	long := strings.Repeat("echo padding\n", 2000) + "rm -rf tail"
	e := withProgram(t, setUp{kind: vscode, script: fmt.Sprintf("ask execute x command=%q\nask execute x command=%q\nsay You chose $result.", short, long)})
	e.command("acp.ask", "go")
	e.awaitSent("window/showMessageRequest", `[{"title":"Reject"},{"title":"Show Question"},{"title":"Allow"},{"title":"Allow for This Session"}]`)
	contains(t, "the diagnostic", e.marks("a.go"), "aaa\nrm -rf \\u202etail")
	e.command("acp.reject")

	e.await("the second pop-up", func() bool { return len(e.popups) == 2 })
	contains(t, "the diagnostic", e.marks("a.go"), "(This is cut. See Show question.)")
	contains(t, "the page", e.shown(func() { e.do(func() { e.reply(e.popups[1], object{"title": "Show Question"}) }) }), strings.ReplaceAll(long, "\n", "\n>     "))
	e.await("the pop-up again", func() bool { return len(e.popups) == 3 })
	e.do(func() { e.reply(e.popups[2], object{"title": "Allow"}) })
	e.expect("bot: answer ready")
	contains(t, "the answer", e.answer(), "You chose allow.")
}

func TestPlanIsInItsQuestionAndKept(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "ask switch_mode \"Approve Plan\" input=`{\"plan\":\"1. Read\\n2. Write\"}`\nsay Done."})
	e.command("acp.ask", "go")
	e.expect("bot asks: ")
	contains(t, "the diagnostic", e.marks("a.go"), "1. Read\n2. Write")
	contains(t, "hover", e.hover("a.go", "package"), "1. Read\n2. Write")
	e.command("acp.reject")
	e.expect("bot: answer ready")
	contains(t, "the answer", e.answer(), ">     1. Read\n>     2. Write")
}

func TestPromptDuringATurn(t *testing.T) {
	t.Run("steers", func(t *testing.T) {
		e := withProgram(t, setUp{kind: neovim, script: "also steer\ntool read Thinking\nwait steer\nsay Heard: $result"})
		e.command("acp.ask", "go")
		e.awaitGate()
		e.command("acp.ask", object{"whenBusy": "steer"}, "faster")
		e.awaitSent("window/showMessage", "bot: added to the running turn")
		e.awaitSent("window/showMessage", "bot: answer ready")
		contains(t, "the answer", e.answer(), "Heard: faster")
	})
	t.Run("queues where it cannot", func(t *testing.T) {
		e := withProgram(t, setUp{kind: neovim, script: "say Turn $turn.\non prompt 1\n" + atGate + doubleIt})
		e.command("acp.ask", "go")
		e.awaitGate()
		e.command("acp.ask", object{"whenBusy": "later"}, "next")
		e.expect(`acp: whenBusy cannot be "later"`)
		for _, how := range []string{"steer", "queue"} {
			e.command("acp.ask", object{"whenBusy": how}, "next")
			e.expect("bot: queued behind the running turn")
		}
		e.openGate()
		for _, summary := range []string{"bot: changed a.go", "bot: answer ready", "bot: answer ready"} {
			e.expect(summary)
		}
		contains(t, "the answer", e.answer(), "Turn 3.")
		e.command("acp.undo")
		e.expect("bot: undone: a.go (go)")
	})
	t.Run("is dropped by a stop", func(t *testing.T) {
		e := withProgram(t, setUp{kind: neovim, script: doubleIt + atGate})
		e.command("acp.ask", "go")
		e.awaitGate()
		e.command("acp.ask", object{"whenBusy": "queue"}, "next")
		e.expect("bot: queued")
		e.command("acp.stop")
		e.expect("bot: stopped; changes held")
		e.expect("bot: the queued prompt was not sent")
		e.command("acp.apply")
		e.expect("bot: changed a.go")
	})
}

func TestWordsAndQuestionsBetweenTurns(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: `say Started.
stop end_turn
wait file $gate
ask execute make command=make
say The build says $result.
put late.txt late`})
	e.command("acp.ask", "go")
	e.expect("bot: answer ready")
	e.openGate()
	e.awaitSent("window/showMessage", "bot asks: Run: make")
	contains(t, "diagnostics", e.marks("a.go"), "question/2 bot asks: Run: make")
	e.choose("a.go", "var x", "bot: Allow: ")
	e.awaitSent("window/showMessage", "bot: went on after its turn")
	contains(t, "the answer", e.answer(), "Started.", "## bot (after its turn)", "The build says allow.")
	same(t, "diagnostics", e.marks("a.go"), "")

	sessions, _ := e.pool.List()
	e.check(e.pool.End(t.Context(), sessions[0].ID))
	e.awaitSent("window/showMessage", "bot: later changes held")
	e.command("acp.apply")
	e.awaitSent("window/showMessage", "bot: created late.txt")
}
