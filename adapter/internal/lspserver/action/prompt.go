package action

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// How much of the buffer a prompt quotes. The agent reads the rest from the file.
const (
	surroundings   = 15 // lines on each side of the cursor
	maxQuote       = 32 << 10
	maxDiagnostics = 20
)

// A Task is an action, with the place in a buffer that it was asked on.
type Task struct {
	config.Action
	Place    project.Place
	Buffer   *buffers.Snapshot // nil if the task is about no file
	Doc      *text.Document    // of that snapshot
	At       text.Range        // the selection, the cursor or the comment
	Pointed  bool              // At was given, not assumed
	Problems []Problem
	Files    []string // that the user has named
	WhenBusy session.WhenBusy
	Tidy     func(result string) string // removes the comment
}

// Request returns what starts the task's turn with an agent.
func (t *Task) Request(p *project.Project, agent string) conversation.Request {
	req := conversation.Request{Action: t.Action, Place: t.Place, Request: session.Request{
		Agent: agent, Model: p.Model(agent), Title: t.Prompt, Prompt: t.prompt(), Tidy: t.Tidy,
		ReadOnly: t.Result != config.ResultEdit, Attended: true, WhenBusy: t.WhenBusy, Files: t.Files, OutsideFiles: len(t.Files) > 0,
	}}
	if !req.ReadOnly && (t.Project || p.Proposes()) {
		req.Edits = session.EditsPropose
	}
	if t.Buffer == nil {
		return req
	}
	req.Buffer, req.At, req.FileName, req.Focus = t.Buffer, t.At, t.fileName(), &t.Buffer.Content
	if req.Prompt != t.Prompt {
		req.Files = append([]string{t.Buffer.Path}, t.Files...)
	}
	if t.Name != "" && t.Name != Comment {
		req.Title = t.Title + " in " + t.fileName()
	}
	if t.Name == Fix {
		for _, problem := range t.Problems {
			req.Fixes = append(req.Fixes, problem.Message)
		}
	}
	return req
}

// prompt words the task for the agent.
func (t *Task) prompt() string {
	if strings.HasPrefix(t.Prompt, "/") && !strings.HasPrefix(t.Prompt, "//") && t.Name == "" {
		return t.Prompt // a slash command means something only as it stands
	}
	parts := []string{t.Prompt}
	if t.Buffer != nil {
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
	return markup.Paragraphs(parts...)
}

// fileName returns the buffer's path as the agent can use it.
func (t *Task) fileName() string {
	if rel, err := filepath.Rel(t.Place.Dir, t.Buffer.Path); err == nil && t.Place.Dir != "" {
		return filepath.ToSlash(rel)
	}
	return filepath.Base(t.Buffer.Path)
}

func (t *Task) location() string {
	name, lines := t.fileName(), markup.Lines(t.At)
	switch {
	case t.Name == Comment && t.Result == config.ResultEdit:
		return fmt.Sprintf("That is the comment on %s of %s. Leave the comment itself as it is: it is removed when you are done.", lines, name)
	case t.Name == Comment:
		return fmt.Sprintf("That is the comment on %s of %s.", lines, name)
	case !t.At.Empty():
		return fmt.Sprintf("The user has selected %s of %s.", lines, name)
	case !t.Pointed || t.Result == config.ResultDiagnostics:
		return fmt.Sprintf("The user is working on the file %s.", name)
	}
	return fmt.Sprintf("The user's cursor is on %s of %s.", lines, name)
}

var notInLanguage = lazy.Regexp(`[^\pL\pN._-]+`)

// quote returns the selection, or else the surroundings, with line numbers.
func (t *Task) quote() string {
	doc := t.Doc
	first, last := t.At.Lines()
	var part string
	if t.At.Empty() || t.Name == Comment {
		first, last = max(0, first-surroundings), min(doc.LineCount()-1, last+surroundings)
	} else if selected := doc.Slice(t.At); first == last && strings.TrimSpace(selected) != strings.TrimSpace(doc.Line(first)) {
		part = "\n\nOf that line, only this is selected:\n" + markup.Fenced("", phrase.Clip(selected, markup.MaxLine))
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
		fmt.Fprintf(&lines, "%d\t%s\n", i+1, phrase.Clip(doc.Line(i), markup.MaxLine))
	}
	if lines.Len() == 0 {
		return ""
	}
	return markup.Fenced(notInLanguage().ReplaceAllString(t.Buffer.Language, ""), lines.String()) + part
}

func (t *Task) problemList() string {
	if len(t.Problems) == 0 {
		return ""
	}
	lines := []string{"The editor reports these problems there:"}
	for _, p := range t.Problems {
		message := strings.ReplaceAll(phrase.Clip(strings.TrimSpace(p.Message), 4*markup.MaxLine), "\n", "\n  ")
		lines = append(lines, fmt.Sprintf("- %s (%s): %s", markup.Lines(p.Range), cmp.Or(p.Source, "editor"), message))
	}
	return strings.Join(lines, "\n")
}
