package lspserver

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

const onSelection = "bot: Explain, bot: Refactor, bot: Write tests, bot: Document, bot: Review"

func TestWhatIsOffered(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "exit 1"})
	e.openAs("b.py", "# AI? why, @other\nx = 1  # tell @nobody AI!\n")
	problem := []any{object{"message": "unused", "source": "vet", "range": e.find("a.go", "y")}}
	automatic := func(name string, at text.Range, diagnostics ...any) string {
		return titles(e.actionsWith(name, at, object{"triggerKind": 2, "diagnostics": diagnostics}))
	}
	cursor := e.cursorAt("a.go", "var y")
	same(t, "at a cursor", automatic("a.go", cursor), "")
	same(t, "on a comment", automatic("a.go", e.cursorAt("a.go", "double")), "bot: Follow this comment")
	same(t, "on a question", automatic("b.py", e.cursorAt("b.py", "why")), "other: Answer this comment")
	same(t, "on a mention of no agent", automatic("b.py", e.cursorAt("b.py", "x = 1")), "bot: Follow this comment")
	same(t, "on a diagnostic", automatic("a.go", cursor, problem...), "bot: Fix this problem")
	same(t, "on our own notice", automatic("a.go", cursor, object{"message": "held", "source": "acp"}), "")
	same(t, "on a selection", automatic("a.go", e.find("a.go", "var y")), onSelection+", bot: Ask about this")
	same(t, "by hand", titles(e.actions("a.go", cursor)), onSelection+", bot: Open the conversation")
	same(t, "in an unopened file", automatic("c.go", cursor), "")

	only := func(kind string) string {
		return titles(e.actionsWith("a.go", e.find("a.go", program), object{"triggerKind": 2, "only": []string{kind}, "diagnostics": problem}))
	}
	same(t, "on save", only("source")+only("source.fixAll")+only("source.organizeImports"), "")
	same(t, "quick fixes", only("quickfix"), "bot: Follow this comment, bot: Fix this problem")
	same(t, "refactorings", only("refactor"), onSelection+", bot: Ask about this")

	e.typeOver("a.go", "double it", "double it AI!")
	e.save("a.go")
	sessions, _ := e.pool.List()
	same(t, "sessions after listing, typing and saving", len(sessions), 0)
}

func TestPrompts(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "say $prompt"})
	prompt := func(message string) string {
		t.Helper()
		e.expect(message)
		return e.answer()
	}
	e.pick(e.actions("a.go", e.find("a.go", "var y = 5\n\nvar z = 9\n")), "bot: Explain")
	contains(t, "on a selection", prompt("bot: answer ready"), "selected lines 6 to 8 of a.go", "```go\n6\tvar y = 5\n7\t\n8\tvar z = 9\n```", "Do not change any file")
	e.pick(e.actions("a.go", e.find("a.go", "y = 5")), "bot: Document")
	contains(t, "on part of a line", prompt("bot: changed nothing"), "only this is selected:\n```\ny = 5\n```")
	e.choose("a.go", "var y", "bot: Write tests")
	contains(t, "at Helix's cursor", prompt("bot: changed nothing"), "cursor is on line 6 of a.go", "1\tpackage a\n")
	problem := object{"message": "y is unused", "source": "vet", "severity": nil, "code": 1 << 40, "range": e.find("a.go", "y")}
	e.pick(e.actionsWith("a.go", e.cursorAt("a.go", "y"), object{"diagnostics": []any{problem}}), "bot: Fix this problem")
	contains(t, "on a diagnostic", prompt("bot: changed nothing"), "- line 6 (vet): y is unused")
	e.command("acp.ask", "wait", 5, "seconds")
	contains(t, "of several words", prompt("bot: answer ready"), "\nwait 5 seconds\n")
	e.command("acp.ask", "/compact now")
	contains(t, "a slash command", prompt("bot: answer ready"), "\n/compact now\n\n> **Done**")
}

func TestQuestionsAndReviewsChangeNothing(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: doubleIt + "put b.go new\nsay Because."})
	e.typeOver("a.go", "AI: double it", "AI? why one")
	asked := e.text("a.go")
	for _, step := range [][2]string{{"Answer this comment", "answer ready"}, {"Explain", "answer ready"}, {"Review", "no findings"}} {
		e.choose("a.go", "why", "bot: "+step[0])
		e.expect("bot: " + step[1])
	}
	same(t, "buffer", e.text("a.go"), asked)
	same(t, "the other file", e.onDisk("b.go"), "(no file)")
	same(t, "diagnostics", e.marks("a.go"), "")
}

func TestCommentStaysIfNothingWasDone(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say Which one do you mean?"})
	e.choose("a.go", "double", "bot: Follow this comment")
	e.expect("bot: changed nothing")
	same(t, "buffer", e.text("a.go"), program)
}

func TestAnswerIsOnHoverAndFollowsTheText(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "say It is **five**."})
	e.pick(e.actions("a.go", e.find("a.go", "var y = 5")), "bot: Explain")
	e.expect("bot: answer ready")
	e.typeOver("a.go", "package a", "// one\n// two\npackage a")
	contains(t, "hover", e.hover("a.go", "y = 5"), "It is **five**.")
	same(t, "hover on the line where it was", e.hover("a.go", "x = 1"), "")
	contains(t, "the page", e.shown(func() { e.choose("a.go", "x = 1", "bot: Show answer") }), "## bot\n\nIt is **five**.")
}

func TestReview(t *testing.T) {
	const script = `on prompt "Review"
` + atGate + `say "a.go:4: error: x is odd\na.go:6: y is unused\na.go:8: info: z is big\nb.go:1: error: elsewhere"
on prompt "line 5 (acp): x is odd"
` + doubleIt
	e := withProgram(t, setUp{kind: neovim, script: script})
	e.command("acp.action", "review")
	e.awaitGate()
	e.typeOver("a.go", "package a", "// typed during the review\npackage a")
	e.openGate()
	e.expect("bot: 3 findings")
	same(t, "findings", e.marks("a.go"), "5 review/1 x is odd\n7 review/2 y is unused\n9 review/3 z is big")
	e.typeOver("a.go", "var y = 5\n", "")
	same(t, "findings after a deletion", e.marks("a.go"), "5 review/1 x is odd\n8 review/3 z is big")
	e.choose("a.go", "var x", "bot: Fix this problem")
	e.expect("bot: changed a.go")
	e.command("acp.keep")
	same(t, "findings after a fix", e.marks("a.go"), "8 review/3 z is big")
	e.command("acp.new")
	same(t, "findings in a new conversation", e.marks("a.go"), "")
}

func TestOwnActions(t *testing.T) {
	e := withProgram(t, setUp{
		kind: neovim, script: "say $prompt\non prompt \"Double\"\n" + doubleIt,
		config: "[actions.simplify]\ntitle = 'Simplify'\nprompt = 'Keep it simple.'\nresult = 'answer'\nagent = 'other'\n" +
			"[actions.document]\ntitle = 'Write docs'\nprompt = 'In Latin.'\n",
		files: map[string]string{".acp-bridge.toml": "[actions.explain]\ntitle = 'Explain'\nprompt = 'Double it.'\nresult = 'edit'\n"},
	})
	same(t, "actions", titles(e.actions("a.go", text.Range{})),
		"bot: Explain, bot: Refactor, bot: Write tests, bot: Write docs, bot: Review, other: Simplify, bot: Explain (project), bot: Open the conversation")
	e.command("acp.action", "simplify")
	e.expect("other: answer ready")
	contains(t, "the prompt", e.answer(), "Keep it simple.")
	e.choose("a.go", "var x", "bot: Explain (project)")
	e.expect("bot: changes held")
	same(t, "buffer", e.text("a.go"), program)
}

func TestInitializationOptions(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "option model slow fast\nsay Model $model.", init: func(p object) {
		p["initializationOptions"] = object{"agent": "other", "model": "fast", "permissions": "approve-all"}
	}})
	e.expect("acp: option permissions ignored")
	e.command("acp.ask", "which?")
	e.expect("other: answer ready")
	contains(t, "the answer", e.answer(), "Model fast.")
	e.command("acp.ask", "@bot which?")
	e.expect("bot: answer ready")
	contains(t, "another agent's answer", e.answer(), "Model slow.")
}

func TestCommandsWithNothingToActOn(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "exit 1"})
	for _, step := range [][3]string{
		{"acp.stop", "", "no turn is running"}, {"acp.allow", "", "no question is waiting"}, {"acp.reject", "", "no question is waiting"},
		{"acp.apply", "", "no changes are held"}, {"acp.discard", "", "no changes are held"}, {"acp.undo", "", "there is nothing to undo"},
		{"acp.show", "", "there is nothing to show yet"}, {"acp.show", "changes", "there are no changes to show"}, {"acp.show", "x", `cannot show "x"`},
		{"acp.ask", " ", "say what to do"}, {"acp.use", "", "using bot"},
		{"acp.action", "", "there is no AI: comment here"}, {"acp.action", "fix", "there is no problem here"}, {"acp.action", "x", `no action "x"; try explain`},
	} {
		e.command(step[0], step[1])
		e.expect("acp: " + step[2])
	}
}

func TestFileOutsideTheWorkspace(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say Done.", files: map[string]string{"../home/my shots/a.txt": "a", "../home/b.txt": "b", "../c.txt": "c", "../d.txt": "d"}})
	e.command("acp.ask", "see @~/absent.png")
	e.expect("acp: there is no file ~/absent.png")
	e.command("acp.ask", object{"files": []string{e.path("../c.txt")}}, `import @/parts/Button as in @"~/my shots/a.txt" and @~/b.txt.`)
	e.expect("bot: answer ready")
	e.typeOver("a.go", "double it", "send @../d.txt")
	e.choose("a.go", "send", "bot: Follow this comment")
	e.expect("bot: changed nothing")
	var attached []string
	e.do(func() { attached = e.attached })
	same(t, "the files attached", strings.Join(attached, " "), "a.go a.txt b.txt c.txt a.go")
}

func TestEditorWithoutLiteralsGetsCommands(t *testing.T) {
	e := withProgram(t, setUp{kind: unknown, script: "exit 1"})
	var commands []struct {
		Title, Command string
		Kind           *string
	}
	e.check(e.call("textDocument/codeAction", object{"textDocument": e.in("a.go")}, &commands))
	if first := commands[0]; first.Title != "bot: Explain" || first.Command != "acp.action" || first.Kind != nil {
		t.Errorf("the first is %+v", first)
	}
}
