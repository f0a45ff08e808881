package buffers

import (
	"slices"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// A Notice is a diagnostic that must be seen, so it moves to another buffer when its own is closed.
type Notice struct {
	At            *Mark // nil follows the cursor
	Severity      protocol.DiagnosticSeverity
	Code, Message string
}

// SetNotices replaces all notices.
func (s *Store) SetNotices(notices []Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notices = notices
	s.publish()
}

// NoticeLine returns the line on which a notice that follows the cursor stands.
func (s *Store) NoticeLine() Location {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.visible(s.cursor)
}

// FindingsAt returns the findings of reviews on the lines of a location.
func (s *Store) FindingsAt(at Location) (found []client.Diagnostic) {
	s.with(at.Document, func(b *buffer) {
		found = slices.DeleteFunc(slices.Clone(b.findings), func(f client.Diagnostic) bool { return !at.SharesLine(Location{b.ID, f.Range}) })
	})
	return found
}

// AddFindings adds findings on a snapshot, where their text has gone since. It returns how many still have theirs.
func (s *Store) AddFindings(on *Snapshot, found []client.Diagnostic, limit int) int {
	s.with(on.ID, func(b *buffer) {
		for _, shift := range shifts(on.Content.Text, b.doc.Text(), s.client.Encoding) {
			found = moveFindings(found, shift)
		}
		b.findings = slices.Concat(found, b.findings)[:min(limit, len(found)+len(b.findings))]
		s.publish()
	})
	return len(found)
}

// DropFindings removes a document's findings that fit. fits must not call the store.
func (s *Store) DropFindings(id ID, fits func(client.Diagnostic) bool) {
	s.with(id, func(b *buffer) {
		b.findings = slices.DeleteFunc(b.findings, fits)
		s.publish()
	})
}

// moveFindings moves findings with their text, and drops those whose text is gone.
func moveFindings(findings []client.Diagnostic, shift text.Shift) []client.Diagnostic {
	kept := findings[:0]
	for _, f := range findings {
		was := f.Range
		if f.Range = shift.Move(was); was.Empty() || !f.Range.Empty() {
			kept = append(kept, f)
		}
	}
	return kept
}

// publish sends the diagnostics of each buffer in which they have changed.
// For an editor that is behind it waits, and then sends only what holds by then.
func (s *Store) publish() {
	if s.client.Behind() {
		s.catchUp()
		return
	}
	notices := map[ID][]client.Diagnostic{}
	for _, n := range s.notices {
		at := s.cursor
		if n.At != nil {
			at = n.At.at
		}
		at = s.visible(at)
		notices[at.Document] = append(notices[at.Document], client.Diagnostic{Range: at.Range, Severity: n.Severity, Code: n.Code, Message: n.Message})
	}
	for id, b := range s.buffers {
		s.sendDiagnostics(b, slices.Concat(notices[id], b.takenBackNotice(), b.findings, s.passageDiagnostics(b)))
	}
}

// visible returns the first line of a location. If its document is closed, that of the cursor or of any buffer will do.
func (s *Store) visible(at Location) Location {
	if s.buffers[at.Document] == nil {
		at = s.cursor
	}
	if s.buffers[at.Document] == nil {
		at = Location{}
		for id := range s.buffers {
			at.Document = max(at.Document, id)
		}
	}
	b := s.buffers[at.Document]
	if b == nil {
		return Location{}
	}
	line := min(at.Start.Line, b.doc.LineCount()-1)
	if line > 0 && line == b.doc.LineCount()-1 && b.doc.Line(line) == "" {
		line-- // not every editor shows the line after the final newline
	}
	return Location{b.ID, b.doc.Span(line, line)}
}

func (s *Store) catchUp() {
	if s.catchingUp {
		return
	}
	s.catchingUp = s.client.Go(func() {
		if s.client.AwaitReader() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.catchingUp = false
			s.publish()
		}
	})
}

func (s *Store) sendDiagnostics(b *buffer, diagnostics []client.Diagnostic) {
	if !slices.Equal(diagnostics, b.published) {
		b.published = diagnostics
		s.client.Publish(b.URI, diagnostics)
	}
}
