package buffers

import (
	"crypto/sha256"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// When Helix accepts a completion, it first goes back to the text that the buffer had when the menu opened, and so
// removes the edits that have landed since. Its undo also goes back to an earlier text. But a completion inserts
// its item at once, and comes after a preview of that item, which took versions that Helix did not report.
const (
	maxHistory = 128 // changes; a menu lasts for one word

	// How soon an insertion must follow the step back. With no preview, which is an option,
	// two quick undos look the same, so the edits are only offered.
	afterPreview   = time.Second
	withoutPreview = 100 * time.Millisecond
)

// A pastText is a text that a buffer has held.
type pastText struct {
	sum       [sha256.Size]byte
	since     time.Time
	edit      *edit // the edit that led to it, if it was ours
	previewed bool  // versions were skipped on the way to it
}

// removedEdits are those that a completion took back, and that the user is offered.
type removedEdits struct {
	edits   []*edit
	offered string // the text that the last offer leads to
	warned  bool   // a diagnostic tells of them, until the next save
}

// noteText adds the buffer's text to its history. expected is the edit that was on its way before the change.
func (s *Store) noteText(b *buffer, expected *edit, skippedVersions int32) {
	if !s.client.MenusTakeBack || b.redrawn {
		return
	}
	current := b.doc.Text()
	now := pastText{sum: sha256.Sum256([]byte(current)), since: time.Now(), previewed: skippedVersions > 0}
	if expected != nil && expected.state == seen {
		now.edit = expected
	}
	if len(b.history) == maxHistory {
		b.history = slices.Delete(b.history, 0, 1)
	}
	b.history = append(b.history, now)
	if r := &b.removed; len(r.edits) > 0 && r.offered != "" && current == r.offered {
		r.edits, r.offered = r.edits[1:], ""
	}
}

// mayBeCompletion reports whether a change inserts more than a key does.
func (c contentChange) mayBeCompletion() bool {
	return utf8.RuneCountInString(strings.TrimSpace(*c.Text)) > 1
}

// noticeTakeBack is called after such an insertion. If that was a completion which removed edits, it makes them again.
func (s *Store) noticeTakeBack(b *buffer) {
	n := len(b.history)
	if n < 4 {
		return
	}
	back, insertion := b.history[n-2], b.history[n-1]
	gap := insertion.since.Sub(back.since)
	sure := back.previewed && gap < afterPreview
	redone := insertion.sum == b.history[n-3].sum
	if back.edit != nil || insertion.edit != nil || redone || !sure && gap >= withoutPreview {
		return
	}
	removed := editsSince(b.history[:n-2], back.sum)
	switch {
	case len(removed) == 0:
	case sure:
		b.typedAt = time.Time{} // the user may be about to save and quit
		s.client.Go(func() { s.putBack(b, removed) })
	default:
		s.reportTakenBack(b, removed)
	}
}

// editsSince returns the edits made since the buffer last held a text, or none if it never did.
func editsSince(history []pastText, sum [sha256.Size]byte) []*edit {
	var edits []*edit
	for _, past := range slices.Backward(history) {
		if past.sum == sum {
			slices.Reverse(edits)
			return edits
		}
		if past.edit != nil {
			edits = append(edits, past.edit)
		}
	}
	return nil
}

// putBack makes edits again, and offers those that do not land.
func (s *Store) putBack(b *buffer, edits []*edit) {
	for i, e := range edits {
		d := &delivery{Edit: editor.Edit{Base: e.before, Result: e.after}, store: s, to: b, announce: unannounced}
		if d.run(s.client.Context()).State != change.Applied {
			s.locked(func() { s.reportTakenBack(b, edits[i:]) })
			return
		}
	}
}

func (s *Store) reportTakenBack(b *buffer, edits []*edit) {
	b.removed.edits, b.removed.warned = append(b.removed.edits, edits...), true
	s.publish()
	s.client.Tell(client.Warning, "acp: a completion removed the edit to "+filepath.Base(b.Path))
}

// takenBackNotice returns the diagnostic that tells of removed edits, if one is due.
func (b *buffer) takenBackNotice() []client.Diagnostic {
	if len(b.removed.edits) == 0 || !b.removed.warned {
		return nil
	}
	return []client.Diagnostic{{
		Range: b.doc.Span(0, 0), Severity: protocol.DiagnosticSeverityWarning, Code: "removed",
		Message: "a completion removed the agent's edit (put it back with a code action)",
	}}
}

// OfferRemoved returns the edit that makes a document's oldest removed edit again, or nil, and whether it marks conflicts.
func (s *Store) OfferRemoved(id ID) (_ *protocol.WorkspaceEdit, markers bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for b := s.buffers[id]; b != nil && len(b.removed.edits) > 0; {
		e, current := b.removed.edits[0], b.doc.Text()
		merged, conflicts := text.Merge(e.before, current, e.after)
		if merged != current {
			b.removed.offered = merged
			return new(s.client.WorkspaceEdit(b.URI, b.version, text.Edits(current, merged, s.client.Encoding))), conflicts > 0
		}
		b.removed.edits = b.removed.edits[1:] // the user has it back by other means
		s.publish()
	}
	return nil, false
}
