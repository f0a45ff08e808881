//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

const demoReplace = `replace "old" with "new" in a.txt`

func TestNeovimWithTwoProjects(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.acp = { agent = "demo", edit = "propose" }`)
	w.Write("a.txt", "old\n")
	w.Commit()
	w.Write("~/second/b.txt", "other\n")
	w.Run("git", "init", "--quiet", w.Path("~/second"))
	n := startNvim(t, w, "a.txt")
	n.awaitMessage("option edit ignored")
	n.command("Acp @dmeo " + demoReplace)
	n.awaitMessage(`did you mean "demo"?`)
	n.command("Acp " + demoReplace)
	n.awaitMessage("changed a.txt")

	n.command("split ~/second/b.txt")
	n.awaitServer()
	n.command("AcpUndo")
	n.awaitMessage("nothing to undo")
	n.command("close")
	wantEqual(t, "the first project's buffer", n.text(), "new\n")
	n.command("AcpUndo")
	n.awaitMessage("undone: a.txt (replace")
}

func TestNeovimAppliesOnlyWhatThePageShows(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.acp = { agent = "demo", edits = "propose" }`)
	w.Write("a.txt", "old\n")
	w.Write("c.txt", "kept\n")
	w.Commit()
	n := startNvim(t, w, "a.txt")
	n.command("Acp " + demoReplace)
	n.awaitMessage("changes held")
	n.command("lua vim.lsp.get_clients()[1]:stop()")
	w.Await("the server to end", func() bool { return n.lua(`return #vim.lsp.get_clients()`) == "0" })
	n.command("edit")
	n.awaitMessage("changes held from earlier")

	n.command("AcpShow changes")
	n.awaitText("+new")
	n.awaitServer()
	n.command(`Acp replace "kept" with "lost" in c.txt`)
	n.awaitText("+new", "+lost")
	n.command("%s/lost/mine/")
	n.command("AcpApply")
	n.awaitMessage("edits to the diff")
	wantEqual(t, "the file whose diff was edited", w.Read("c.txt"), "kept\n")
	n.command("undo")
	n.command("AcpApply")
	n.awaitMessage("changed a.txt, c.txt")
}

func TestHelixKeysPassThePlace(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Gemini())
	w.Write("a.go", "package first\n")
	w.Write("sub dir/a.go", "package other\n\nvar chosen = 1\n")
	w.Commit()
	e := startHelix(t, w, "a.go")
	e.typeLine(`:open "sub dir/a.go"`)
	e.sees("var chosen")
	e.goTo(3)
	e.press("Space", "A", "p")
	e.sees(`""`)
	e.typeLine(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(model.Script(model.Seen("line 3 of sub dir/a.go", "package first"))))
	e.sees("answer ready")
	e.press("Space", "A", "s")
	e.sees("[true,false]")
}
