//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func (n nvim) health() string {
	n.command("checkhealth acp")
	n.w.Await("the report", func() bool { return strings.Contains(n.text(), "The program") })
	defer n.command("bwipeout")
	return n.text()
}

func TestNeovimWithoutTheProgram(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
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

func TestNeovimKeepsRevertsAndRedoes(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	apart := func(lines ...string) string { return strings.Join(lines, "\n"+hunkGap) + "\n" }
	w.Write("a.txt", apart("one", "two", "three"))
	w.Commit()
	n := startNvim(t, w, "a.txt")
	n.lua(`vim.lsp.start({ name = "other", cmd = function()
		return {
			request = function(_, _, reply) reply(nil, { capabilities = {} }) return true, 1 end,
			notify = function(method, params) if method == "workspace/didChangeWatchedFiles" then vim.g.heard = params.changes end return true end,
			is_closing = function() return false end,
			terminate = function() end,
		}
	end })`)
	heard := func() string {
		return n.lua(`return vim.iter(vim.g.heard or {}):map(function(c) return vim.fs.basename(c.uri) .. " " .. c.type end):join(", ")`)
	}
	marks := func() string {
		return n.lua(`return vim.iter(vim.diagnostic.get(0)):map(function(d) return d.lnum + 1 end):join(" ")`)
	}
	n.command("Acp " + model.Script(model.Read("a.txt"), model.Write("a.txt", apart("1", "2", "3")), model.Write("closed.txt", "new\n")))
	editorHas(t, w, marks, "a mark on each hunk", "1 10 19")
	editorHas(t, w, heard, "the other server to hear of the new file", "closed.txt 1")

	n.command("AcpKeep")
	editorHas(t, w, marks, "the kept hunk to lose its mark", "10 19")
	n.command("normal ]d")
	n.command("AcpRevert")
	editorHas(t, w, n.text, "the next hunk to go", apart("1", "two", "3"))
	n.command("AcpRedo")
	editorHas(t, w, n.text, "the hunk to come back", apart("1", "2", "3"))
	n.command("AcpUndo")
	editorHas(t, w, heard, "the other server to hear that the file went", "closed.txt 3")
}
