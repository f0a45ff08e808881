package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// validName reports whether s can name an agent or an action: it needs no
// quotes in TOML, in a shell or after the @ of a comment.
func validName(s string) bool {
	return s != "" && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
}

const maxTitle = 60

// validTitle reports whether s fits in a menu, and leaves in sight the mark
// that follows a project's title.
func validTitle(s string) bool {
	return strings.TrimSpace(s) != "" && utf8.RuneCountInString(s) <= maxTitle &&
		!strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
}
