//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// A chatEditor is what a user does with the conversation, by the keys or buttons that the manual gives.
type chatEditor interface {
	editor
	quote(first, last int) // opens the conversation on these lines, and starts typing under them
	typeText(text string)
	complete(item string) // takes the first item of the completion menu that is open
	send()                // and goes on typing
	allow()               // answers the question, and goes on typing
	offers(item string)   // waits for a completion menu
	backToCode()
}

const (
	hunkGap = "\n// Changes\n// so far\n// apart\n// are\n// two hunks.\n\n\n"

	talkFile   = "talk.go"
	talkSource = "package main\n\nconst first = 1\nconst second = 2\n" + hunkGap + editorOld + "\n"
)

func writeTalkFiles(w *harness.World) {
	w.Write(talkFile, talkSource)
	w.Write("glossary.txt", "marmalade\n")
}

// editorConverses has two turns in the conversation. The second prompt is typed and completed while the first answer streams.
func editorConverses(t *testing.T, w *harness.World, e chatEditor) {
	const ticks = 60
	e.quote(3, 4)
	e.typeLine("Two lines,")
	e.typeLine(model.Script(model.Shell("touch ran && echo tail | rev"), model.Gate("stream"), model.Slow(ticks, 100*time.Millisecond)))
	e.send()
	e.sees("claude asks")
	e.snap("conversation asks")
	e.allow()
	e.sees("liat")

	w.Model.Open("stream")
	e.sees("tick0")
	e.typeText("Typed meanwhile with @glos")
	e.offers("@glossary.txt")
	w.Await("the turn to end", func() bool { return strings.Contains(w.Run("acp-mcp", "sessions"), "done") })
	e.snap("conversation completes")
	e.complete("@glossary.txt")
	e.sees("Done")
	second := model.Script(
		model.Read(talkFile), model.Edit(talkFile, "const first = 1", "const first = 100"), model.Edit(talkFile, editorOld, editorNew),
		model.Seen("marmalade", "const second = 2", "Two lines,"))
	e.typeLine("")
	e.typeLine(second)
	e.send()
	e.leaveInsert()
	e.sees("changed talk.go")
	w.Await("the second turn's changes", func() bool { return strings.Contains(e.text(), "talk.go` modified") })
	e.snap("conversation")

	var answer strings.Builder
	for i := range ticks {
		fmt.Fprintf(&answer, "tick%d ", i)
	}
	got := e.text()
	wantText(t, "the conversation", got,
		"## You (turn 1)\n\n@talk.go:3-4\n", "const second = 2\n```\nTwo lines,\n", "\n"+strings.TrimSpace(answer.String())+"\n",
		"## You (turn 2)\n\nTyped meanwhile with @glossary.txt\n"+second+"\n", "[true,true,true]")
	if strings.Count(got, "tick7 ") != 1 || !strings.HasSuffix(strings.TrimSpace(got), "\n## You") {
		t.Errorf("want the answer once, and no draft left:\n%s", got)
	}

	e.backToCode()
	e.goTo(3)
	e.act("Reject this hunk")
	editorHas(t, w, e.text, "one hunk of two", strings.Replace(talkSource, editorOld, editorNew, 1))
}

func talkWorld(t *testing.T) *harness.World {
	w := harness.New(t, harness.Claude())
	writeTalkFiles(w)
	w.Commit()
	return w
}

func TestNeovimConversation(t *testing.T) {
	t.Parallel()
	w := talkWorld(t)
	e := startNvimTerminal(t, w, talkFile)
	editorConverses(t, w, e)

	e.typeLine(":AcpChat")
	w.Await("the same window", func() bool {
		return e.nvim.lua(`return vim.fn.winnr() .. vim.fn.winlayout()[1] .. vim.fn.winnr("$")`) == "2row2"
	})
	e.press("G", "A", "/model hai")
	e.offers("haiku")
	e.press("C-n", "C-s")
	e.sees("model haiku from the next turn") // Insert mode does not hide it.
	folded := `return vim.fn.foldclosed(vim.fn.search(..., "nw")) > 0`
	wantEqual(t, "whether the first turn's output is folded", e.nvim.lua(folded, "liat"), "true")
	wantEqual(t, "whether its answer is", e.nvim.lua(folded, "tick0"), "false")
	e.nvim.pick("AcpModel", "sonnet")
	e.sees("model sonnet from the next turn")

	e.press("a draft")
	e.leaveInsert()
	e.typeLine(":write | quitall")
	e.sees("E382") // There is nothing to save.
	e.typeLine(":wincmd p | write | quitall")
	w.AwaitNoProcesses()

	n := nvim{t, w}
	n.startHeadless(n.arguments()...)
	n.command("AcpChat")
	n.awaitText("[true,true,true]", "## You\na draft")
	n.command("AcpNew")
	w.Await("an empty history", func() bool { return !strings.Contains(n.text(), "tick0") })
	n.pick("AcpResume", "claude")
	n.awaitText("tick0", "## You\na draft")
	n.command("bdelete | AcpChat")
	n.awaitText("tick0", "## You\na draft")
	n.lua(`vim.fn.search("@talk.go:3") vim.api.nvim_input("zvgd")`)
	w.Await("the quoted line, beside the conversation", func() bool {
		return n.lua(`return vim.fn.expand("%:t") .. vim.fn.line(".") .. " of " .. vim.fn.winnr("$")`) == "talk.go3 of 2"
	})
}

func TestHelixConversation(t *testing.T) {
	t.Parallel()
	w := talkWorld(t)
	editorConverses(t, w, startHelix(t, w, talkFile))
}
