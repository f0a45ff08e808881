//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// emacsUser follows the comment on line 3 through Eglot, answers two questions, types, applies, saves, undoes and saves again.
const emacsUser = `;; -*- lexical-binding: t -*-
(require 'eglot)
(defvar told "")
(cl-defmethod eglot-handle-notification :before (_server (_method (eql window/showMessage)) &key message &allow-other-keys)
  (setq told (concat told message "\n")))
(defun await (text)
  (with-timeout (170 (error "Waited for %s, and was told: %s" text told))
    (while (not (string-search text told)) (accept-process-output nil 0.05))))
(defun act (title)
  (let ((actions (eglot-code-actions (point) (point))))
    (eglot-execute (eglot-current-server)
                   (or (seq-find (lambda (a) (string-search title (plist-get a :title))) actions)
                       (error "%s is not among %s" title actions)))))
(define-derived-mode plain-go-mode prog-mode "Go")
(find-file "follow.go")
(plain-go-mode)
(let ((eglot-sync-connect t)) (acp-eglot))
(forward-line 2)
(act "Follow this comment")
(await "asks: Run: touch allowed")
(act "Allow: ")
(await "asks: Run: touch rejected")
(act "Reject: ")
(await "changes held")
(forward-line 2)
(insert "var unsaved = 0\n")
(act "Apply changes")
(await "changed allowed, follow.go")
(write-region nil nil "~/applied")
(act "Undo last turn")
(await "undone")
(write-region nil nil "~/undone")
`

func TestEmacs(t *testing.T) {
	t.Parallel()
	w := editorWorld(t, harness.Claude())
	w.Write("~/acp.el", w.Run("acp-mcp", "setup", "emacs"))
	w.Write("~/user.el", emacsUser)
	w.Run(harness.Peers()+"/bin/emacs", "--batch", "--load", w.Path("~/acp.el"), "--load", w.Path("~/user.el"))
	const unsaved = "var unsaved = 0\n"
	wantEqual(t, "the buffer with the edit", w.Read("~/applied"), editorSource("", unsaved, editorNew))
	wantText(t, "the buffer after the undo", w.Read("~/undone"), "// AI: ", unsaved, editorOld)
	wantEqual(t, "what changed on the disk", w.Run("git", "status", "--porcelain", "--untracked-files=no"), "")
	w.AwaitNoProcesses()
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
