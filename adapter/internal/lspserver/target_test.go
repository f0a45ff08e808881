package lspserver

import (
	"encoding/json"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

const (
	proposals = "[editor]\nedits = 'propose'\n"
	second    = "../second/a.go"
)

// withTwoProjects starts an editor that has an a.go open in each of two projects.
func withTwoProjects(t *testing.T, with setUp) *fake {
	t.Helper()
	with.files = map[string]string{second: program, "../second/.git/HEAD": "ref: refs/heads/main\n"}
	e := withProgram(t, with)
	e.open(second)
	return e
}

func (e *fake) in(name string) object { return object{"uri": e.uri(name)} }

// openPage asks for a page and opens it, as an editor would. It returns its URI.
func (e *fake) openPage(what string) string {
	e.t.Helper()
	content := e.shown(func() { e.command("acp.show", what) })
	var p struct{ URI string }
	shown := e.received("window/showDocument")
	e.check(json.Unmarshal(shown[len(shown)-1], &p))
	e.openAs(p.URI, content)
	return p.URI
}

func TestCommandsStayInTheirProject(t *testing.T) {
	e := withTwoProjects(t, setUp{kind: neovim, script: "say Turn $turn.\non prompt twice\n" + doubleIt + "on prompt slowly\n" + atGate})
	e.command("acp.ask", e.in("a.go"), "twice")
	e.expect("bot: changed a.go")
	for command, refusal := range map[string]string{"acp.undo": "there is nothing to undo", "acp.show": "there is nothing to show"} {
		e.command(command, e.in(second))
		e.expect("acp: " + refusal)
	}
	if offered := titles(e.actions(second, text.Range{})); strings.Contains(offered, "Undo") {
		t.Errorf("the other project is offered: %s", offered)
	}
	for _, command := range []string{"acp.undo", "acp.new", "acp.ask"} {
		e.command(command)
		e.expect("acp: which project?")
	}

	e.command("acp.ask", e.in(second), "hello")
	e.expect("bot: answer ready")
	e.command("acp.new", e.in(second))
	e.expect("acp: the next action starts")
	for name, want := range map[string]string{"a.go": "Turn 2.", second: "Turn 1."} {
		e.command("acp.ask", e.in(name), "again")
		e.expect("bot: answer ready")
		contains(t, "the answer in "+name, e.shown(func() { e.command("acp.show", e.in(name)) }), want)
	}

	e.command("acp.ask", e.in(second), "slowly")
	e.awaitGate()
	e.command("acp.stop", e.in("a.go"))
	e.expect("acp: no turn is running here")
	contains(t, "actions", titles(e.actions("a.go", text.Range{})), "bot: Stop (slowly, a.go line 1, in second)")
	e.command("acp.undo", e.in("a.go"))
	e.expect("bot: undone: a.go (twice)")
}

func TestHeldChangesAreNotGuessedAt(t *testing.T) {
	e := withTwoProjects(t, setUp{kind: neovim, script: doubleIt, config: proposals})
	e.command("acp.ask", e.in("a.go"), "double")
	e.expect("bot: changes held")
	e.command("acp.ask", e.in("a.go"), "@other double")
	e.expect("other: changes held")
	for _, command := range []string{"acp.apply", "acp.discard"} {
		e.command(command, e.in(second))
		e.expect("acp: no changes are held")
		e.command(command, e.in("a.go"))
		e.expect("acp: 2 turns hold changes")
	}
	e.command("acp.discard", e.in(e.openPage("changes")))
	e.expect("other: changes discarded")
}

func TestTwoQuestionsAreNotGuessedAt(t *testing.T) {
	e := withTwoProjects(t, setUp{kind: neovim, script: "ask execute make command=make\nsay Done."})
	for _, name := range []string{"a.go", second} {
		e.command("acp.ask", e.in(name), "go")
		e.expect("bot asks")
	}
	e.command("acp.allow")
	e.expect("acp: 2 questions wait")
	e.command("acp.allow", e.in(second))
	e.expect("bot: answer ready")
	contains(t, "actions", titles(e.actions("a.go", text.Range{})), "this session: Run: make, bot: Stop, ")
}

func TestUndoNamesTheTurnThatEdited(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, init: withStatus, script: "say Yes.\non prompt \"make it\"\n" + doubleIt + "on prompt more\nput b.go new\n"})
	e.command("acp.ask", "make it two")
	e.expect("bot: changed a.go")
	e.command("acp.ask", "is it?")
	e.expect("bot: answer ready")
	e.awaitSent(methodStatus, `or Show answer)","undo":{"turn":1,"title":"make it two: a.go"}`)
	stale := e.actions("a.go", text.Range{})
	e.command("acp.ask", "more")
	e.expect("bot: created b.go")
	e.pick(stale, "bot: Undo last turn (make it two: a.go)")
	e.expect("acp: that is no longer the last turn")
	e.command("acp.undo")
	e.expect("bot: undone: b.go (more)")
}

func TestPlaceIsPassedOrLeftOut(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "say $prompt", files: map[string]string{"sub/a.go": "one\ntwo\nthree\n"}})
	e.typeOver("a.go", "y = 5", "y = 6")
	e.open("sub/a.go")
	e.command("acp.ask", "what is this?")
	e.expect("bot: answer ready")
	contains(t, "the prompt", e.answer(), "\nwhat is this?\n\n> **Done**")
	e.command("acp.action", "refactor")
	e.expect("acp: which file?")
	e.command("acp.ask", object{"file": "a.go", "cwd": e.path("sub"), "line": 2, "lastLine": 3}, "and this?")
	e.expect("bot: answer ready")
	contains(t, "the prompt", e.answer(), "selected lines 2 to 3 of sub/a.go")
}

func TestFollowUpGoesToTheAnswerThatWasShown(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say Turn $turn: $prompt"})
	e.command("acp.ask", object{"range": e.find("a.go", "var y")}, "@other first")
	e.expect("other: answer ready")
	page := e.openPage("answer")
	e.command("acp.ask", object{"range": e.find("a.go", "var z")}, "second")
	e.expect("bot: answer ready")
	e.command("acp.ask", e.in(page), "why?")
	e.expect("other: answer ready")
	fakeChat{e, page}.sees("## other\n\nTurn 2: why?")
}

func TestApplyDoesNoMoreThanThePageShows(t *testing.T) {
	followUps := map[string]func(e *fake){
		"here": func(e *fake) {
			e.command("acp.ask", "delete")
			e.expect("bot: changes held")
		},
		"in another process": func(e *fake) {
			sessions, _ := e.pool.List()
			turn, err := e.pool.Start(session.Request{Session: sessions[0].ID, Prompt: "delete", Edits: session.EditsPropose})
			e.check(err)
			<-turn.Done()
		},
	}
	for name, followUp := range followUps {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: neovim, config: proposals, script: doubleIt + "on prompt delete\nrm c.go\n", files: map[string]string{"c.go": "c\n"}})
			e.command("acp.ask", "double")
			e.expect("bot: changes held")
			page := e.openPage("changes")
			e.do(func() { e.readOnly = true }) // so the page cannot be kept current
			followUp(e)
			for _, try := range []func(){
				func() { e.pick(e.actions(page, text.Range{}), "bot: Apply changes") },
				func() { e.pick(e.actions(page, text.Range{}), "bot: Discard changes") },
				func() { e.command("acp.keep", e.in(page)) },
				func() { e.command("acp.apply") },
				func() { e.command("acp.keep") },
			} {
				try()
				e.expect("acp: the diff is out of date")
			}
			fresh := e.openPage("changes")
			e.command("acp.apply", e.in(page))
			e.expect("acp: the diff is out of date")
			same(t, "c.go", e.onDisk("c.go"), "c\n")
			e.do(func() { e.readOnly = false })
			e.command("acp.apply", e.in(fresh))
			e.expect("bot: changed a.go, c.go")
		})
	}
}

func TestEditedDiffIsNotApplied(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, config: proposals, script: doubleIt})
	e.command("acp.ask", "double")
	e.expect("bot: changes held")
	page := e.openPage("changes")
	e.typeOver(page, "+var x = 2", "+var x = 3")
	e.command("acp.apply", e.in(page))
	e.expect("acp: edits to the diff cannot be applied")

	e.write("../"+strings.TrimPrefix(paths.OfURI(page), e.path("..")), e.text(page))
	e.close(page)
	e.command("acp.apply")
	e.expect("acp: edits to the diff cannot be applied")
	same(t, "buffer", e.text("a.go"), program)

	e.openPage("changes")
	e.command("acp.apply")
	e.expect("bot: changed a.go")
}

func TestMistypedNames(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "say Done.", files: map[string]string{"Makefile": ""}})
	for _, prompt := range []string{"@ohter go", "@nobody go", "go, @Other", "ask @othe, please"} {
		e.command("acp.ask", prompt)
		e.expect("acp: unknown agent")
	}
	e.typeOver("a.go", "AI: double", "AI: @ohter double")
	e.choose("a.go", "double", "bot: Follow this comment")
	e.expect(`acp: unknown agent "ohter"; did you mean "other"?`)
	e.command("acp.stop", "abc123")
	e.expect(`acp: this editor has no session "abc123"`)
	err := e.call("workspace/executeCommand", object{"command": "acp.discard", "arguments": []any{object{"sesion": "abc123"}}}, nil)
	if refusal, ok := err.(*jsonrpc2.Error); !ok || !strings.Contains(refusal.Message, `unknown field "sesion"`) { //nolint:errorlint // it is not wrapped
		t.Errorf("a mistyped argument gives %v", err)
	}
	for _, prompt := range []string{"add a @param tag", "@Makefile is slow"} {
		e.command("acp.ask", prompt)
		e.expect("bot: answer ready")
	}
}

func TestHeldChangesOutliveTheServer(t *testing.T) {
	with := setUp{kind: vscode, config: proposals, script: doubleIt}
	before := withTwoProjects(t, with)
	for _, name := range []string{"a.go", second} {
		before.command("acp.ask", before.in(name), "double")
		before.expect("bot: changes held")
	}
	page := before.openPage("changes")
	before.raw.Close()
	before.check(<-before.served)
	before.pool.Close()

	with.after, with.init = before, withStatus
	e := newFake(t, with)
	e.open("a.go")
	e.expect("bot: changes held from earlier")
	e.awaitSent(methodStatus, `"held":1`)
	contains(t, "diagnostics", e.marks("a.go"), "1 held/3 bot: changes are held")
	offered := e.actions("a.go", text.Range{})
	same(t, "actions", titles(offered[:4]), "bot: Show changes (double), bot: Apply changes (double), bot: Discard changes (double), bot: Explain")
	e.openAs(page, "a page of the last server")
	e.command("acp.apply", e.in(page))
	e.expect("acp: the diff is out of date")
	contains(t, "the diff", e.shown(func() { e.pick(offered, "bot: Show changes") }), "+var x = 2\n")
	e.pick(offered, "bot: Apply changes")
	e.expect("bot: changed a.go")
	contains(t, "buffer", e.text("a.go"), "x = 2")

	e.open(second)
	e.expect("bot: changes held from earlier")
	e.command("acp.discard", e.in(second))
	e.expect("bot: changes discarded")
}
