// Package markup keeps text from users and agents as text in an editor's messages and Markdown. It is pure.
package markup

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// MaxLine is how much of a line is quoted in a prompt, a diagnostic or a menu.
const MaxLine = 500

// Label returns how the messages and titles of an agent start. There may be no agent.
func Label(agent string) string { return cmp.Or(agent, "acp") }

// OneLine makes any text fit in so many columns, with no control character and no Markdown link:
// a longer message stalls Neovim, and a link in one of VS Code's can run a command.
func OneLine(s string, columns int) string {
	s = strings.ReplaceAll(phrase.Flatten(s), "](", "] (")
	const ellipsis = "..."
	used, cut := 0, 0
	for i, r := range s {
		if used <= columns-len(ellipsis) {
			cut = i
		}
		used++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			used++
		}
		if used > columns {
			return s[:cut] + ellipsis
		}
	}
	return s
}

// Lines names the lines of a range.
func Lines(r text.Range) string {
	first, last := r.Lines()
	if first == last {
		return fmt.Sprintf("line %d", first+1)
	}
	return fmt.Sprintf("lines %d to %d", first+1, last+1)
}

// Fenced returns s as a block of Markdown that nothing in s can end.
func Fenced(language, s string) string {
	longest, run := 0, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", max(3, longest+1))
	return fence + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

// Paragraphs joins the parts that are not empty with blank lines.
func Paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Trim(part, "\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}

// Visible writes out the characters that would hide or reorder text, and keeps its lines and tabs.
func Visible(s string) string {
	var visible strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			visible.WriteRune(r)
		} else {
			visible.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return visible.String()
}
