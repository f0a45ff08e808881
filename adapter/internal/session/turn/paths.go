package turn

import "strings"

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
	cut := max(0, len(text)-len(f.root))
	for cut < len(text) && !strings.HasPrefix(f.root, text[cut:]) {
		cut++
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
