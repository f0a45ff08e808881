package lspserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

// numbered returns the lines "n01" to "n30", with some text replaced.
func numbered(oldAndNew ...string) string {
	var lines strings.Builder
	for i := 1; i <= 30; i++ {
		fmt.Fprintf(&lines, "n%02d\n", i)
	}
	return strings.NewReplacer(oldAndNew...).Replace(lines.String())
}

const (
	// threeHunks changes, adds and removes a line of n.txt, and changes the closed file m.txt.
	threeHunks = `replace n.txt n02 "x:=7"
replace n.txt "n12\n" "n12\nadded\n"
replace n.txt "n22\n" ""
replace m.txt n05 five
`
	changedMark = "change/3 bot replaced this (+1 -1). It was:\nn02"
	addedMark   = "change/3 bot added this (+1)"
	removedMark = "change/3 bot removed 1 line above:\nn22"
	threeMarks  = "2 " + changedMark + "\n13 " + addedMark + "\n23 " + removedMark
)

// afterThreeHunks starts an editor with n.txt open, and runs that turn.
func afterThreeHunks(t *testing.T, with setUp, message string) *fake {
	t.Helper()
	with.script, with.files = threeHunks+with.script, map[string]string{"n.txt": numbered(), "m.txt": numbered()}
	e := withProgram(t, with)
	e.open("n.txt")
	e.command("acp.ask", e.in("n.txt"), "edit")
	e.expect(message)
	return e
}

func marked(t *testing.T, with setUp) *fake {
	t.Helper()
	return afterThreeHunks(t, with, "bot: changed m.txt, n.txt (+3 -3), 1 on disk")
}

func (e *fake) on(name, part string) object {
	return object{"uri": e.uri(name), "range": e.cursorAt(name, part)}
}

// awaitPage waits until an open page has some text, or no longer has it.
func (e *fake) awaitPage(page, part string, has bool) {
	e.t.Helper()
	e.await(fmt.Sprintf("the page to have %q: %v", part, has), func() bool { return strings.Contains(e.documents[page].text, part) == has })
	e.sync()
}

func TestKeepAndRejectHunks(t *testing.T) {
	for _, kind := range liveEditors() {
		t.Run(kind, func(t *testing.T) {
			e := marked(t, setUp{kind: kind})
			same(t, "marks", e.marks("n.txt"), threeMarks)
			contains(t, "hover", e.hover("n.txt", "x:=7"), "-n02\n+x:=7\n")
			contains(t, "the menu", titles(e.actionsWith("n.txt", e.cursorAt("n.txt", "added"), object{"triggerKind": 2})),
				"bot: Keep this hunk, bot: Reject this hunk, bot: Keep this file, bot: Reject this file, bot: Keep this turn, bot: Reject this turn", "bot: Show changes")

			e.typeOver("n.txt", "n01\n", "mine\nn01\n")
			e.choose("n.txt", "added", "bot: Reject this hunk")
			e.expect("bot: undone: 1 hunk in n.txt")
			same(t, "marks", e.marks("n.txt"), "3 "+changedMark+"\n23 "+removedMark)
			e.choose("n.txt", "x:=7", "bot: Keep this hunk")
			e.expect("bot: kept 1 hunk; 2 to go")
			same(t, "marks", e.marks("n.txt"), "23 "+removedMark)

			e.pick(e.actions("n.txt", text.Range{Start: text.Position{Line: 22}, End: text.Position{Line: 22}}), "bot: Reject the rest of this file")
			e.expect("bot: undone: 1 hunk in n.txt")
			same(t, "the buffer", e.text("n.txt"), "mine\n"+numbered("n02", "x:=7"))
			same(t, "the closed file", e.onDisk("m.txt"), numbered("n05", "five"))
			e.open("m.txt")
			same(t, "its marks", e.marks("m.txt"), "5 change/3 bot replaced this (+1 -1). It was:\nn05")
			e.command("acp.keep")
			e.expect("bot: kept 1 hunk")
			same(t, "its marks", e.marks("m.txt"), "")
			e.command("acp.revert")
			e.expect("acp: no change is marked here")
		})
	}
}

func TestAnUnknownHunkOrPathIsRefusedByName(t *testing.T) {
	e := marked(t, setUp{kind: "neovim"})
	e.command("acp.revert", object{"hunks": []string{"0123456789ab"}})
	e.expect("acp: hunk 0123456789ab is gone")
	e.command("acp.revert", object{"paths": []string{"n.txt", "other.txt"}})
	e.expect("acp: other.txt has no change here")
	same(t, "marks", e.marks("n.txt"), threeMarks)
}

func TestMarksGo(t *testing.T) {
	e := marked(t, setUp{kind: neovim, script: "on prompt why\nsay Because."})
	e.typeOver("n.txt", "added\n", "added\nbelow\n")
	e.typeOver("n.txt", "x:=7", "x := 7")
	same(t, "marks after a new line and a formatter", e.marks("n.txt"), strings.Replace(threeMarks, "23 ", "24 ", 1))
	e.typeOver("n.txt", "added", "added to")
	e.typeOver("n.txt", "n23", "n22\nn23")
	same(t, "marks after edits", e.marks("n.txt"), "2 "+changedMark)

	e.command("acp.marks", "off")
	e.expect("acp: marks are off")
	same(t, "marks", e.marks("n.txt"), "")
	e.typeOver("n.txt", "n01\n", "")
	e.command("acp.marks")
	e.expect("acp: marks are on")
	same(t, "marks", e.marks("n.txt"), "1 "+changedMark)

	e.command("acp.ask", e.in("n.txt"), "why")
	e.expect("bot: answer ready")
	same(t, "marks after another turn", e.marks("n.txt"), "")
}

func TestMarksSwitchedOffByAnOption(t *testing.T) {
	e := marked(t, setUp{kind: neovim, init: func(p object) { p["initializationOptions"] = object{"marks": false} }})
	same(t, "marks", e.marks("n.txt"), "")
	e.command("acp.revert", e.on("n.txt", "added"))
	e.expect("bot: undone: 1 hunk in n.txt")
}

func TestRejectingATurnLeavesWhatTheUserEdited(t *testing.T) {
	e := marked(t, setUp{kind: neovim})
	e.typeOver("n.txt", "x:=7", "x:=8")
	e.command("acp.revert", e.on("n.txt", "x:=8"))
	e.expect("acp: there is no hunk here")
	e.command("acp.revert", e.on("n.txt", "x:=8"), "turn")
	e.expect("bot: undone: 3 hunks in m.txt, n.txt; what you edited stays")
	same(t, "the buffer", e.text("n.txt"), numbered("n02", "x:=8"))
	same(t, "the closed file", e.onDisk("m.txt"), numbered())
}

func TestMarksInFilesAsPeopleSaveThem(t *testing.T) {
	for name, c := range map[string]struct{ before, script, mark string }{
		"CRLF and a BOM":   {text.BOM + "a\r\nb\r\n", "replace f.txt a A", "1 change/3 bot replaced this (+1 -1). It was:\na"},
		"no final newline": {"a\nb", "replace f.txt b B", "2 change/3 bot replaced this (+1 -1). It was:\nb"},
		"the last line":    {"a\nb\n", `put f.txt "a\n"`, "1 change/3 bot removed 1 line below:\nb"},
		"the first line":   {"a\nb\n", `put f.txt "b\n"`, "1 change/3 bot removed 1 line above:\na"},
		"every line":       {"a\x1b\n", `put f.txt ""`, "1 change/3 bot removed 1 line above:\na\\x1b"},
		"a blank line":     {"a\nb\n", `put f.txt "a\n\nb\n"`, "2 change/3 bot added this (+1)"},
	} {
		t.Run(name, func(t *testing.T) {
			e := withProgram(t, setUp{kind: vscode, script: c.script, files: map[string]string{"f.txt": c.before}})
			e.command("acp.ask", "edit")
			e.expect("bot: changed f.txt")
			e.open("f.txt")
			same(t, "marks", e.marks("f.txt"), c.mark)
			e.command("acp.revert", e.in("f.txt"))
			e.expect("bot: undone; save f.txt again")
			same(t, "the buffer", e.text("f.txt"), strings.TrimPrefix(c.before, text.BOM))
		})
	}
}

func TestDiffPageStaysCurrent(t *testing.T) {
	e := afterThreeHunks(t, setUp{kind: helix, config: proposals}, "bot: changes held")
	page := e.openPage("changes")
	stale := e.actions(page, e.cursorAt(page, "+added"))
	e.choose(page, "+added", "bot: Reject this hunk")
	e.expect("bot: discarded 1 hunk in n.txt; the rest is held")
	e.awaitPage(page, "+added", false)
	e.pick(stale, "bot: Keep this hunk")
	e.expect("acp: hunk ")

	e.choose(page, "+x:=7", "bot: Keep this hunk")
	e.expect("bot: changed n.txt (+1 -1); the rest is held")
	e.awaitPage(page, "+x:=7", false)
	e.choose(page, "diff --git a/m.txt", "bot: Keep this file")
	e.expect("bot: changed m.txt (+1 -1) on disk; the rest is held")
	e.awaitPage(page, "+five", false)
	same(t, "the buffer", e.text("n.txt"), numbered("n02", "x:=7"))

	e.command("acp.apply", e.in(page))
	e.expect("bot: changed n.txt (+0 -1)")
	same(t, "marks, of what was not kept by itself", e.marks("n.txt"), "22 "+removedMark)
	e.awaitPage(page, "turn 1, applied", true)
	contains(t, "the page", e.text(page), "@@ kept\n n01\n-n02\n", "@@\n n19\n")
	e.choose(page, "+five", "bot: Reject this hunk")
	e.expect("bot: undone: 1 hunk in m.txt")
	same(t, "the closed file", e.onDisk("m.txt"), numbered())

	sessions, _ := e.pool.List()
	_, err := e.pool.Review(t.Context(), sessions[0].ID, workspace.Request{Action: change.ActionUndo, Editor: e.shared})
	e.check(err)
	e.awaitPage(page, "No changes are left", true)
}

func TestHeldChangesAreKeptByFileFromTheFile(t *testing.T) {
	e := afterThreeHunks(t, setUp{kind: eglot}, "bot: changes held")
	e.command("acp.keep", e.in("a.go"))
	e.expect("acp: no change is marked here")
	e.command("acp.keep", e.in("n.txt"))
	e.expect("bot: changed n.txt (+2 -2); the rest is held")
	e.command("acp.revert")
	e.expect("bot: changes discarded")
	same(t, "the closed file", e.onDisk("m.txt"), numbered())
}

func TestGoingBackAndForth(t *testing.T) {
	e := marked(t, setUp{kind: neovim, script: "on prompt second\nreplace n.txt n30 end\non prompt third\nput new.txt new"})
	e.command("acp.ask", "second")
	e.expect("bot: changed n.txt")
	e.command("acp.ask", "third")
	e.expect("bot: created new.txt")
	e.command("acp.undo")
	e.expect("bot: undone: new.txt (third)")
	same(t, "marks of an earlier turn", e.marks("n.txt"), "")
	e.choose("n.txt", "n01", "bot: Undo last turn (second: n.txt)")
	e.expect("bot: undone: n.txt (second)")
	e.choose("n.txt", "n01", "bot: Redo n.txt (second)")
	e.expect("bot: redone: n.txt")

	page := e.openPage("history")
	contains(t, "the history", e.text(page), "## Turn 3 (done): third", "new.txt: created (+1 -0), undone")
	contains(t, "turn 2", e.shown(func() { e.choose(page, "Turn 2", "bot: Show the changes of turn 2") }), "@@ applied\n", "+end")
	e.choose(page, "Turn 1", "bot: Undo turn 1 and all later ones")
	e.expect("bot: undone: m.txt, n.txt (from turn 1 on)")
	same(t, "the buffer", e.text("n.txt"), numbered())
	e.awaitPage(page, ", applied", false)
	e.command("acp.redo")
	e.expect("bot: redone: m.txt, n.txt")
	e.command("acp.undo", "9")
	e.awaitSent("window/showMessage", "has no turn 9")
	contains(t, "the buffer", e.text("n.txt"), "x:=7", "end")
}

func TestUndoThatConflicts(t *testing.T) {
	for way, want := range map[string]struct{ message, buffer string }{
		"with conflict markers": {"bot: resolve the conflict markers in n.txt", "<<<<<<< yours\nx:=8\n=======\nn02\n"},
		"the other files alone": {"bot: undone: m.txt, but not n.txt", "x:=8\n"},
	} {
		t.Run(way, func(t *testing.T) {
			e := marked(t, setUp{kind: neovim})
			e.typeOver("n.txt", "x:=7", "x:=8")
			e.command("acp.undo")
			e.expect("bot: not undone: conflict in n.txt; see code actions")
			same(t, "the closed file", e.onDisk("m.txt"), numbered("n05", "five"))
			e.choose("n.txt", "n01", "bot: Undo "+way)
			e.expect(want.message)
			contains(t, "the buffer", e.text("n.txt"), want.buffer)
			same(t, "the closed file", e.onDisk("m.txt"), numbered())
		})
	}
}

func TestRejectAfterAFormatterAndASave(t *testing.T) {
	e := marked(t, setUp{kind: neovim})
	e.typeOver("n.txt", "x:=7\n", "")
	e.typeOver("n.txt", "n03", "x := 7\nn03")
	e.save("n.txt")
	same(t, "marks", e.marks("n.txt"), threeMarks)
	e.command("acp.revert")
	e.expect("bot: undone; save n.txt again")
	same(t, "the buffer", e.text("n.txt"), numbered())
}

func TestNotificationsOfChanges(t *testing.T) {
	e := afterThreeHunks(t, setUp{kind: vscode, config: proposals, init: func(p object) {
		p["capabilities"].(object)["experimental"] = object{"acpChanges": true, "acpFilesChanged": true}
	}}, "bot: changes held")
	var got struct {
		Page       string
		Show, Held bool
		Files      []struct {
			Path, Before, After string
			Hunks               []struct {
				ID             string
				Line, LastLine int
			}
		}
	}
	latest := func() {
		e.sync()
		sent := e.received("acp/changes")
		e.check(json.Unmarshal(sent[len(sent)-1], &got))
	}
	e.command("acp.show", "changes")
	latest()
	m := got.Files[0]
	same(t, "the first", fmt.Sprint(got.Show, got.Held, len(got.Files), m.Hunks[0].Line, m.Hunks[0].LastLine), "true true 2 5 5")
	same(t, "its texts", m.Before+m.After, numbered()+numbered("n05", "five"))

	e.command("acp.keep", object{"uri": got.Page, "hunks": []string{m.Hunks[0].ID}})
	e.expect("bot: changed m.txt")
	latest()
	same(t, "the next", fmt.Sprint(got.Show, len(got.Files), " ", got.Files[0].Path), "false 1 n.txt")
	e.command("acp.revert", object{"uri": got.Page, "paths": []string{"m.txt"}})
	e.expect("acp: m.txt has no change here")
	e.command("acp.keep", object{"uri": got.Page, "what": "turn"})
	e.expect("bot: changed n.txt")
	same(t, "changed files", fmt.Sprintf("%s", e.received("acp/filesChanged")), `[{"changes":[{"uri":"`+e.uri("m.txt")+`","type":2}]}]`)
}
