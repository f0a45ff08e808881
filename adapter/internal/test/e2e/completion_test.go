//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// The user completes a word on line 8, while a turn adds lines at the top.
const (
	menuFile   = "menu.go"
	menuSource = "package main\n// top\nvar fooOne = 1\nvar fooTwo = 2\nvar kept1 = 3\nvar kept2 = 4\nvar kept3 = 5\n\n// end\n"
	menuAdded  = "// top\n// added 1\n// added 2\n// added 3"
)

func menuWorld(t *testing.T) *harness.World {
	w := harness.New(t, harness.Claude())
	w.Write(menuFile, menuSource)
	w.Write("closed.txt", "old\n")
	w.Commit()
	return w
}

// menuText returns the file with the user's line and the agent's edit.
func menuText(typed string) string {
	return strings.NewReplacer("\n\n", "\n"+typed+"\n", "// top", menuAdded).Replace(menuSource)
}

// startMenuTurn starts a turn over MCP, whose edit comes over the link once the gate menuFile is open.
func startMenuTurn(w *harness.World) (result func() harness.Result) {
	host := w.Host(harness.HostOptions{})
	r := host.Call("agent_prompt", harness.Args{"wait_seconds": 0, "prompt": model.Script(
		model.Read(menuFile), model.Edit(menuFile, "// top", menuAdded),
		model.Read("closed.txt"), model.Edit("closed.txt", "old", "new"), model.Gate(menuFile))})
	w.Await("the agent to edit", func() bool { return w.Model.Reached(menuFile) })
	return func() harness.Result { return host.Settle(r) }
}

func menuExpect(t *testing.T, r harness.Result, state string) {
	t.Helper()
	mcpExpect(t, len(r.Changes) == 2 && r.Changes[0].State == state && r.Changes[1].State == state, "both changes "+state, r)
}

// awaitRefusal lets the turn end, and waits until the plugin has turned its edit down.
func (e nvimTerminal) awaitRefusal() {
	e.nvim.lua(`local handlers = vim.lsp.get_clients({ name = "acp" })[1].handlers
		local apply = handlers["workspace/applyEdit"]
		handlers["workspace/applyEdit"] = function(...)
			local result = apply(...)
			vim.g.answered = true
			return result
		end`)
	e.w.Model.Open(menuFile)
	e.w.Await("the edit to reach Neovim", func() bool { return e.nvim.lua(`return vim.g.answered`) == "true" })
}

func (e nvimTerminal) openMenu() {
	e.press("8", "G", "i", "mine := f", "C-n")
	e.sees("match 1 of 2")
}

func TestNeovimCompletionMenu(t *testing.T) {
	t.Parallel()
	w := menuWorld(t)
	e := startNvimTerminal(t, w, menuFile)
	result := startMenuTurn(w)
	e.openMenu()
	e.awaitRefusal()
	e.press("C-n", "C-y")
	editorHas(t, w, e.text, "both texts", menuText("mine := fooTwo"))
	menuExpect(t, result(), "applied")
}

func TestNeovimSnippetPlaceholder(t *testing.T) {
	t.Parallel()
	w := menuWorld(t)
	e := startNvimTerminal(t, w, menuFile)
	startMenuTurn(w)
	e.press("8", "G", "i")
	e.sees("INSERT")
	e.nvim.lua(`vim.snippet.expand("call(${1:first}, ${2:second})")`)
	e.sees("SELECT")
	e.awaitRefusal()
	e.press("one")
	editorHas(t, w, e.text, "the edit, inside the snippet", menuText("call(one, second)"))
	e.press("Tab")
	e.sees("SELECT")
	e.press("two")
	editorHas(t, w, e.text, "both texts", menuText("call(one, two)"))
}

func TestNeovimCompletionMenuWithoutThePlugin(t *testing.T) {
	t.Parallel()
	w := menuWorld(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.loaded_acp = true
		vim.lsp.config("acp", { cmd = { "acp-lsp" }, root_markers = { ".git" } })
		vim.lsp.enable("acp")`)
	e := startNvimTerminal(t, w, menuFile)
	startMenuTurn(w)
	e.openMenu()
	// A request makes Neovim report the keys that it has been holding back.
	e.nvim.lua(`vim.lsp.buf_request_sync(0, "textDocument/hover", vim.lsp.util.make_position_params(0, "utf-8"), ...)`, harness.Patience.Milliseconds())
	w.Model.Open(menuFile)
	e.nvim.awaitMessage("waits for the completion")
	e.press("C-n", "C-y", "Enter", "next")
	editorHas(t, w, e.text, "both texts", menuText("mine := fooTwo\nnext"))
}

// The link waits 40 s for a pause.
func TestTypingThatOutlastsTheLinkHoldsTheWholeTurn(t *testing.T) {
	t.Parallel()
	w := menuWorld(t)
	n := startNvim(t, w, menuFile)
	result := startMenuTurn(w)
	n.lua(`vim.fn.timer_start(50, function() vim.api.nvim_buf_set_text(0, 7, 0, 7, 0, { "x" }) end, { ["repeat"] = -1 })`)
	w.Await("the typing", func() bool { return strings.Contains(n.text(), "xxx") })
	w.Model.Open(menuFile)
	r := result()
	menuExpect(t, r, "held")
	mcpExpect(t, strings.Contains(r.Text, "still typing") && w.Read("closed.txt") == "old\n", "the reason, and no file written", r)
	if got := n.text(); strings.Contains(got, "added") {
		t.Errorf("the buffer has the held edit:\n%s", got)
	}
}

// startHelixMenu leaves Helix in a menu that completes a path, which needs no other server.
func startHelixMenu(t *testing.T, config string) (*harness.World, helix, func() harness.Result) {
	w := menuWorld(t)
	w.Write("dir/chosen.txt", "")
	w.Write(".helix/config.toml", config)
	e := startHelix(t, w, menuFile)
	result := startMenuTurn(w)
	e.press("8", "G", "i", "./dir/")
	e.sees("chosen.txt")
	return w, e, result
}

func TestHelixCompletionMenu(t *testing.T) {
	t.Parallel()
	w, e, result := startHelixMenu(t, "")
	w.Model.Open(menuFile)
	e.sees("added 3")
	menuExpect(t, result(), "applied")
	e.press("C-n", "Enter")
	e.sees("./dir/chosen.txt")
	e.leaveInsert()
	editorHas(t, w, e.text, "both texts", menuText("./dir/chosen.txt"))

	e.undo()
	e.press("g", "g", "O", "mine")
	e.sees("mine")
	e.leaveInsert()
	if got := e.text(); strings.Contains(got, "added") {
		t.Errorf("the edit came back after the user's undo:\n%s", got)
	}
}

func TestHelixCompletionPreview(t *testing.T) {
	t.Parallel()
	w, e, result := startHelixMenu(t, "")
	e.press("C-n")
	e.sees("./dir/chosen.txt")
	w.Model.Open(menuFile)
	e.sees("outdated workspace edit")
	e.press("Enter")
	menuExpect(t, result(), "applied")
	e.leaveInsert()
	editorHas(t, w, e.text, "both texts", menuText("./dir/chosen.txt"))
}

func TestHelixCompletionWithoutPreview(t *testing.T) {
	t.Parallel()
	w, e, _ := startHelixMenu(t, "[editor]\npreview-completion-insert = false\n")
	w.Model.Open(menuFile)
	e.sees("added 3")
	e.press("C-n", "Enter")
	e.sees("a completion removed")
	e.leaveInsert()
	e.act("Put back the removed edit")
	editorHas(t, w, e.text, "both texts", menuText("./dir/chosen.txt"))
}
