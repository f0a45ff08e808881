package lspserver

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// A fakeChat is the conversation document, as a user has it open.
type fakeChat struct {
	*fake
	doc string // its URI
}

// chat runs a command that shows the conversation, and opens that.
func (e *fake) chat(command string, args ...any) fakeChat {
	e.t.Helper()
	content := e.shown(func() { e.command(command, args...) })
	var p struct{ URI string }
	shown := e.received("window/showDocument")
	e.check(json.Unmarshal(shown[len(shown)-1], &p))
	var isOpen bool
	if e.do(func() { isOpen = e.documents[p.URI] != nil }); !isOpen {
		e.openAs(p.URI, content)
	}
	return fakeChat{e, p.URI}
}

// write types at the end of the document.
func (c fakeChat) write(words string) {
	c.do(func() {
		d := c.documents[c.doc]
		c.splice(d, len(d.text)-1, len(d.text)-1, words)
		c.flush()
	})
}

func (c fakeChat) send(prompt string) {
	c.t.Helper()
	c.write(prompt)
	c.command("acp.send", object{"uri": c.doc})
}

// sees waits until the document has the parts in this order. The last may end with $, for the end of the text.
func (c fakeChat) sees(parts ...string) string {
	c.t.Helper()
	var now string
	defer func() {
		if c.t.Failed() {
			c.t.Logf("the document:\n%s", now)
		}
	}()
	c.await("the document to have "+strings.Join(parts, " | "), func() bool {
		now = c.documents[c.doc].text
		rest := now + "$"
		return !slices.ContainsFunc(parts, func(part string) bool {
			var found bool
			_, rest, found = strings.Cut(rest, part)
			return !found
		})
	})
	return now
}

const noDraft = "\n## You\n\n$"

func (c fakeChat) at() object {
	now := c.text(c.doc)
	return object{"textDocument": object{"uri": c.doc}, "position": c.position(now, len(now)-1)}
}

func (c fakeChat) completions() string {
	c.t.Helper()
	var list struct{ Items []struct{ Label string } }
	c.check(c.call("textDocument/completion", c.at(), &list))
	var labels []string
	for _, item := range list.Items {
		labels = append(labels, item.Label)
	}
	return strings.Join(labels, " ")
}

// press runs the button with a title, and returns the line that it stands on.
func (c fakeChat) press(title string) string {
	c.t.Helper()
	var lenses []struct {
		Range   text.Range
		Command object
	}
	c.check(c.call("textDocument/codeLens", c.at(), &lenses))
	for _, lens := range lenses {
		if lens.Command["title"] == title {
			line := strings.Split(c.text(c.doc), "\n")[lens.Range.Start.Line]
			c.execute(lens.Command)
			return line
		}
	}
	c.t.Fatalf("%q is not among the buttons: %v", title, lenses)
	return ""
}

func TestTheDocumentHoldsTheWholeConversation(t *testing.T) {
	for _, kind := range liveEditors() {
		t.Run(kind, func(t *testing.T) {
			e := withProgram(t, setUp{kind: kind, script: "say Turn $turn.\n" +
				"tool execute \"go test\"\noutput PASS\ndone\nplan completed:Look pending:Mend\nusage 12 3\n" + `on prompt "double"` + "\n" + doubleIt})
			c := e.chat("acp.chat")
			c.send("first line\nsecond line")
			c.sees("## You (turn 1)\n\nfirst line\nsecond line\n\n## bot\n\nTurn 1.", "**Run** `go test`", "PASS", "- [x] Look", "12 tokens in, 3 out", noDraft)
			e.choose("a.go", "double", "bot: Follow this comment")
			c.sees("Turn 1.", "## You (turn 2)\n\ndouble it", "**Changes** in turn 2", "`a.go` modified (+1 -2)", noDraft)
			same(t, "the document that is shown again", e.chat("acp.chat").doc, c.doc)
		})
	}
}

func TestTypingInTheDocumentWhileItStreams(t *testing.T) {
	for _, kind := range liveEditors() {
		t.Run(kind, func(t *testing.T) {
			e := withProgram(t, setUp{kind: kind, init: guardsCompletion, script: "say Begun.\nwait file $gate\nchunks 200 \"word\\n\"\nsay Ended."})
			c := e.chat("acp.chat")
			c.send("go")
			c.sees("Begun.", noDraft)
			e.typeOver(c.doc, "## You (turn 1)", "A note of mine.\n\n## You (turn 1)")
			e.typeOver(c.doc, "# work\n", "")
			e.do(func() { e.beforeEdit = func() { e.typeLocked(c.doc, "A note", "A racing note") } })
			e.openGate()
			for range 40 {
				c.write("x")
			}
			got := c.sees("A racing note of mine.", "Ended.", "**Done**", "\n## You\n"+strings.Repeat("x", 40)+"\n$")
			same(t, "words", strings.Count(got, "word\n"), 200)
			same(t, "the deleted title is back", strings.Contains(got, "# work"), false)
		})
	}
}

func guardsCompletion(params object) {
	params["capabilities"].(object)["experimental"] = object{"acpGuardsCompletion": true}
}

func TestADeletedHeadingSendsNothing(t *testing.T) {
	c := withProgram(t, setUp{kind: helix, script: "say Turn $turn."}).chat("acp.chat")
	c.send("one")
	c.sees("Turn 1.", "**Done**", noDraft)
	c.expect("bot: done")
	c.typeOver(c.doc, "\n## You\n", "\n")
	c.command("acp.send")
	c.expect("acp: there is nothing to send")
	c.sees("Turn 1.", noDraft)
	c.typeOver(c.doc, c.text(c.doc), "\n")
	c.command("acp.send")
	c.sees("## You\n\n$")
	c.send("two")
	c.sees("## You (turn 2)\n\ntwo", "Turn 2.")
}

func TestTheDocumentSurvivesARestartWithItsDraft(t *testing.T) {
	const script = "say Heard $prompt in process $run."
	e := withProgram(t, setUp{kind: vscode, script: script})
	c := e.chat("acp.chat")
	c.send("one")
	c.sees("Heard one", "**Done**", noDraft)
	c.write("half a thought")
	e.close(c.doc)
	e.chat("acp.chat").sees("Heard one", "\n## You\nhalf a thought\n$")
	c.write(", and more")
	e.quit()

	e = newFake(t, setUp{kind: vscode, script: script, after: e})
	c = e.chat("acp.chat")
	c.sees("Heard one", "\n## You\nhalf a thought, and more\n$")
	c.send("")
	same(t, "answers", strings.Count(c.sees("## You (turn 2)", "Heard half a thought, and more", noDraft), "Heard one"), 1)
	e.quit()

	// The editor restores its window from the file, which has none of that.
	e = newFake(t, setUp{kind: vscode, script: script, after: e})
	file, err := os.ReadFile(uri.URI(c.doc).FsPath())
	e.check(err)
	e.openAs(c.doc, string(file))
	fakeChat{e, c.doc}.sees("Heard one", "Heard half a thought", noDraft)
}

func (e *fake) quit() {
	e.t.Helper()
	e.check(e.call("shutdown", nil, nil))
	e.notify("exit", nil)
	e.check(<-e.served)
	e.pool.Close()
}

func TestAPromptDuringATurn(t *testing.T) {
	t.Run("steers", func(t *testing.T) {
		c := withProgram(t, setUp{kind: helix, script: "also steer\nsay Begun.\nwait steer\nsay \" Got $result.\""}).chat("acp.chat")
		c.send("go")
		c.sees("Begun.", noDraft)
		c.send("faster")
		c.awaitSent("window/showMessage", "bot: added to the running turn") // The turn may end first.
		c.sees("## You (added to the running turn)\n\nfaster", noDraft)
		c.sees("Got faster.")
	})
	t.Run("is queued, and comes back if it is dropped", func(t *testing.T) {
		c := withProgram(t, setUp{kind: helix, script: "say Begun.\nwait cancel"}).chat("acp.chat")
		c.send("go")
		c.sees("Begun.", noDraft)
		c.send("and then")
		c.expect("bot: queued behind the running turn")
		c.sees("## You (queued)\n\nand then", noDraft)
		same(t, "the line of Stop", c.press("Stop"), "## You")
		c.sees("**Stopped**", "\n## You\nand then\n\n$")
	})
}

func TestQuestionsAreButtonsInTheDocument(t *testing.T) {
	c := withProgram(t, setUp{kind: helix, script: "quiz \"Which one?\" Red Blue\nsay It is $result."}).chat("acp.chat")
	c.send("go")
	c.sees("**bot asks** (r1 in ", "Which one?", "Red", "Blue", "Waiting for your answer")
	contains(t, "the line of the answer", c.press("Blue"), "**bot asks** (r1 in ")
	c.sees(`Answered "Blue"`, "It is Blue.")
}

func TestMentionsAndQuotes(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "say Turn $turn.", files: map[string]string{
		"docs/a b.md": "", "b.go": "// @other reads @./missing\n## You\n",
	}})
	e.open("b.go")
	c := e.chat("acp.chat", object{"uri": e.uri("b.go"), "range": e.find("b.go", e.text("b.go"))})
	c.sees("\n## You\n@b.go:1-2\n```go\n// @other reads @./missing\n ## You\n```\n\n$")
	c.write("see @")
	same(t, "completions", c.completions(), `@bot @other @demo @a.go @b.go @docs/ @.keep @"docs/a b.md"`)
	c.write("b.m")
	same(t, "completions of a part", c.completions(), `@"docs/a b.md"`)
	e.typeOver(c.doc, "see @b.m", "see @docs/nothing.md")
	c.send("")
	e.expect("acp: there is no file docs/nothing.md")
	e.typeOver(c.doc, "@docs/nothing.md", "@a.go.")
	c.send("")
	c.sees("## bot\n\nTurn 1.", "**Done**", noDraft)
	e.do(func() { same(t, "attached", strings.Join(e.attached, " "), "b.go a.go") })

	c.send("@other hello")
	c.sees("## bot", "## other\n\nTurn 1.", "**Done**", noDraft)
	c.send("again")
	c.sees("## bot", "## other\n\nTurn 1.", "## other\n\nTurn 2.", "> To other")
}

func TestTheAgentStartsWithTheDocumentAndOffersItsSettings(t *testing.T) {
	t.Parallel()
	e := newFake(t, setUp{kind: vscode, script: "option model small large\nmodes ask plan\ncommands compact\nsay $model $mode in process $run."})
	c := e.chat("acp.chat")
	c.sees("> To bot · model small · mode ask")
	if stored, _ := e.pool.List(); len(stored) > 0 {
		t.Errorf("an unused agent is listed as a session: %v", stored)
	}
	var choices []object
	e.check(e.call("acp/choices", object{"what": "model"}, &choices))
	same(t, "choices", string(mustJSON(t, choices)), `[{"current":true,"label":"small","value":"small"},{"label":"large","value":"large"}]`)
	e.command("acp.set", object{"model": "huge"})
	e.expect(`acp: no model "huge"; try small, large`)
	c.write("/model ")
	same(t, "completions", c.completions(), "small large")
	c.send("large")
	c.sees("model large", noDraft)
	e.command("acp.set", "mode", "plan")
	c.send("go")
	c.sees("large plan in process 1.", "**Done**", noDraft)
	c.write("/")
	same(t, "commands", c.completions(), "/effort /mode /model /new /resume /compact")
}

func mustJSON(t *testing.T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAnUnusedAgentLeavesNothing(t *testing.T) {
	t.Parallel()
	e := newFake(t, setUp{kind: vscode, script: "modes ask\nsay Hello."})
	e.chat("acp.chat").sees("mode ask")
	e.quit()
	left, err := os.ReadDir(filepath.Join(e.server.opts.Config.Dirs.State, "sessions"))
	e.check(err)
	same(t, "stored sessions", len(left), 0)
}

func TestResumeASessionOfAnotherFace(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "say Turn $turn heard $prompt."})
	first, err := e.pool.Start(session.Request{Dir: e.dir, Agent: "other", Prompt: "from the shell"})
	e.check(err)
	<-first.Done()
	e.command("acp.resume", "zzzzzz")
	e.expect(`acp: unknown session "zzzzzz"`)
	c := e.chat("acp.resume", first.Session())
	c.sees("Turn 1 heard from the shell.", "> To other")
	c.send("more")
	c.sees("Turn 2 heard more.", "**Done**", noDraft)
	c.send("/new")
	c.sees("/` starts a command.\n\n> To bot\n" + noDraft)
	c.write("/resume ")
	same(t, "sessions", c.completions(), first.Session())
	c.send(first.Session())
	c.sees("Turn 1 heard", "Turn 2 heard more.", noDraft)
}

func TestAnEditorThatTakesEditsOnlyOnDemandIsNotInterrupted(t *testing.T) {
	e := withProgram(t, setUp{kind: unknown, script: "wait file $gate\nsay Hello.", init: func(params object) {
		params["capabilities"] = object{"window": object{"showDocument": object{"support": true}}}
	}})
	c := e.chat("acp.chat")
	c.send("go")
	c.sees("## You (turn 1)", noDraft)
	e.openGate()
	e.expect("bot: done")
	same(t, "edits", len(e.received("workspace/applyEdit")), 1)
	e.chat("acp.chat").sees("Hello.", noDraft)
}

func TestEachSessionsQuestionHasItsOwnButtons(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "quiz $prompt Red\nsay $result\non prompt beside\nquiz Second Blue\nwait file $gate\nsay $result"})
	c := e.chat("acp.chat")
	c.send("First")
	c.sees("**bot asks**")
	e.command("acp.ask", e.in("a.go"), "beside")
	c.sees("**bot asks**", "**bot asks**")
	e.awaitSent("window/showMessage", "bot asks: First")
	e.awaitSent("window/showMessage", "bot asks: Second")
	contains(t, "the second one's line", c.press("Blue"), "Second")
	contains(t, "the first one's line", c.press("Red"), "First")

	// The turn that ran beside it ends last, and does not take the conversation over.
	c.sees("**Done**")
	e.openGate()
	c.sees("**Done**", "**Done**")
	e.awaitSent("window/showMessage", "bot: answer ready")
	_, first, _ := strings.Cut(c.text(c.doc), "(r1 in ")
	first, _, _ = strings.Cut(first, ")")
	c.send("Third")
	c.sees("(r2 in " + first)
}

func TestARunningCallHasItsLatestTitle(t *testing.T) {
	c := withProgram(t, setUp{kind: helix, script: "tool execute Terminal id=c1\n" +
		`update {"sessionUpdate": "tool_call_update", "toolCallId": "c1", "title": "go test"}` + "\nwait cancel"}).chat("acp.chat")
	c.send("go")
	c.sees("## bot\n\n> **Run** `go test` …\n\n> To bot")
}

func TestTheDocumentDoesNotOutliveItsSessions(t *testing.T) {
	const script = "say A secret."
	c := withProgram(t, setUp{kind: vscode, script: script}).chat("acp.chat")
	c.send("go")
	c.sees("A secret.", "**Done**", noDraft)
	c.expect("bot: done")
	c.write("half a thought")
	c.check(os.WriteFile(c.path(), []byte(c.text(c.doc)), 0o600))
	c.quit()

	c.fake = newFake(t, setUp{kind: vscode, script: script, after: c.fake})
	stored, _ := c.pool.List()
	c.check(c.pool.Delete(t.Context(), stored[0].ID))
	c.server.chats.Expire()
	state, err := os.ReadFile(filepath.Join(filepath.Dir(c.path()), "state.json"))
	c.check(err)
	same(t, "the answer is kept", strings.Contains(c.file()+string(state), "secret"), false)
	c.chat("acp.chat").sees("# work", "\n## You\nhalf a thought\n$")
}

func TestAPromptWaitsForTheModeThatWasChosenForIt(t *testing.T) {
	c := withProgram(t, setUp{kind: helix, script: "also steer\nmodes ask plan\nsay Turn $turn in $mode.\nwait file $gate"}).chat("acp.chat")
	c.send("go")
	c.sees("Turn 1 in ask.", noDraft)
	c.send("/mode plan")
	c.sees("mode plan", noDraft)
	c.send("think first")
	c.sees("## You (queued)\n\nthink first", noDraft)
	c.openGate()
	c.sees("Turn 2 in plan.")
}

func TestResumeASessionOfASubdirectory(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: "cat b.txt\nsay Turn $turn read $result.", files: map[string]string{"sub/b.txt": "saved"}})
	first, err := e.pool.Start(session.Request{Dir: e.path("sub"), Prompt: "from the shell"})
	e.check(err)
	<-first.Done()
	e.openAs("sub/b.txt", "unsaved")
	c := e.chat("acp.resume", first.Session())
	c.send("see @sub/b.txt")
	c.sees("Turn 1 read saved.", "Turn 2 read unsaved.", "**Done**\n\n> To bot")
	e.expect("bot: done")
	e.choose("a.go", "var y", "bot: Explain")
	e.expect("bot: answer ready")
}
