package buffers

import (
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// Why the text of a buffer cannot be trusted with edits. Each ends in its cure.
const (
	unsafeMissed  = "the editor's text is out of step; save the file"
	unsafeBytes   = "the buffer has bytes that are not UTF-8; close it"
	unsafeUnnamed = "the buffer has no name; save it under one"
	unsafeCR      = "the buffer has a bare carriage return; close it"
	unsafeTwice   = "the file is unsaved in two buffers; close one"
	unsafeClosed  = "the buffer was closed"
)

// A buffer is a document that is open in the editor. The store's lock guards it.
type buffer struct {
	Info
	doc          *text.Document
	opened       string // its first text
	version      int32
	revision     int       // counts changes, since versions may repeat
	typedAt      time.Time // the last change that was not our own edit
	unsafeReason string
	closed       bool

	// LSP has no dirty flag, so the text is compared with its baseline:
	// the file as it was when the buffer was opened or saved, or when the two last agreed.
	baseline, disk file

	editing  chan struct{} // holds a token while an edit is under way
	lastEdit *edit

	menu    menuGuess    // if the editor's menus break
	history []pastText   // if its menus take back; oldest first
	removed removedEdits // by such a menu
	redrawn bool         // its owner makes such edits again

	placed    []Placed
	misplaced bool // the message that is being read may have added or removed one of those
	findings  []client.Diagnostic
	published []client.Diagnostic
}

// content returns the buffer as turns see it.
func (b *buffer) content() editor.Buffer {
	current, reason := b.doc.Text(), b.unsafeReason
	if reason == "" && strings.Count(current, "\r") != strings.Count(current, "\r\n") {
		reason = unsafeCR // some editors take it for a line break, and some do not
	}
	return editor.Buffer{Path: b.Path, Text: current, Dirty: !b.baseline.holds(current), UnsafeReason: reason}
}

// expected returns the edit that has been sent and may yet come back, or nil.
func (b *buffer) expected() *edit {
	if e := b.lastEdit; e != nil && (e.state == sent || e.state == overdue) {
		return e
	}
	return nil
}

// movedOn reports whether the buffer is no longer the one that an edit was made for.
func (b *buffer) movedOn(e *edit) bool { return b.revision != e.revision || b.closed }

// replace applies one change, and returns how it moved the rest of the text.
// A change without a range is the whole new text.
func (b *buffer) replace(r *text.Range, s string, encoding text.Encoding) []text.Shift {
	if r != nil {
		shift, ok := b.doc.Replace(*r, s)
		if !ok && b.unsafeReason == "" {
			b.unsafeReason = unsafeMissed
		}
		return []text.Shift{shift}
	}
	moves := shifts(b.doc.Text(), s, encoding)
	b.doc = text.NewDocument(s, encoding)
	if b.unsafeReason != unsafeUnnamed {
		b.unsafeReason = ""
	}
	return moves
}

// shifts returns the moves that take a range of before to its place in after.
func shifts(before, after string, encoding text.Encoding) []text.Shift {
	if before == after {
		return nil
	}
	var moves []text.Shift
	for _, e := range slices.Backward(text.Edits(before, after, encoding)) {
		moves = append(moves, e.Shift(encoding))
	}
	return moves
}
