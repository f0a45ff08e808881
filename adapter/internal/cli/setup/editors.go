package setup

import (
	"fmt"
	"strings"

	"acpbridge/editors"
)

// onPath is how the files under editors/ name the program, once each.
const onPath = `"acp-lsp"`

func neovim(program string) (string, error) {
	return strings.Replace(editors.Neovim(), onPath, quoteLua(program), 1), nil
}

func helixKeys(string) (string, error) { return editors.HelixKeys(), nil }

// Eglot runs one server for a buffer, so the bridge is a command to choose, not
// an entry that would displace the language's own server for good.
const eglot = `(defun acp-eglot ()
  "Run acp-bridge for this project and mode, in place of the language's server."
  (interactive)
  (require 'eglot)
  (defvar eglot-server-programs)
  (when (eglot-current-server)
    (eglot-shutdown (eglot-current-server)))
  (let ((eglot-server-programs (list (list major-mode %s "lsp"))))
    (call-interactively #'eglot)))

;; The conversation and the diffs are outside the project, where Eglot would not follow.
(with-eval-after-load 'eglot
  (cl-defmethod eglot-handle-request :before (server (_method (eql window/showDocument)) &key uri &allow-other-keys)
    (when (equal (plist-get (eglot--server-info server) :name) "acp-bridge")
      (let ((enable-local-variables nil)) ; They have an agent's text.
        (with-current-buffer (find-file-noselect (eglot-uri-to-path uri))
          (setq eglot--cached-server server)
          (eglot--maybe-activate-editing-mode))))))
`

func emacs(program string) (string, error) {
	return fmt.Sprintf(eglot, quoteLisp(program)), nil
}
