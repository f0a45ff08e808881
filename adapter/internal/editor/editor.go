// Package editor says what the rest of the program needs of an editor: its buffers, and edits to them.
package editor

import (
	"context"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
)

// A Buffer is a file as an editor or a host holds it.
type Buffer struct {
	Path         string // absolute, with links resolved; an untitled buffer has a made-up one
	Text         string
	Dirty        bool   // it differs from its file, or has no file yet
	UnsafeReason string `json:"Doubt"` // why changes to it must be held; usually empty
	InStep       bool   // it is dirty, and its file is known to be as the editor last loaded or saved it
	Loaded       string // what that was, if the buffer is dirty and not in step
}

// An Editor gives access to the user's open buffers.
type Editor interface {
	// Buffers returns the open buffers at or under root. A clean buffer whose
	// file has moved on is left out.
	Buffers(ctx context.Context, root string) (buffers []Buffer, notes []string)
	// Edit merges e into the buffer as it is by then, and confirms the outcome.
	Edit(ctx context.Context, e Edit) Edited
}

// A SaveLog is an Editor that remembers the user's saves, so that they can be told from an agent's writes.
type SaveLog interface {
	// Saves returns the saves at or under root since a time, the oldest first. Their buffers may have been closed.
	Saves(ctx context.Context, root string, since time.Time) []Save
}

// A Save is one write of a buffer to its file.
type Save struct {
	Path   string // absolute, with links resolved
	Before string // the file as the editor had last loaded or saved it
	After  string // the file as it was saved
	At     time.Time
}

// An Edit asks for the change from Base to Result to be made in a buffer.
type Edit struct {
	Path, Base, Result string
	Markers            bool // write conflicts between markers instead of refusing them
	OverSpacing        bool // it takes a change back, and wins where the buffer differs from Base in white space alone
}

// Merged returns the text that a buffer holding current should get, and false
// if there is a conflict that e does not allow.
func (e Edit) Merged(current string) (string, bool) {
	merge := text.Merge
	if e.OverSpacing {
		merge = text.MergeOverSpacing
	}
	merged, conflicts := merge(e.Base, current, e.Result)
	return merged, conflicts == 0 || e.Markers
}

// Edited is the outcome of an Edit.
type Edited struct {
	State  change.State // Applied, Unconfirmed, Held or Conflict
	Reason string
	// Before and After are the buffer's text around an edit that was sent.
	Before, After string
}
