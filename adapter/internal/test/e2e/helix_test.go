//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// helix is Helix in a terminal, with the output of `setup helix` and editors/helix/config.toml.
type helix struct{ *terminal }

func startHelix(t *testing.T, w *harness.World, file string) helix {
	w.Write("~/.config/helix/languages.toml", w.Run("acp-mcp", "setup", "helix"))
	w.Write("~/.config/helix/config.toml", w.Read(harness.Checkout()+"/editors/helix/config.toml"))
	e := helix{startTerminal(t, w, "hx", file)}
	e.sees(file)
	// Helix shows nothing when a server is ready, but then it completes the server's commands.
	w.Await("the server to start", func() bool {
		e.typeText(":lsp-workspace-command acp.sto")
		e.sees(":lsp-workspace-command acp.sto")
		ready := strings.Contains(e.screen(), "acp.stop")
		e.press("C-c")
		w.Await("the prompt to close", func() bool { return !strings.Contains(e.screen(), "acp.sto") })
		return ready
	})
	return e
}

func (e helix) open(file string) {
	e.typeLine(":open " + file)
	e.sees("NOR   " + file)
}

func (e helix) goTo(line int) { e.press(fmt.Sprint(line), "G") }
func (e helix) insert()       { e.press("I") }
func (e helix) undo()         { e.press("u") }
func (e helix) redo()         { e.press("U") }

func (e helix) leaveInsert() {
	e.press("Escape")
	e.sees(" NOR ")
}

// text pipes the buffer to a file, which moves the cursor.
func (e helix) text() string {
	e.press("%")
	e.typeLine(":pipe-to cat > ~/part && mv ~/part ~/buffer")
	e.press(`\;`)
	e.w.Await("the buffer's text", func() bool { return e.w.Exists("~/buffer") })
	defer e.w.Run("rm", e.w.Path("~/buffer"))
	return e.w.Read("~/buffer")
}

func (e helix) quote(first, last int) {
	e.goTo(first)
	e.press(fmt.Sprint(last-first+1), "x", "Space", "A", "o")
	e.sees("## You")
	e.press("A")
}

func (e helix) offers(item string) { e.sees(item) }
func (e helix) complete(string)    { e.press("C-n", "Enter") }
func (e helix) send()              { e.press("M-Enter") }
func (e helix) backToCode()        { e.press("g", "a") }

func (e helix) allow() {
	e.leaveInsert()
	e.press("Space", "A", "y", "A")
}

func (e helix) act(title string) {
	e.t.Helper()
	e.press("Space", "a")
	e.sees(": " + title)
	e.snap("menu " + title)
	// The menu's rows start with the agent's name, in one column. The first is selected.
	rows := strings.Split(e.screen(), "\n")
	item := regexp.MustCompile(`(\S+: )` + regexp.QuoteMeta(title))
	at := slices.IndexFunc(rows, item.MatchString)
	agent := item.FindStringSubmatch(rows[at])[1]
	for ; at > 0 && (strings.Contains(rows[at-1], " "+agent)); at-- {
		e.press("Down")
	}
	e.press("Enter")
}

func TestHelix(t *testing.T) {
	w := editorWorld(t, harness.Gemini())
	editorFlows(t, w, startHelix(t, w, followFile))
}

// Helix kills a server as soon as it has answered shutdown.
func TestQuittingHelixStopsTheTurn(t *testing.T) {
	w := editorWorld(t, harness.Gemini())
	e := startHelix(t, w, stopFile)
	e.goTo(3)
	e.act("Follow this comment")
	w.Await("the agent to edit", func() bool { return w.Model.Reached(stopFile) })
	e.typeLine(":quit")
	w.Await("the server to end", func() bool {
		return !slices.ContainsFunc(w.Processes(), func(p harness.Process) bool {
			return slices.Contains(p.Args, "lsp") || strings.HasSuffix(p.Args[0], "acp-lsp")
		})
	})
	if list := w.Run("acp-mcp", "sessions"); !strings.Contains(list, "cancelled, 1 held") {
		t.Errorf("the sessions are:\n%s", list)
	}
}
