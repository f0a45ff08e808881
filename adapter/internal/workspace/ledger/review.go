package ledger

import (
	"context"
	"fmt"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
)

// A Request says what is to be done with which of a session's changes.
type Request struct {
	Action change.Action
	change.Selection
	Editor editor.Editor // may be nil

	Markers       bool   // write conflicts between markers; those that cannot be written so are left
	SkipConflicts bool   // undo or redo the files that have no conflict, and leave the others
	ByPerson      bool   // a person asked, not a model
	Shown         string // if set, the diff that the user saw: nothing is applied or discarded unless it is still the diff
	Branch        string // if set, the held commits are taken as this new branch, and no file is changed
	// Confirm, if set, says whether the held changes are as shown, for those that a diff leaves out.
	Confirm func(held change.Report) bool
}

// A review is a request, with what it needs of the workspace.
type review struct {
	Request
	open   Buffers
	permit func(Batch) error
}

// Review applies, discards, undoes or redoes a selection of changes. Each is a merge into what the
// user has now. If permit refuses what would be applied or redone, nothing is.
func (l *Ledger) Review(ctx context.Context, request Request, open Buffers, permit func(Batch) error) (change.Report, error) {
	r := review{request, open, permit}
	switch r.Action {
	case change.ActionApply:
		return l.applyHeld(ctx, r)
	case change.ActionDiscard:
		return l.discard(r)
	case change.ActionUndo:
		return l.undo(ctx, r)
	case change.ActionRedo:
		return l.redo(ctx, r)
	}
	return change.Report{}, fmt.Errorf("unknown action %q", r.Action)
}
