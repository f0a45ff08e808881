//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestNeovim(t *testing.T) {
	t.Parallel()
	w := editorWorld(t, harness.Claude())
	editorFlows(t, w, startNvimTerminal(t, w, followFile))
}

// These two agents read and write through fs/*, so they see the buffer in the direct view too.
func TestNeovimUnsavedLine(t *testing.T) {
	t.Parallel()
	for _, agent := range []harness.Agent{harness.Qwen(), harness.ClaudeCodeACP()} {
		for _, view := range []string{"direct", "mirror"} {
			t.Run(agent.Name+"/"+view, func(t *testing.T) {
				t.Parallel()
				const saved, unsaved = "package main\n", `const word = "never saved"`
				w := harness.New(t, agent)
				w.Configure("permissions = 'approve-all'\nview = '" + view + "'\ndefault_agent = '" + agent.Name + "'")
				w.Write("main.go", saved)
				w.Commit()
				n := startNvim(t, w, "main.go")
				n.setText(saved + editorComment(model.Read("main.go"), model.Edit("main.go", unsaved, editorNew)) + unsaved)
				n.command("2")
				n.codeAction("Follow this comment")

				editorHas(t, w, n.text, "the edit", saved+editorNew+"\n")
				if !slices.ContainsFunc(w.Model.Requests(), func(r model.Request) bool {
					return len(r.Results) == 1 && strings.Contains(r.Results[0], "never saved")
				}) {
					t.Errorf("the read tool did not return the unsaved line: %+v", w.Model.Requests())
				}
				if got := w.Read("main.go"); got != saved {
					t.Errorf("the disk now has %q", got)
				}
			})
		}
	}
}

// nvimAnswer waits for an answer that is not in the messages yet, and returns it.
func nvimAnswer(n nvim) string {
	n.t.Helper()
	n.awaitMessage("answer ready")
	n.command("messages clear | AcpShow answer")
	n.awaitText("**Done**")
	defer n.command("close")
	return n.text()
}

func TestNeovimSendsTheRangeAndOtherDiagnostics(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	w.Write("notes", "one\ntwo 🙂 chosen\nthree\n") // no file type, and no repository
	n := startNvim(t, w, "notes")
	n.lua(`vim.diagnostic.set(vim.api.nvim_create_namespace("linter"), 0, { { lnum = 1, col = 0, message = "far too cheerful" } })`)

	n.command("2Acp " + model.Script(model.Seen("two 🙂 chosen", "far too cheerful")))
	if got := nvimAnswer(n); !strings.Contains(got, "[true,true]") {
		t.Errorf("the prompt lacked the line or its diagnostic:\n%s", got)
	}

	n.command("2")
	n.lua(`vim.ui.select = function(items, opts) vim.g.offered = table.concat(vim.tbl_map(opts.format_item, items), "\n") end
		vim.lsp.buf.code_action()`)
	w.Await("the actions", func() bool { return n.lua(`return vim.g.offered`) != "nil" })
	if got := n.lua(`return vim.g.offered`); !strings.Contains(got, "claude: Fix this problem") {
		t.Errorf("on a linter's diagnostic, the actions are:\n%s", got)
	}
}

func TestNeovimReviewFindingsFollowTheText(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	w.Write("a.go", "package a\n\n// "+model.Script(model.Say("a.go:4: warning: never used"))+"\nvar unused = 1\n")
	w.Commit()
	n := startNvim(t, w, "a.go")
	findings := func() string {
		return n.lua(`return vim.iter(vim.diagnostic.get(0)):map(function(d) return d.lnum + 1 .. ": " .. d.message end):join("\n")`)
	}
	n.command("%AcpAction review")
	editorHas(t, w, findings, "the finding", "4: never used")
	n.command("call append(1, ['', ''])")
	editorHas(t, w, findings, "the finding to move", "6: never used")

	hover := n.lua(`local at = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = 5, character = 4 } }
		return vim.inspect(vim.lsp.buf_request_sync(0, "textDocument/hover", at, ...))`, harness.Patience.Milliseconds())
	if !strings.Contains(hover, "never used") {
		t.Errorf("the hover is %s", hover)
	}
}

func TestNeovimProposalAndUndoInInsertMode(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("~/.config/nvim/init.lua", `vim.g.acp = { agent = "demo", edits = "propose" }`)
	w.Write("a.txt", "old\r\nlast\r\n")
	w.Commit()
	n := startNvim(t, w, "a.txt")
	n.command(`Acp replace "old" with "new" in a.txt`)
	n.awaitMessage("held")

	n.command("AcpShow changes")
	w.Await("the diff", func() bool { return strings.Contains(n.text(), "\n+new") })
	n.command("bwipeout")

	n.lua(`vim.api.nvim_input("GA before<Cmd>AcpApply<CR>")`)
	editorHas(t, w, n.text, "the edit", "new\nlast before\n")
	n.lua(`vim.api.nvim_input(" after<Esc>")`)
	for _, want := range []string{"new\nlast before after\n", "new\nlast before\n", "old\nlast before\n", "old\nlast\n"} {
		editorHas(t, w, n.text, "an undo step", want)
		n.lua(`vim.api.nvim_input("u")`)
	}
}

func TestNeovimKilledInMidTurn(t *testing.T) {
	t.Parallel()
	w := editorWorld(t, harness.Claude())
	n := startNvim(t, w, stopFile)
	n.command("3AcpAction comment")
	w.Await("the agent to edit", func() bool { return w.Model.Reached(stopFile) })
	w.Run("kill", "-9", n.lua(`return vim.uv.os_getpid()`))
	w.AwaitNoProcesses()

	list := w.Run("acp-mcp", "sessions")
	id := regexp.MustCompile(`(?m)^(\w+)\s+claude`).FindStringSubmatch(list)
	if id == nil {
		t.Fatalf("no session in:\n%s", list)
	}
	w.Run("acp-mcp", "sessions", "apply", id[1])
	if got := w.Read(stopFile); !strings.Contains(got, editorNew) {
		t.Errorf("the agent's work was not recovered:\n%s", got)
	}
}
