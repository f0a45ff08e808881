//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// emacs is Emacs in a terminal, with the output of `setup emacs`.
type emacs struct{ *terminal }

func startEmacs(t *testing.T, w *harness.World, file string) emacs {
	const settings = `(setq native-comp-jit-compilation nil native-comp-enable-subr-trampolines nil
			native-comp-async-report-warnings-errors nil eglot-sync-connect t auto-save-default nil completion-styles '(substring))
		(add-to-list 'auto-mode-alist '("\\.go\\'" . prog-mode))
		(electric-indent-mode -1)`
	w.Write("~/init.el", settings+w.Run("acp-mcp", "setup", "emacs"))
	e := emacs{startTerminal(t, w, harness.Peers()+"/bin/emacs", "--no-window-system", "--quick", "--load", w.Path("~/init.el"), file)}
	e.sees("(Prog")
	e.command("acp-eglot")
	e.sees("Connected!")
	return e
}

func (e emacs) command(name string) {
	e.press("M-x")
	e.typeLine(name)
}

// act takes a word that only one title has.
func (e emacs) act(word string) {
	e.command("eglot-code-actions")
	e.sees("Pick an action")
	e.typeLine(word)
}

func (e emacs) text() string {
	e.press("M-:")
	e.typeLine(`(let ((part (make-temp-file "text"))) (write-region nil nil part) (rename-file part "../buffer"))`)
	e.w.Await("the buffer's text", func() bool { return e.w.Exists("~/buffer") })
	defer e.w.Run("rm", e.w.Path("~/buffer"))
	return e.w.Read("~/buffer")
}

func TestEmacs(t *testing.T) {
	t.Parallel()
	const unsaved = "var unsaved = 0\n"
	w := editorWorld(t, harness.Claude())
	e := startEmacs(t, w, followFile)
	e.press("C-n", "C-n")
	e.act("Follow")
	e.sees("asks: Run: touch allowed")
	e.act("Allow:")
	e.sees("asks: Run: touch rejected")
	e.act("Reject:")
	e.sees("changes held")
	e.press("M-g", "g", "5", "Enter")
	e.typeText(unsaved)
	e.act("Apply")
	e.sees("changed allowed, follow.go")
	wantEqual(t, "the buffer with the edit", e.text(), editorSource("", unsaved, editorNew))
	e.act("Undo")
	e.sees("undone")
	wantText(t, "the buffer after the undo", e.text(), "// AI: ", unsaved, editorOld)
	wantEqual(t, "what changed on the disk", w.Run("git", "status", "--porcelain", "--untracked-files=no"), "")

	e.act("answer")
	e.sees("## claude")
	e.press("C-x", "1", "M->")
	e.sees("The greeting is changed.")
	e.typeText(model.Script(model.Say("A second answer.")))
	e.act("Send")
	e.sees("claude: done")
	e.act("Refresh")
	e.sees("A second answer.")
}

func TestServerEndsWithTheEditorsProcess(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	editor, server := w.Command("sleep", "600"), w.Command("acp-lsp")
	in, err := server.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	out, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range []*exec.Cmd{editor, server} {
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
	}
	initialize := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"processId":%d}}`, editor.Process.Pid)
	fmt.Fprintf(in, "Content-Length: %d\r\n\r\n%s", len(initialize), initialize)
	if _, err := io.ReadFull(out, make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_ = editor.Process.Kill()
	_ = editor.Wait()           // It reports the signal.
	go io.Copy(io.Discard, out) //nolint:errcheck // It ends with the server.
	w.AwaitNoProcesses()
	if err := server.Wait(); err != nil {
		t.Error(err)
	}
}
