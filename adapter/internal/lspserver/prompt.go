package lspserver

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// How much of the buffer a prompt quotes. The agent reads the rest from the file.
const (
	surroundings   = 15 // lines on each side of the cursor
	maxQuote       = 32 << 10
	maxQuotedLine  = 500
	maxDiagnostics = 20
)

// A problem is a diagnostic of any server, with what a prompt needs of it.
type problem struct {
	Range   text.Range `json:"range"`
	Source  string     `json:"source,omitempty"`
	Message string     `json:"message"`
}

// A task is an action, with the place in a buffer that it was asked on.
type task struct {
	config.Action
	place    place
	buffer   *buffer    // nil if none is open
	at       text.Range // the selection, the cursor or the comment
	pointed  bool       // at was given, not assumed
	problems []problem
	follows  *conversation // that of the page that it was asked on
}

// prompt words the task for the agent.
func (t *task) prompt() string {
	if strings.HasPrefix(t.Prompt, "/") && !strings.HasPrefix(t.Prompt, "//") && t.Name == "" {
		return t.Prompt // a slash command means something only as it stands
	}
	parts := []string{t.Prompt}
	if t.buffer != nil {
		parts = append(parts, t.location(), t.quote(), t.problemList())
	}
	switch t.Result {
	case config.ResultAnswer:
		parts = append(parts, "Answer in Markdown. Do not change any file.")
	case config.ResultDiagnostics:
		parts = append(parts, "Do not change any file. In your last message, write each finding on one line, in this form:\n"+
			t.fileName()+":LINE: SEVERITY: what is wrong, and how to mend it\n"+
			"LINE is a line number in that file, and SEVERITY is error, warning or info. If you find nothing, say so.")
	}
	return paragraphs(parts...)
}

// fileName returns the buffer's path as the agent can use it.
func (t *task) fileName() string {
	if rel, err := filepath.Rel(t.place.dir, t.buffer.path); err == nil && t.place.dir != "" {
		return filepath.ToSlash(rel)
	}
	return filepath.Base(t.buffer.path)
}

func (t *task) location() string {
	name, lines := t.fileName(), lineNumbers(t.at)
	switch {
	case t.Name == actionComment && t.Result == config.ResultEdit:
		return fmt.Sprintf("That is the comment on %s of %s. Leave the comment itself as it is: it is removed when you are done.", lines, name)
	case t.Name == actionComment:
		return fmt.Sprintf("That is the comment on %s of %s.", lines, name)
	case !t.at.Empty():
		return fmt.Sprintf("The user has selected %s of %s.", lines, name)
	case !t.pointed || t.Result == config.ResultDiagnostics:
		return fmt.Sprintf("The user is working on the file %s.", name)
	}
	return fmt.Sprintf("The user's cursor is on %s of %s.", lines, name)
}

func lineNumbers(r text.Range) string {
	first, last := r.Lines()
	if first == last {
		return fmt.Sprintf("line %d", first+1)
	}
	return fmt.Sprintf("lines %d to %d", first+1, last+1)
}

// quote returns the selection, or else the surroundings, with line numbers.
func (t *task) quote() string {
	doc := t.buffer.doc
	first, last := t.at.Lines()
	var part string
	if t.at.Empty() || t.Name == actionComment {
		first, last = max(0, first-surroundings), min(doc.LineCount()-1, last+surroundings)
	} else if selected := doc.Slice(t.at); first == last && strings.TrimSpace(selected) != strings.TrimSpace(doc.Line(first)) {
		part = "\n\nOf that line, only this is selected:\n" + fenced("", phrase.Clip(selected, maxQuotedLine))
	}
	if last == doc.LineCount()-1 && doc.Line(last) == "" {
		last--
	}
	var lines strings.Builder
	for i := first; i <= last; i++ {
		if lines.Len() > maxQuote {
			fmt.Fprintf(&lines, "(lines %d to %d are in the file)\n", i+1, last+1)
			break
		}
		fmt.Fprintf(&lines, "%d\t%s\n", i+1, phrase.Clip(doc.Line(i), maxQuotedLine))
	}
	if lines.Len() == 0 {
		return ""
	}
	return fenced(notInNames.ReplaceAllString(t.buffer.language, ""), lines.String()) + part
}

func (t *task) problemList() string {
	if len(t.problems) == 0 {
		return ""
	}
	lines := []string{"The editor reports these problems there:"}
	for _, p := range t.problems[:min(len(t.problems), maxDiagnostics)] {
		message := strings.ReplaceAll(phrase.Clip(strings.TrimSpace(p.Message), 4*maxQuotedLine), "\n", "\n  ")
		lines = append(lines, fmt.Sprintf("- %s (%s): %s", lineNumbers(p.Range), cmp.Or(p.Source, "editor"), message))
	}
	return strings.Join(lines, "\n")
}

// fenced returns s as a block of Markdown that nothing in s can end.
func fenced(language, s string) string {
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
