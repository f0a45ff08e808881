package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/project"
)

// ChatArgs are those of acp.chat.
type ChatArgs struct {
	Target
	Quote bool `json:"quote,omitempty"` // also if nothing is selected: the cursor's line
}

// ResumeArgs are those of acp.resume.
type ResumeArgs struct {
	Target
	ID string `json:"session,omitempty"` // takes the place of the target's Session, which only this editor's can be
}

func (a *ResumeArgs) words() *string { return &a.ID }

// SetArgs are those of acp.set.
type SetArgs struct {
	Target
	Model  string `json:"model,omitempty"`
	Mode   string `json:"mode,omitempty"`
	Effort string `json:"effort,omitempty"`
	typed  string
}

func (a *SetArgs) words() *string { return &a.typed }

// A Setting is a value for the model, the mode or the effort.
type Setting struct{ Name, Value string }

// Settings returns what is to be set. The model is first, since it limits the others.
func (a *SetArgs) Settings() ([]Setting, error) {
	all := []Setting{{"model", a.Model}, {"mode", a.Mode}, {"effort", a.Effort}}
	name, value, _ := strings.Cut(a.typed, " ")
	if slices.ContainsFunc(all, func(s Setting) bool { return s.Name == name }) {
		return []Setting{{name, strings.TrimSpace(value)}}, nil
	}
	if all = slices.DeleteFunc(all, func(s Setting) bool { return s.Value == "" }); len(all) == 0 || name != "" {
		return nil, errors.New("set the model, the mode or the effort")
	}
	return all, nil
}

// Quotation returns the task's selection, or its cursor's line, as a paragraph for the conversation's draft.
func (t *Task) Quotation(p *project.Project) string {
	first, last := t.At.Lines()
	source, selected := t.fileName(), t.Doc.Slice(t.At)
	if t.At.Empty() {
		selected = t.Doc.Line(first)
	}
	if t.Place.Dir != "" {
		source = p.Mention(source)
	}
	if source += fmt.Sprintf(":%d", first+1); last > first {
		source += fmt.Sprintf("-%d", last+1)
	}
	return document.Quote(source, notInLanguage().ReplaceAllString(t.Buffer.Language, ""), selected)
}
