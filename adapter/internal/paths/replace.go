package paths

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Replace replaces the path from in a text, wherever it is not part of a longer name.
// Each of its [Spellings] becomes the same spelling of to.
func Replace(s, from, to string) string {
	if from == "" || from == to {
		return s
	}
	if !isOfWindows(from) {
		return replace(s, from, to)
	}
	var done []string
	targets := windowsSpellings(to)
	for i, spelling := range windowsSpellings(from) {
		if !slices.Contains(done, spelling) {
			s, done = replace(s, spelling, targets[i]), append(done, spelling)
		}
	}
	return s
}

// Mentions reports whether a text has one of the [Spellings] of a path.
func Mentions(s, path string) bool {
	return slices.ContainsFunc(Spellings(path), func(spelling string) bool { return strings.Contains(s, spelling) })
}

// Spellings returns the ways in which programs write an absolute path. Only one of Windows has several.
func Spellings(path string) []string {
	if isOfWindows(path) {
		return windowsSpellings(path)
	}
	return []string{path}
}

func hasDrive(path string) bool { return len(path) >= 2 && path[0] != '/' && path[1] == ':' }

func isOfWindows(path string) bool { return hasDrive(path) || strings.HasPrefix(path, `\\`) }

// windowsSpellings gives every path as many spellings, of which some may be the same.
func windowsSpellings(path string) (spellings []string) {
	lower, ofShell, ofURI := path, path, path
	if hasDrive(path) {
		letter, rest := strings.ToLower(path[:1]), path[2:]
		lower, ofShell, ofURI = letter+":"+rest, "/"+letter+rest, letter+"%3A"+rest
	}
	for _, separator := range []string{`\\`, `\`, "/"} { // the first as in JSON and most languages
		spellings = append(spellings, strings.ReplaceAll(path, `\`, separator), strings.ReplaceAll(lower, `\`, separator))
	}
	return append(spellings, strings.ReplaceAll(ofShell, `\`, "/"), strings.ReplaceAll(ofURI, `\`, "/"))
}

func replace(s, from, to string) string {
	if !strings.Contains(s, from) {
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
