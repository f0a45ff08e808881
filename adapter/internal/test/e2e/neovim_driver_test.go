//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// nvim is a running Neovim with the plugin of editors/neovim, driven over its socket.
type nvim struct {
	t *testing.T
	w *harness.World
}

func (n nvim) socket() string { return n.w.Path("~/nvim.sock") }

func (n nvim) arguments(files ...string) []string {
	return append([]string{"-n", "--listen", n.socket(), "--cmd", "set runtimepath+=" + harness.Checkout() + "/editors/neovim"}, files...)
}

// startNvim opens a file in a headless Neovim, and returns once the server has it.
func startNvim(t *testing.T, w *harness.World, file string) nvim {
	n := nvim{t, w}
	n.startHeadless(n.arguments(file)...)
	n.awaitServer()
	return n
}

func (n nvim) startHeadless(args ...string) {
	cmd := n.w.Command("nvim", append([]string{"--headless"}, args...)...)
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() {
		if n.t.Failed() {
			messages, _ := n.remote("--remote-expr", `execute("messages")`)
			n.t.Logf("Neovim's messages:\n%s", messages)
		}
		_, _ = n.remote("--remote-send", `<C-\><C-N>:qall!<CR>`) // It may quit before it answers.
		defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
	n.w.Await("Neovim's socket", func() bool { return n.w.Exists(n.socket()) })
}

// remote has a deadline, since Neovim does not answer while it waits for Enter.
func (n nvim) remote(args ...string) (string, error) {
	var out strings.Builder
	cmd := n.w.Command("nvim", append([]string{"--clean", "--headless", "--server", n.socket()}, args...)...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	return out.String(), err
}

// lua runs a chunk with args as its `...`, and returns its result as a string.
func (n nvim) lua(chunk string, args ...any) string {
	n.t.Helper()
	call, err := json.Marshal(append([]any{chunk}, args...))
	if err != nil {
		n.t.Fatal(err)
	}
	const run = `vim.json.encode(tostring((loadstring(_A[1])(unpack(_A, 2)))))`
	out, err := n.remote("--remote-expr", fmt.Sprintf("luaeval('%s', json_decode('%s'))", run, strings.ReplaceAll(string(call), "'", "''")))
	var result string
	if err != nil || json.Unmarshal([]byte(out), &result) != nil {
		n.t.Fatalf("Neovim ran %s: %v\n%s", chunk, err, out)
	}
	return result
}

// awaitServer waits until the server has the current buffer.
func (n nvim) awaitServer() {
	n.t.Helper()
	n.w.Await("Neovim's socket", func() bool { return n.w.Exists(n.socket()) })
	n.w.Await("the server to attach", func() bool { return n.lua(`return #vim.lsp.get_clients({ name = "acp", bufnr = 0 })`) == "1" })
}

// command runs an Ex command.
func (n nvim) command(line string) { n.lua(`vim.cmd(...)`, line) }

// text returns the current buffer's text.
func (n nvim) text() string {
	return n.lua(`return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\n") .. "\n"`)
}

// setText replaces the current buffer's text, and does not save it.
func (n nvim) setText(text string) {
	n.lua(`vim.api.nvim_buf_set_lines(0, 0, -1, false, ...)`, strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
}

func (n nvim) awaitMessage(text string) {
	n.t.Helper()
	n.w.Await("the message "+text, func() bool { return strings.Contains(n.lua(`return vim.fn.execute("messages")`), text) })
}

// awaitText waits until the current buffer has all of these parts.
func (n nvim) awaitText(parts ...string) {
	n.t.Helper()
	for _, part := range parts {
		n.w.Await(part+" in the buffer", func() bool { return strings.Contains(n.text(), part) })
	}
}

// pick runs a command that opens a picker, and takes the first row that contains text.
func (n nvim) pick(command, text string) {
	n.lua(`local text, select = ..., vim.ui.select
		vim.ui.select = function(items, opts, chosen)
			vim.ui.select = select
			chosen(vim.iter(items):find(function(item) return opts.format_item(item):find(text, 1, true) end))
		end`, text)
	n.command(command)
}

// codeAction runs the action at the cursor whose title contains text.
func (n nvim) codeAction(text string) {
	n.lua(`local text = ...
		vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:find(text, 1, true) end })`, text)
}

// nvimTerminal is Neovim as a user has it, driven by keys.
type nvimTerminal struct {
	*terminal
	nvim nvim
}

func startNvimTerminal(t *testing.T, w *harness.World, file string) nvimTerminal {
	n := nvim{t, w}
	term := startTerminal(t, w, append([]string{"nvim"}, n.arguments(file)...)...)
	n.awaitServer()
	return nvimTerminal{term, n}
}

func (e nvimTerminal) open(file string) {
	e.typeLine(":edit " + file)
	e.w.Await(file+" to open", func() bool { return e.nvim.lua(`return vim.fn.expand("%:t")`) == file })
	e.nvim.awaitServer()
}

func (e nvimTerminal) text() string  { return e.nvim.text() }
func (e nvimTerminal) goTo(line int) { e.press(fmt.Sprint(line), "G") }
func (e nvimTerminal) insert()       { e.press("I") }
func (e nvimTerminal) undo()         { e.press("u") }
func (e nvimTerminal) redo()         { e.press("C-r") }

func (e nvimTerminal) leaveInsert() {
	e.press("Escape")
	e.w.Await("Normal mode", func() bool { return e.nvim.lua(`return vim.fn.mode()`) == "n" })
}

func (e nvimTerminal) quote(first, last int) {
	e.typeLine(fmt.Sprintf(":%d,%dAcpChat", first, last))
	e.sees("## You")
	e.press("A")
}

func (e nvimTerminal) offers(item string) { e.sees(item) }
func (e nvimTerminal) complete(string)    { e.press("C-n", "C-y") }
func (e nvimTerminal) send()              { e.press("C-s") }
func (e nvimTerminal) backToCode()        { e.press("C-w", "p") }

func (e nvimTerminal) allow() {
	e.leaveInsert()
	e.act("Allow: ")
	e.press("A")
}

func (e nvimTerminal) act(title string) {
	e.t.Helper()
	e.press("g", "r", "a")
	e.sees("Type number and <Enter>")
	e.snap("menu " + title)
	item := regexp.MustCompile(`(?m)^(\d+): \S+: ` + regexp.QuoteMeta(title)).FindStringSubmatch(e.screen())
	if item == nil {
		e.t.Fatalf("%q is not offered", title)
	}
	e.typeLine(item[1])
}
