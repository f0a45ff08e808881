package buffers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/text"
)

// A Ref names a document in a message.
type Ref struct{ URI string }

// DidOpen handles that notification, and returns the new buffer.
func (s *Store) DidOpen(params []byte) (Info, error) {
	var p struct {
		TextDocument struct {
			URI, LanguageID string
			Version         int32
			Text            *string
		}
	}
	err := json.Unmarshal(params, &p)
	opened := p.TextDocument
	if opened.URI == "" || opened.Text == nil {
		return Info{}, errors.Join(errors.New("no uri or no text"), err)
	}
	b := &buffer{
		Info: Info{ID: IDOf(opened.URI), URI: uri.URI(opened.URI), Path: FilePath(opened.URI), Language: opened.LanguageID},
		doc:  text.NewDocument(*opened.Text, s.client.Encoding), opened: *opened.Text, version: opened.Version,
		editing: make(chan struct{}, 1),
	}
	if err != nil {
		b.unsafeReason = unsafeMissed
	}
	s.checkBytes(b, params)
	b.disk = readFile(b.Path)
	b.baseline = b.disk

	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Path == "" {
		s.untitled++
		b.Untitled, b.Path = true, filepath.Join(s.dir, "untitled-"+strconv.Itoa(s.untitled), untitledName(opened.URI))
		if uri.URI(b.ID).IsFile() {
			b.unsafeReason = unsafeUnnamed // Neovim calls every such buffer file://, and cannot edit one
		}
	}
	if first := s.buffers[b.ID]; first != nil && first.URI != b.URI || s.buffers[twinID(opened.URI)] != nil {
		b.ID = twinID(opened.URI)
	}
	s.close(s.buffers[b.ID])
	s.buffers[b.ID] = b
	s.noteText(b, nil, 0)
	s.placePassages(b)
	if s.buffers[s.cursor.Document] == nil {
		s.cursor = Location{Document: b.ID}
	}
	s.publish()
	return b.Info, nil
}

// checkBytes distrusts a buffer if decoding its text has changed the number of units in a line.
func (s *Store) checkBytes(b *buffer, params []byte) {
	if s.client.Encoding == text.UTF8 && !utf8.Valid(params) {
		b.unsafeReason = unsafeBytes
	}
}

// DistrustAll keeps edits out of every buffer until it is saved, for a change to one of them may have been missed.
func (s *Store) DistrustAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.buffers {
		b.unsafeReason = cmp.Or(b.unsafeReason, unsafeMissed)
	}
}

// withFile returns a document's buffer, or nil, and its file as it was last read.
func (s *Store) withFile(document string) (b *buffer, path string, disk file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b = s.find(document); b == nil {
		return nil, "", file{}
	}
	return b, b.Path, b.disk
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

// DidChange handles that notification.
func (s *Store) DidChange(params []byte) error {
	var p struct {
		TextDocument struct {
			URI     string
			Version int32
		}
		ContentChanges []contentChange
	}
	err := json.Unmarshal(params, &p)
	if p.TextDocument.URI == "" {
		s.DistrustAll()
	}
	b, path, disk := s.withFile(p.TextDocument.URI)
	if b == nil {
		return fmt.Errorf("%q is not open", p.TextDocument.URI)
	}
	disk = disk.reread(path)

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.revised(b)
	expected, skipped := b.expected(), p.TextDocument.Version-b.version-1
	b.version, b.disk = p.TextDocument.Version, disk
	for _, c := range p.ContentChanges {
		r, complete := c.parts()
		if err != nil || !complete {
			b.unsafeReason = unsafeMissed
			return errors.Join(errors.New("malformed change"), err)
		}
		s.change(b, r, *c.Text)
	}
	s.checkBytes(b, params)
	s.noteText(b, expected, skipped)
	if slices.ContainsFunc(p.ContentChanges, contentChange.mayBeCompletion) {
		s.noticeTakeBack(b)
	}
	if disk.info != nil && disk.info != b.baseline.info && b.doc.Equal(strings.TrimPrefix(disk.text, text.BOM)) {
		b.baseline, b.misplaced = disk, true // the editor has reloaded the file
	}
	return nil
}

// change applies one change to a buffer, and moves all that is tied to its text.
func (s *Store) change(b *buffer, r *text.Range, with string) {
	expected := b.expected()
	if s.client.MenusBreak && expected == nil {
		b.menu.typed(b.doc, r, with)
	}
	for _, shift := range b.replace(r, with, s.client.Encoding) {
		if expected != nil {
			b.menu.at = shift.Move(text.Range{Start: b.menu.at, End: b.menu.at}).Start
		}
		s.cursor.move(b.ID, shift)
		for m := range s.marks {
			m.at.move(b.ID, shift)
		}
		b.findings = moveFindings(b.findings, shift)
		b.movePassages(shift)
		if expected == nil && r != nil {
			s.cursor = Location{b.ID, text.Range{Start: shift.End, End: shift.End}}
		}
	}
	b.typedAt = time.Now()
	if expected != nil && b.doc.Equal(expected.after) {
		expected.state, b.typedAt, b.misplaced = seen, time.Time{}, true
	}
}

// revised ends a message that has changed a buffer's text.
func (s *Store) revised(b *buffer) {
	b.revision++
	if e := b.expected(); e != nil && e.state == overdue {
		e.state = dropped // the version that it was for is gone
	}
	if b.misplaced {
		s.placePassages(b)
	}
	s.changed.Raise()
	s.publish()
}

// DidSave handles that notification.
func (s *Store) DidSave(params []byte) error {
	var p struct {
		TextDocument Ref
		Text         *string
	}
	if err := json.Unmarshal(params, &p); err != nil {
		return err
	}
	b, path, _ := s.withFile(p.TextDocument.URI)
	if b == nil || b.Untitled {
		return nil
	}
	disk := readFile(path)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved.add(path, b.baseline, disk)
	b.baseline, b.disk = disk, disk
	b.menu, b.removed.warned = menuGuess{}, false
	// Helix saves in the background, so the saved text can be older than ours. It is only a last resort.
	if b.unsafeReason != "" && p.Text != nil {
		s.change(b, nil, *p.Text)
		s.checkBytes(b, params)
		s.revised(b)
	}
	s.placePassages(b) // A formatter may have taken one apart, and put it together again.
	s.changed.Raise()
	s.publish()
	return nil
}

// DidClose handles that notification.
func (s *Store) DidClose(p *struct{ TextDocument Ref }) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close(s.find(p.TextDocument.URI))
	s.publish()
}

func (s *Store) close(b *buffer) {
	if b == nil {
		return
	}
	delete(s.buffers, b.ID)
	b.closed = true
	s.changed.Raise()
	s.sendDiagnostics(b, nil)
}
