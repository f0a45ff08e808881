package turn

import (
	"strings"

	"acpbridge/adapter/internal/paths"
)

// A pathFilter rewrites the mirror's paths in a stream of text, even those that arrive in pieces.
// The zero value changes nothing.
type pathFilter struct {
	root    string // the mirror's, as the agent sees it
	rewrite func(string) string
	held    string
}

func (f *pathFilter) translate(text string) string {
	if f.rewrite == nil {
		return text
	}
	return f.rewrite(text)
}

// pass takes the next piece and returns the text that can no longer become part of the root.
func (f *pathFilter) pass(piece string) string {
	if f.rewrite == nil {
		return piece
	}
	text := f.held + piece
	cut := len(text)
	for _, root := range paths.Spellings(f.root) {
		start := max(0, len(text)-len(root))
		for start < cut && !strings.HasPrefix(root, text[start:]) {
			start++
		}
		cut = min(cut, start)
	}
	f.held = text[cut:]
	return f.rewrite(text[:cut])
}

// drain returns what pass has held back.
func (f *pathFilter) drain() string {
	text := f.held
	f.held = ""
	return f.translate(text)
}
