package lspserver

import (
	"slices"

	"go.lsp.dev/protocol"
)

const diagnosticSource = "acp"

// A diagnostic is a finding, a question or a notice of held changes.
type diagnostic struct {
	finding
	code string
}

// publish sends the diagnostics of each buffer in which they have changed.
// For an editor that is behind it waits, and then sends only what holds by then.
func (s *server) publish() {
	if s.out.behind() {
		s.catchUp()
		return
	}
	wanted := map[documentID][]diagnostic{}
	notice := func(at spot, severity protocol.DiagnosticSeverity, code, message string) {
		if at, ok := s.visible(at); ok {
			wanted[at.document] = append(wanted[at.document], diagnostic{finding{at.Range, severity, message}, code})
		}
	}
	for _, r := range s.asking() {
		q := r.result.Question
		notice(s.cursor, protocol.DiagnosticSeverityWarning, "question",
			label(r.agent)+" asks: "+oneLine(q.Title+" "+q.URL, maxQuotedLine)+" (allow or reject with a code action)")
	}
	for _, c := range s.conversations {
		if c.awaitsDecision() {
			notice(c.last.asked, protocol.DiagnosticSeverityInformation, "held",
				label(c.agent)+": changes are held: "+oneLine(heldReason(c.held), maxQuotedLine)+" (apply or discard with a code action)")
		}
	}
	for id, b := range s.buffers {
		diagnostics := slices.Concat(wanted[id], b.takenBackNotice())
		for _, f := range b.findings {
			diagnostics = append(diagnostics, diagnostic{f, "review"})
		}
		s.sendDiagnostics(b, diagnostics)
	}
}

// visible returns the first line of a spot. If its document is closed, that of the cursor or of any buffer will do.
func (s *server) visible(at spot) (spot, bool) {
	if s.buffers[at.document] == nil {
		at = s.cursor
	}
	if s.buffers[at.document] == nil {
		at = spot{}
		for id := range s.buffers {
			at.document = max(at.document, id)
		}
	}
	b := s.buffers[at.document]
	if b == nil {
		return spot{}, false
	}
	line := min(at.Start.Line, b.doc.LineCount()-1)
	if line > 0 && line == b.doc.LineCount()-1 && b.doc.Line(line) == "" {
		line-- // not every editor shows the line after the final newline
	}
	return spot{at.document, b.doc.Span(line, line)}, true
}

func (s *server) catchUp() {
	if s.catchingUp {
		return
	}
	s.catchingUp = s.workers.start(func() {
		if s.out.awaitReader(s.ctx) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.catchingUp = false
			s.publish()
		}
	})
}

func (s *server) sendDiagnostics(b *buffer, diagnostics []diagnostic) {
	if slices.Equal(diagnostics, b.published) {
		return
	}
	b.published = diagnostics
	params := protocol.PublishDiagnosticsParams{URI: b.uri, Diagnostics: []protocol.Diagnostic{}}
	for _, d := range diagnostics {
		params.Diagnostics = append(params.Diagnostics, protocol.Diagnostic{
			Range: wireRange(d.at), Severity: d.severity, Code: protocol.String(d.code),
			Source: protocol.NewOptional(diagnosticSource), Message: protocol.String(d.message),
		})
	}
	s.notify(protocol.MethodTextDocumentPublishDiagnostics, &params)
}
