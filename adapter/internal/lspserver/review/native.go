package review

import (
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/change"
)

// methodChanges is a notification of our own, for a client with the experimental capability acpChanges.
const methodChanges = "acp/changes"

type changesParams struct {
	Page  uri.URI       `json:"page"`
	Show  bool          `json:"show"` // the user has asked for it; else it is news of a page that was shown
	Title string        `json:"title"`
	Held  bool          `json:"held"`
	Notes []string      `json:"notes"`
	Files []changedFile `json:"files"`
}

type changedFile struct {
	Path   string        `json:"path"`
	URI    uri.URI       `json:"uri"`
	From   string        `json:"from,omitempty"`
	Kind   change.Kind   `json:"kind"`
	Binary bool          `json:"binary,omitzero"`
	Before string        `json:"before"`
	After  string        `json:"after"`
	Hunks  []changedHunk `json:"hunks"`
}

// A changedHunk's lines count from 1, in the text after the change.
type changedHunk struct {
	ID       string `json:"id"`
	Line     int    `json:"line"`
	LastLine int    `json:"lastLine"`
	Kept     bool   `json:"kept,omitzero"`
}

// sendChanges gives an editor a page for its own diff editor. The caller holds the lock.
func (t *Tracker) sendChanges(p *Page, show bool) {
	v := p.latest()
	params := changesParams{
		Page: uri.File(p.path), Show: show, Title: p.content.title, Held: v.subject == ofHeld,
		Notes: append([]string{}, v.notes...), Files: []changedFile{},
	}
	shown := v.hunks
	for _, f := range p.content.diff.Files {
		file := changedFile{f.Path, uri.File(f.Real), f.From, f.Kind, f.Binary, validText(f.Before), validText(f.After), []changedHunk{}}
		for _, h := range f.Hunks {
			file.Hunks = append(file.Hunks, changedHunk{h.ID, h.Line(), max(h.Line(), h.New.End-h.Trail), shown[0].kept})
			shown = shown[1:]
		}
		params.Files = append(params.Files, file)
	}
	t.client.Notify(methodChanges, &params)
}
