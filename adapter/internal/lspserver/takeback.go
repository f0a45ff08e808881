package lspserver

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
	edit      *sentEdit // the edit that led to it, if it was ours
	previewed bool      // versions were skipped on the way to it
}

// noteText adds the buffer's text to its history. sent is the edit that was on its way before the change.
func (s *server) noteText(b *buffer, sent *sentEdit, skippedVersions int32) {
	if !s.profile.menusTakeBack {
		return
	}
	current := b.doc.Text()
	now := pastText{sum: sha256.Sum256([]byte(current)), since: time.Now(), previewed: skippedVersions > 0}
	if sent != nil && sent.seen {
		now.edit = sent
	}
	if len(b.history) == maxHistory {
		b.history = slices.Delete(b.history, 0, 1)
	}
	b.history = append(b.history, now)
	if len(b.takenBack) > 0 && b.offered != "" && current == b.offered {
		b.takenBack, b.offered = b.takenBack[1:], ""
	}
}

// mayBeCompletion reports whether a change inserts more than a key does.
func (c contentChange) mayBeCompletion() bool {
	return utf8.RuneCountInString(strings.TrimSpace(*c.Text)) > 1
}

// noticeTakeBack is called after such an insertion. If that was a completion which removed edits, it makes them again.
func (s *server) noticeTakeBack(b *buffer) {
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
		s.workers.start(func() { s.locked(func() { s.putBack(b, removed) }) })
	default:
		s.reportTakenBack(b, removed)
	}
}

// editsSince returns the edits made since the buffer last held a text, or none if it never did.
func editsSince(history []pastText, sum [sha256.Size]byte) []*sentEdit {
	var edits []*sentEdit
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
func (s *server) putBack(b *buffer, edits []*sentEdit) {
	for i, e := range edits {
		d := &delivery{Edit: editor.Edit{Base: e.before, Result: e.after}, to: b, announce: unannounced}
		if s.deliver(s.ctx, d).State != change.Applied {
			s.reportTakenBack(b, edits[i:])
			return
		}
	}
}

func (s *server) reportTakenBack(b *buffer, edits []*sentEdit) {
	b.takenBack, b.warned = append(b.takenBack, edits...), true
	s.publish()
	s.tell(protocol.MessageTypeWarning, "acp: a completion removed the edit to "+filepath.Base(b.path))
}

// takenBackNotice returns the diagnostic that tells of removed edits, if one is due.
func (b *buffer) takenBackNotice() []diagnostic {
	if len(b.takenBack) == 0 || !b.warned {
		return nil
	}
	const message = "a completion removed the agent's edit (put it back with a code action)"
	return []diagnostic{{finding{b.doc.Span(0, 0), protocol.DiagnosticSeverityWarning, message}, "removed"}}
}

// offerTakenBack adds the action that makes the oldest removed edit again.
func (s *server) offerTakenBack(m *menu, b *buffer) {
	for len(b.takenBack) > 0 {
		e, current := b.takenBack[0], b.doc.Text()
		merged, conflicts := text.Merge(e.before, current, e.after)
		if merged == current { // the user has it back by other means
			b.takenBack = b.takenBack[1:]
			continue
		}
		title := "acp: Put back the removed edit"
		if conflicts > 0 {
			title += ", with conflict markers"
		}
		b.offered = merged
		edit := s.wireEdit(b.uri, b.version, text.Edits(current, merged, s.encoding))
		*m = append(*m, protocol.CodeAction{Title: title, Kind: new(quickFix), Edit: &edit})
		return
	}
}
