//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// helix is Helix in a terminal, with the output of `setup helix` and `setup helix-keys`.
type helix struct{ *terminal }

func startHelix(t *testing.T, w *harness.World, file string) helix {
	w.Write("~/.config/helix/languages.toml", w.Run("acp-mcp", "setup", "helix"))
	w.Write("~/.config/helix/config.toml", w.Run("acp-mcp", "setup", "helix-keys"))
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

// act counts rows from the first, which is selected. The menu shows ten, so it may have to count from the last.
func (e helix) act(title string) {
	e.t.Helper()
	const scrollbar = "▐"
	e.press("Space", "a")
	var screen string
	shows := func(text string) bool { return strings.Contains(screen, text) }
	e.w.Await(title+" in the menu", func() bool {
		screen = e.screen()
		return shows(": "+title) || shows(scrollbar)
	})
	key, step := "Down", -1
	if !shows(": " + title) {
		key, step = "Up", 1
		e.press(key)
		e.sees(": " + title)
		screen = e.screen()
	}
	e.snap("menu " + title)
	rows := strings.Split(screen, "\n")
	at := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, ": "+title) })
	before, _, _ := strings.Cut(rows[at], ": "+title)
	margin := utf8.RuneCountInString(before[:strings.LastIndex(before, " ")])
	isItem := regexp.MustCompile(fmt.Sprintf(`^.{%d} \w+: [A-Z]`, margin)).MatchString
	for at += step; at >= 0 && isItem(rows[at]); at += step {
		e.press(key)
	}
	e.press("Enter")
}

func TestHelix(t *testing.T) {
	t.Parallel()
	w := editorWorld(t, harness.Gemini())
	editorFlows(t, w, startHelix(t, w, followFile))
}

// Helix kills a server as soon as it has answered shutdown.
func TestQuittingHelixStopsTheTurn(t *testing.T) {
	t.Parallel()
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
