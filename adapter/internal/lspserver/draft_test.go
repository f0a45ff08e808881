package lspserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/text"
)

func (c fakeChat) path() string { return uri.URI(c.doc).FsPath() }

func (c fakeChat) file() string {
	content, err := os.ReadFile(c.path())
	c.check(err)
	return string(content)
}

func TestADocumentWithCRLFAndWideCharacters(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "say \"😀 Heard $prompt\"\nwait file $gate\nsay \" 😀 and more.\"", files: map[string]string{"😀é.go": ""}})
	c := e.chat("acp.chat")
	e.typeOver(c.doc, e.text(c.doc), strings.ReplaceAll(e.text(c.doc), "\n", "\r\n"))
	e.typeOver(c.doc, "## You\r\n", "## You \r\n😀 one\r\ntwo 😀 @😀")
	var list struct {
		Items []struct{ TextEdit fakeEdit }
	}
	end := e.find(c.doc, "@😀").End
	e.check(e.call("textDocument/completion", object{"textDocument": e.in(c.doc), "position": end}, &list))
	same(t, "the completion", list.Items[0].TextEdit, fakeEdit{text.Range{Start: e.find(c.doc, "@😀").Start, End: end}, "@😀é.go"})
	e.typeOver(c.doc, "@😀", "@😀é.go")
	e.command("acp.send")
	c.sees("😀 Heard 😀 one\r\ntwo 😀 @😀é.go", "\r\n## You\r\n\r\n$")
	e.typeOver(c.doc, "\r\n## You\r\n", "\r\n## You\r\n😀 next")
	e.openGate()
	got := c.sees("@😀é.go 😀 and more.\r\n", "**Done**", "## You\r\n😀 next\r\n$")
	same(t, "lines with CRLF", strings.Count(got, "\r\n"), strings.Count(got, "\n"))
}

func TestADocumentThatRefusesEdits(t *testing.T) {
	e := withProgram(t, setUp{kind: eglot, script: "say Turn $turn heard $prompt."})
	c := e.chat("acp.chat")
	e.do(func() { e.readOnly = true })
	c.send("one")
	e.awaitSent("window/showMessage", "acp: conversation not updated: the editor refused the edit")
	e.awaitSent("window/showMessage", "bot: done")
	c.send("")
	e.awaitSent("window/showMessage", "acp: there is nothing to send")

	// What the user writes in its place is new, although it starts the same.
	e.typeOver(c.doc, "\none\n", "\n\n")
	e.do(e.flush)
	e.do(func() { e.readOnly = false })
	c.send("one more")
	c.sees("Turn 1 heard one.", "## You (turn 2)\n\none more", noDraft)
}

func TestTwoSendsInARowSendEachWordOnce(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: "say Heard $prompt."})
	c := e.chat("acp.chat")
	chat := e.server.chats.All()[0]
	c.write("first")
	e.sync()
	first := e.server.chats.Drafts()[chat]
	c.write("\nsecond")
	e.sync()
	both := e.server.chats.Drafts()[chat]
	e.check(chat.Send(first))
	e.check(chat.Send(both))
	if chat.Send(both) == nil {
		t.Error("a draft was sent twice")
	}
	c.sees("Heard first.", "Heard second.", noDraft)
}

func TestADraftThatIsNotInViewIsNotSent(t *testing.T) {
	e := withProgram(t, setUp{kind: eglot, script: "say Hello."})
	c := e.chat("acp.chat")
	c.write("half a thought")
	e.sync()
	e.server.chats.Save()
	e.openAs(c.doc, c.file()) // The editor reverts it, before the server can write the file.
	c.send("go")
	c.sees("\n## You\nhalf a thought\n")
	e.awaitSent("window/showMessage", "bot: done")
	e.chat("acp.chat").sees("## You (turn 1)\n\ngo\n\n## bot")
}

func TestATextInDoubtIsNotSent(t *testing.T) {
	c := withProgram(t, setUp{kind: vscode, script: "say Hello."}).chat("acp.chat")
	c.write("go")
	c.notify("textDocument/didChange", object{"textDocument": object{"uri": c.doc, "version": 9}, "contentChanges": []object{{}}})
	c.command("acp.send")
	c.awaitSent("window/showMessage", "acp: not sent: the editor's text is out of step")
}

func TestTwoEditorsOnOneProject(t *testing.T) {
	const script = "say Turn $turn heard $prompt."
	first := withProgram(t, setUp{kind: vscode, script: script}).chat("acp.chat")
	first.send("one")
	first.sees("**Done**", noDraft)
	first.expect("bot: done")

	second := newFake(t, setUp{kind: helix, script: script, after: first.fake}).chat("acp.resume")
	second.send("two")
	second.sees("heard one", "heard two", noDraft)
	first.sees("heard one", "heard two", noDraft)
	first.write("the first draft")

	// The first one's file is opened by hand, and neither saves.
	guest := fakeChat{second.fake, first.doc}
	guest.openAs(guest.doc, first.file())
	guest.sees("heard two")
	guest.write(" and the second")
	guest.quit()
	first.write(", edited")
	first.quit()
	newFake(t, setUp{kind: vscode, script: script, after: first.fake}).chat("acp.chat").
		sees("## You (not sent)", "and the second", "## You\nthe first draft, edited\n$")
}

func TestADocumentWhoseStateIsLost(t *testing.T) {
	const script = "say Heard $prompt."
	c := withProgram(t, setUp{kind: vscode, script: script}).chat("acp.chat")
	c.quit()
	c.check(os.WriteFile(filepath.Join(filepath.Dir(c.path()), "state.json"), []byte("{"), 0o600))
	c.fake = newFake(t, setUp{kind: vscode, script: script, after: c.fake})
	c.openAs(c.doc, c.file())
	c.expect("acp: the project of work.acp.md is not known")
	c.chat("acp.chat").send("go")
	c.sees("Heard go.", noDraft)
}

func TestWhatWasDeletedComesBackWhenItIsAskedFor(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "ask execute x command=\"make\\nrm -rf tail\"\nsay It is $result."})
	c := e.chat("acp.chat")
	c.send("go")
	history, _, _ := strings.Cut(c.sees("rm -rf tail", "Waiting for your answer", noDraft), "\n## You\n")
	e.typeOver(c.doc, history, "A note of mine.\n")
	c.write("a draft, for which this editor's document stands still")
	e.chat("acp.show", "question")
	contains(t, "the document", c.sees("**bot asks**", "rm -rf tail", "stands still\n$"), "A note of mine.")
}
