package console

import (
	"strconv"
	"strings"
	"unicode"
)

// isControl reports whether r would command a terminal or reorder the text around it.
func isControl(r rune) bool {
	overrides := 0x202a <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069
	return overrides || unicode.IsControl(r) && r != '\n' && r != '\t'
}

// Visible spells out control characters, as \x1b. It is for text in which
// nothing may be hidden: a command to approve, a diff, a file's name.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if isControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// OneLine is [Visible] for text that must stay on its line.
func OneLine(s string) string {
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(Visible(s))
}

// Strip removes control characters and escape sequences from prose.
func Strip(s string) string { return new(Stripper).Strip(s) }

// A Stripper is [Strip] for text that comes in pieces, which may split a sequence.
type Stripper struct {
	state stripState
}

type stripState int

const (
	inText     stripState = iota
	inEscape              // after ESC
	inSequence            // after ESC [, up to a final byte
	inString              // after ESC ] and its like, up to BEL or ESC \
)

// Strip returns the next piece's text. A newline ends any sequence, so that a
// broken one hides no more than the rest of its line.
func (s *Stripper) Strip(piece string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\x1b':
			s.state = inEscape
		case r == '\n' || s.state == inText && !isControl(r):
			s.state = inText
			return r
		case s.state == inEscape && r == '[':
			s.state = inSequence
		case s.state == inEscape && strings.ContainsRune("]PX^_", r):
			s.state = inString
		case s.state == inEscape && r >= '0', s.state == inSequence && r >= '@', s.state == inString && r == '\a':
			s.state = inText
		}
		return -1
	}, piece)
}
