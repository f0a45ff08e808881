package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Table writes rows in columns, the first as their heading.
func (o *Output) Table(rows [][]string) {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = OneLine(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A strings.Builder does not fail.
	style := Bold
	for line := range strings.Lines(b.String()) {
		o.Line(style, "%s", strings.TrimRight(line, " \n"))
		style = Plain
	}
}

// Hang lays out text that begins at the column margin, with each further line
// indented to it. In a terminal it breaks lines between words; it keeps an
// indented line whole, since that is a command to copy.
func (o *Output) Hang(margin int, text string) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if o.width < margin+20 || strings.HasPrefix(line, " ") {
			lines = append(lines, line)
			continue
		}
		for i, word := range strings.Split(line, " ") {
			if last := len(lines) - 1; i > 0 && margin+utf8.RuneCountInString(lines[last]+word) < o.width {
				lines[last] += " " + word
			} else {
				lines = append(lines, word)
			}
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", margin))
}

// JSON writes v indented. It also escapes the control characters that JSON allows.
func (o *Output) JSON(v any) error {
	var encoded, safe strings.Builder
	e := json.NewEncoder(&encoded)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	if err := e.Encode(v); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if isControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := fmt.Fprint(o, safe.String())
	return err
}
