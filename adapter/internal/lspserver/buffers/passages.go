package buffers

import (
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// maxShownPassages bounds the diagnostics of one buffer, which are all sent again whenever one moves.
const maxShownPassages = 200

// A Passage is some lines of a text. It is a diagnostic in each buffer of its file that has those lines,
// if only with other spacing, as a formatter leaves them.
type Passage struct {
	Key        string
	Start, End int  // from zero, without End
	Exact      bool // other spacing makes it another passage
	Message    string
	Underline  Underline
}

// Underline says which lines of a passage its diagnostic stands on.
type Underline int

// The choices.
const (
	AllLines Underline = iota
	FirstLine
	LastLine
)

// A MarkedText is a file as it was at some time, with passages in it.
type MarkedText struct {
	Text     string
	Passages []Passage
}

// A Placed is a passage with the lines that it has in a buffer now.
type Placed struct {
	*Passage
	First, Last int
}

// passages are a store's marked texts. Its lock guards them.
type passages struct {
	byPath map[string][]MarkedText
	hidden bool
	edited map[string]bool // by key, for those that a buffer has had: whether it has lost them since
}

// SetPassages replaces all passages. Hidden ones are followed, but are no diagnostics.
func (s *Store) SetPassages(byPath map[string][]MarkedText, hidden bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edited := map[string]bool{}
	for _, texts := range byPath {
		for _, t := range texts {
			for _, p := range t.Passages {
				if was, seen := s.passages.edited[p.Key]; seen {
					edited[p.Key] = was
				}
			}
		}
	}
	s.passages = passages{byPath, hidden, edited}
	for _, b := range s.buffers {
		s.placePassages(b)
	}
	s.publish()
}

// PassagesIn returns the passages that a buffer has.
func (s *Store) PassagesIn(id ID) (placed []Placed) {
	s.with(id, func(b *buffer) { placed = slices.Clone(b.placed) })
	return placed
}

// IsEdited reports whether a buffer has had a passage, and no longer has.
func (s *Store) IsEdited(key string) bool {
	return s.holds(func() bool { return s.passages.edited[key] })
}

// placePassages looks for the passages of a buffer's file in its text.
func (s *Store) placePassages(b *buffer) {
	b.placed, b.misplaced = nil, false
	for _, t := range s.passages.byPath[b.Path] {
		for _, p := range t.Passages {
			if _, seen := s.passages.edited[p.Key]; seen {
				s.passages.edited[p.Key] = true
			}
		}
		b.placed = append(b.placed, t.placeIn(b.doc.Text())...)
	}
	for _, p := range b.placed {
		s.passages.edited[p.Key] = false
	}
}

// movePassages follows a change without reading the text, unless it touches one of them.
func (b *buffer) movePassages(shift text.Shift) {
	added := shift.End.Line - shift.Replaced.End.Line
	for i, p := range b.placed {
		switch {
		case shift.Replaced.End.Line < p.First:
			b.placed[i] = Placed{p.Passage, p.First + added, p.Last + added}
		case shift.Replaced.Start.Line <= p.Last:
			b.misplaced = true
		}
	}
}

func (t MarkedText) placeIn(current string) (placed []Placed) {
	before, after := plainLines(t.Text), plainLines(current)
	was, now := text.Lines(before), text.Lines(after)
	// With one more line, a passage at the end has a line after it like any other.
	moves := shifts(before+".", after+".", text.UTF8)
	for i, p := range t.Passages {
		r := text.Range{Start: text.Position{Line: p.Start}, End: text.Position{Line: p.End}}
		for _, shift := range moves {
			r = shift.Move(r)
		}
		first, last := r.Lines()
		if r.Empty() || last >= len(now) || p.End > len(was) {
			continue
		}
		want, got := strings.Join(was[p.Start:p.End], ""), strings.Join(now[first:last+1], "")
		if want == got || !p.Exact && text.SameButForSpacing(want, got) {
			placed = append(placed, Placed{&t.Passages[i], first, last})
		}
	}
	return placed
}

// plainLines returns a text without the differences that editors make on their own.
func plainLines(s string) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.TrimPrefix(s, text.BOM), "\r\n", "\n"), "\n") + "\n"
}

func (s *Store) passageDiagnostics(b *buffer) (diagnostics []client.Diagnostic) {
	if s.passages.hidden {
		return nil
	}
	for _, p := range b.placed[:min(len(b.placed), maxShownPassages)] {
		switch p.Underline {
		case FirstLine:
			p.Last = p.First
		case LastLine:
			p.First = p.Last
		}
		diagnostics = append(diagnostics, client.Diagnostic{
			Range: b.doc.Span(p.First, p.Last), Severity: protocol.DiagnosticSeverityInformation, Code: "change", Message: p.Message,
		})
	}
	return diagnostics
}
