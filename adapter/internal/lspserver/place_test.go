package lspserver

import (
	"os"
	"testing"

	"acpbridge/adapter/internal/lspserver/project"
)

func TestPlaces(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, files: map[string]string{
		"../second/sub/b.go": "old\n", "../repo/.git/HEAD": "ref: refs/heads/main\n", "../repo/sub/c.go": "old\n",
		"../loose/d.go": "old\n", "../loose/.git/left-by-an-agent": "",
	}})
	e.notify("workspace/didChangeWorkspaceFolders", object{"event": object{"added": []any{object{"uri": e.uri("../second")}}}})
	for name, want := range map[string]project.Place{
		"a.go": {Dir: e.dir}, "../second/sub/b.go": {Dir: e.path("../second")}, "../repo/sub/c.go": {Dir: e.path("../repo")}, "../loose/d.go": {File: e.path("../loose/d.go")},
	} {
		e.open(name)
		same(t, name, e.server.originAt(e.uri(name)).Place, want)
	}
	e.notify("workspace/didChangeWorkspaceFolders", object{"event": object{"removed": []any{object{"uri": e.uri(".")}}, "added": []any{object{"uri": e.uri("..")}}}})
	e.sync()
	same(t, "in a folder that holds the home directory", e.server.originAt(e.uri("a.go")).Place, project.Place{File: e.path("a.go")})
}

func TestLooseAndUntitledBuffers(t *testing.T) {
	for name, file := range map[string]string{"../loose/b.go": "b.go", "untitled:Untitled-1": "Untitled-1"} {
		t.Run(file, func(t *testing.T) {
			e := withProgram(t, setUp{kind: vscode, script: "replace " + file + " old new", files: map[string]string{"../loose/b.go": "saved\n"}})
			e.openAs(name, "old\n")
			e.choose(name, "old", "bot: Refactor")
			e.expect("bot: changed " + file + " (+1 -1)")
			same(t, "buffer", e.text(name), "new\n")
		})
	}
}

func TestUntitledBufferClosedInMidTurn(t *testing.T) {
	e := withProgram(t, setUp{kind: vscode, script: atGate + "replace Untitled-1 old new"})
	e.openAs("untitled:Untitled-1", "old\n")
	e.choose("untitled:Untitled-1", "old", "bot: Refactor")
	e.awaitGate()
	e.close("untitled:Untitled-1")
	e.openGate()
	e.awaitSent("window/showMessage", "changes held")
	contains(t, "the diff", e.shown(func() { e.command("acp.show") }), "+new\n")
}

func TestUnnamedBufferInNeovim(t *testing.T) {
	e := withProgram(t, setUp{kind: neovim, script: "replace untitled old new"})
	e.openAs("file://", "old\n")
	e.choose("file://", "old", "bot: Refactor")
	e.expect("bot: changes held")
	contains(t, "diagnostics", e.marks("file://"), "the buffer has no name; save it under one")
}

func TestEditFollowsARename(t *testing.T) {
	e := withProgram(t, setUp{kind: helix, script: atGate + doubleIt + "say Doubled."})
	e.choose("a.go", "double", "bot: Follow this comment")
	e.awaitGate()
	e.check(os.Rename(e.path("a.go"), e.path("b.go")))
	e.notify("workspace/didRenameFiles", object{"files": []any{object{"oldUri": e.uri("a.go"), "newUri": e.uri("b.go")}}})
	e.close("a.go")
	e.open("b.go")
	e.openGate()
	e.expect("bot: changed b.go")
	same(t, "buffer", e.text("b.go"), doubled)
	same(t, "the old name", e.onDisk("a.go"), "(no file)")
}
