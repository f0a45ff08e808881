package adapter_test

import (
	"strings"

	"acpbridge/adapter/internal/test/testkit"
)

func isConversation(path string) bool { return strings.HasSuffix(path, ".acp.md") }

// conversation returns the path and the text of the conversation document, if that is open.
func (e *editor) conversation() (path, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for path, b := range e.open {
		if isConversation(path) {
			return path, b.text
		}
	}
	return "", ""
}

// chatCommand works in the conversation document. Its edits are not logged, since their number depends on timing.
func (w *world) chatCommand(name string, args []string) string {
	e := w.lsp()
	await := func(part string) (path, text string) {
		testkit.Eventually(w.t, "the conversation to have "+part, func() bool {
			path, text = e.conversation()
			return strings.Contains(text, part)
		})
		return path, text
	}
	switch name {
	case "chat":
		e.mu.Lock()
		e.opensConversation = true
		e.mu.Unlock()
		defer await("## You")
		return e.execute("acp.chat")
	case "draft":
		path, _ := await("## You")
		e.mu.Lock()
		defer e.mu.Unlock()
		e.setText(path, strings.TrimSuffix(e.open[path].text, "\n")+args[0]+"\n")
		return ""
	}
	_, text := await(args[0])
	return indent(text)
}
