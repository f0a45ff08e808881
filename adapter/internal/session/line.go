package session

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxLine = 120 // characters in a title or an activity

// prefix returns the longest start of text that has at most n bytes and cuts no character.
func prefix(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// printable puts text on one line, free of control characters.
func printable(text string) string {
	blank := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	return strings.Join(strings.FieldsFunc(text, blank), " ")
}

// oneLine makes text fit a title: printable, and short.
func oneLine(text string) string {
	start := prefix(text, 16*maxLine)
	line := []rune(printable(start))
	if len(line) > maxLine || len(start) < len(text) {
		return string(line[:min(len(line), maxLine-1)]) + "…"
	}
	return string(line)
}
