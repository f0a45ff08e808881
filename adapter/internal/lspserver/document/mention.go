package document

import (
	"strings"

	"acpbridge/adapter/internal/lspserver/markup"
)

// hiddenAt stands for an "@" in code.
const hiddenAt = "\x00@"

// HideCode returns a prompt in whose blocks of code nothing is a mention: a quoted file may say anything.
func HideCode(prompt string) string {
	var out strings.Builder
	var open markup.Fence
	for line := range strings.Lines(prompt) {
		inCode := open.IsOpen()
		if open = open.After(line); inCode {
			line = strings.ReplaceAll(line, "@", hiddenAt)
		}
		out.WriteString(line)
	}
	return out.String()
}

// ShowCode reverses [HideCode].
func ShowCode(prompt string) string { return strings.ReplaceAll(prompt, hiddenAt, "@") }
