// Package phrase fits text into messages for people and models.
package phrase

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Prefix returns the longest start of s that has at most n bytes and cuts no character.
func Prefix(s string, n int) string {
	if n >= len(s) {
		return s
	}
	for back := 0; back < utf8.UTFMax-1 && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Clip is [Prefix] with a mark where it has cut.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Prefix(s, n) + "…"
}

// Flatten puts s on one line, with one space for each run of spaces and control characters.
func Flatten(s string) string {
	blank := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	return strings.Join(strings.FieldsFunc(s, blank), " ")
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Title returns the start of text, as one line of at most 120 characters.
func Title(text string) string {
	const most = 120
	start := Prefix(text, 16*most)
	line := []rune(Flatten(start))
	if len(line) > most || len(start) < len(text) {
		return string(line[:min(len(line), most-1)]) + "…"
	}
	return string(line)
}

// Some lists the first few names, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// ListNote returns a note that ends in a few of the names, or no note if there are none.
func ListNote(lead string, names []string) []string {
	const most = 5
	if len(names) == 0 {
		return nil
	}
	list := strings.Join(names[:min(most, len(names))], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return []string{lead + ": " + list + "."}
}
