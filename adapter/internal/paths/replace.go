package paths

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Replace replaces the path from in a text, wherever it is not part of a longer name.
func Replace(s, from, to string) string {
	if from == "" || from == to || !strings.Contains(s, from) {
		return s
	}
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, from)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, "."))
		if last < utf8.RuneSelf && (inName(last) || last == '.') || inName(next) {
			out.WriteString(from)
		} else {
			out.WriteString(to)
		}
		s = after
	}
}
