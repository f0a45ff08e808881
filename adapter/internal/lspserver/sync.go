package lspserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/text"
)

func (s *server) didOpen(params []byte) error {
	var p struct {
		TextDocument struct {
			documentRef
			LanguageID string
			Version    int32
			Text       *string
		}
	}
	err := json.Unmarshal(params, &p)
	opened := p.TextDocument
	if opened.URI == "" || opened.Text == nil {
		return errors.Join(errors.New("no uri or no text"), err)
	}
	b := &buffer{
		id: opened.id(), uri: uri.URI(opened.URI), language: opened.LanguageID,
		doc: text.NewDocument(*opened.Text, s.encoding), version: opened.Version,
	}
	if err != nil {
		b.doubt = doubtMissed
	}
	s.doubtMangled(b, params)
	if b.path = filePath(opened.URI); b.path != "" {
		b.disk = readFile(b.path)
		b.baseline = b.disk
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if b.path == "" {
		s.nameUntitled(b)
	}
	if first := s.buffers[b.id]; first != nil && first.uri != b.uri || s.buffers[opened.twinID()] != nil {
		b.id = opened.twinID()
	}
	s.close(b.id)
	s.buffers[b.id] = b
	s.noteText(b, nil, 0)
	if s.buffers[s.cursor.document] == nil {
		s.cursor = spot{document: b.id}
	}
	s.publish()
	return nil
}

// doubtMangled puts a buffer in doubt if decoding its text has changed the number of units in a line.
func (s *server) doubtMangled(b *buffer, params []byte) {
	if s.encoding == text.UTF8 && !utf8.Valid(params) {
		b.doubt = doubtBytes
	}
}

// doubtAll puts every buffer in doubt, for a change to one of them may have been missed.
func (s *server) doubtAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.buffers {
		if b.doubt == "" {
			b.doubt = doubtMissed
		}
	}
}

func (s *server) lookUp(d documentRef) *buffer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffers[s.idOf(d)]
}

func (s *server) pathOf(b *buffer) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return b.path
}

type contentChange struct {
	Range *struct {
		Start, End struct{ Line, Character *int }
	}
	Text *string
}

// parts returns the range, which is nil for the whole text, and whether nothing is missing.
func (c contentChange) parts() (r *text.Range, complete bool) {
	if c.Range == nil {
		return nil, c.Text != nil
	}
	start, end := c.Range.Start, c.Range.End
	if c.Text == nil || start.Line == nil || start.Character == nil || end.Line == nil || end.Character == nil {
		return nil, false
	}
	return &text.Range{
		Start: text.Position{Line: *start.Line, Character: *start.Character},
		End:   text.Position{Line: *end.Line, Character: *end.Character},
	}, true
}

func (s *server) didChange(params []byte) error {
	var p struct {
		TextDocument struct {
			documentRef
			Version int32
		}
		ContentChanges []contentChange
	}
	err := json.Unmarshal(params, &p)
	if p.TextDocument.URI == "" {
		s.doubtAll()
	}
	b := s.lookUp(p.TextDocument.documentRef)
	if b == nil {
		return fmt.Errorf("%q is not open", p.TextDocument.URI)
	}
	disk := b.disk.reread(s.pathOf(b)) // only this goroutine writes b.disk

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.raise()
	sent, skipped := b.sent, p.TextDocument.Version-b.version-1
	b.version, b.disk = p.TextDocument.Version, disk
	b.revision++
	for _, change := range p.ContentChanges {
		r, complete := change.parts()
		if err != nil || !complete {
			b.doubt = doubtMissed
			return errors.Join(errors.New("malformed change"), err)
		}
		s.change(b, r, *change.Text)
	}
	s.doubtMangled(b, params)
	s.noteText(b, sent, skipped)
	if slices.ContainsFunc(p.ContentChanges, contentChange.mayBeCompletion) {
		s.noticeTakeBack(b)
	}
	if !b.editing {
		b.sent = nil // it was left unconfirmed, and the version that it was for is gone
	}
	if disk.info != nil && disk.info != b.baseline.info && b.doc.Equal(strings.TrimPrefix(disk.text, text.BOM)) {
		b.baseline = disk // the editor has reloaded the file
	}
	s.publish()
	return nil
}

// change applies one change to a buffer, and moves all that is tied to its text.
func (s *server) change(b *buffer, r *text.Range, with string) {
	if s.profile.menusBreak && b.sent == nil {
		b.menu.typed(b.doc, r, with)
	}
	for _, shift := range b.replace(r, with, s.encoding) {
		if b.sent != nil {
			b.menu.at = shift.Move(text.Range{Start: b.menu.at, End: b.menu.at}).Start
		}
		if s.cursor.document == b.id {
			s.cursor.Range = shift.Move(s.cursor.Range)
		}
		for _, run := range s.runs {
			if run.asked.document == b.id {
				run.asked.Range = shift.Move(run.asked.Range)
			}
		}
		b.findings = moveFindings(b.findings, shift)
		if b.sent == nil && r != nil {
			s.cursor = spot{b.id, text.Range{Start: shift.End, End: shift.End}}
		}
	}
	b.typedAt = time.Now()
	if b.sent != nil && b.doc.Equal(b.sent.after) {
		b.sent.seen, b.sent, b.typedAt = true, nil, time.Time{}
	}
}

func (s *server) didSave(params []byte) error {
	var p struct {
		TextDocument documentRef
		Text         *string
	}
	if err := json.Unmarshal(params, &p); err != nil {
		return err
	}
	b := s.lookUp(p.TextDocument)
	if b == nil || b.untitled {
		return nil
	}
	disk := readFile(s.pathOf(b))

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.raise()
	defer s.publish()
	b.baseline, b.disk = disk, disk
	b.menu, b.warned = menuGuess{}, false
	// Helix saves in the background, so the saved text can be older than ours. It is only a last resort.
	if b.doubt != "" && p.Text != nil {
		b.revision++
		s.change(b, nil, *p.Text)
		s.doubtMangled(b, params)
	}
	return nil
}

func (s *server) didClose(p *struct{ TextDocument documentRef }) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close(s.idOf(p.TextDocument))
	s.publish()
}

func (s *server) close(id documentID) {
	b := s.buffers[id]
	if b == nil {
		return
	}
	delete(s.buffers, id)
	b.closed = true
	s.changed.raise()
	s.sendDiagnostics(b, nil)
}
