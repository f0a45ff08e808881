//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func (n nvim) health() string {
	n.command("checkhealth acp")
	n.w.Await("the report", func() bool { return strings.Contains(n.text(), "The program") })
	defer n.command("bwipeout")
	return n.text()
}

func TestNeovimWithoutTheProgram(t *testing.T) {
	w := harness.New(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.acp = { program = "~/no/acp-lsp" }`)
	n := nvim{t, w}
	e := nvimTerminal{startTerminal(t, w, append([]string{"nvim"}, n.arguments("a.txt")...)...), n}
	e.sees("acp-lsp was not found: see :checkhealth acp")
	e.typeLine(":AcpChat")
	e.sees("in vim.g.acp.") // The end of a message that is wider than the screen.
	wantNoText(t, "the screen", e.screen(), "Press ENTER")
	wantText(t, "the report", n.health(), "ERROR", "go install")
}

func TestNeovimKeepsItsDefaults(t *testing.T) {
	w := harness.New(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.acp = { agent = "demo" }
		vim.api.nvim_create_user_command("Man", function(args) vim.notify("the manual of " .. args.args) end, { nargs = "*" })
		vim.g.loaded_man = true`)
	w.Write("notes", "printf\nsecond\n")
	w.Commit()
	n := startNvim(t, w, "notes")
	wantEqual(t, "omnifunc and tagfunc", n.lua(`return vim.bo.omnifunc .. vim.bo.tagfunc`), "")

	n.command("2Acp list the TODOs")
	n.awaitMessage("answer ready")
	n.lua(`vim.api.nvim_input("ggK")`)
	n.awaitMessage("the manual of printf")
	n.lua(`vim.api.nvim_input("jK")`)
	w.Await("the hover", func() bool { return n.lua(`return vim.b.lsp_floating_preview`) != "nil" })
}
