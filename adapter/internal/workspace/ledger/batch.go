package ledger

import (
	"slices"

	"acpbridge/adapter/internal/change"
)

// A Batch is changes that are applied, held and undone together.
type Batch struct {
	Files   []*Change // in the order of their paths
	Git     *Git      // may be nil
	Ignored Ignored
}

// IsEmpty reports whether the batch has no change.
func (b Batch) IsEmpty() bool {
	return len(b.Files) == 0 && b.Git.Change() == nil && b.Ignored.isEmpty()
}

// ByPath returns the changes to files.
func (b Batch) ByPath() map[string]*Change {
	changes := make(map[string]*Change, len(b.Files))
	for _, c := range b.Files {
		changes[c.Path] = c
	}
	return changes
}

// HoldRest holds the parts that are not decided yet.
func (b Batch) HoldRest(reason change.Reason) {
	HoldRest(b.Files, reason)
	b.Ignored.in(change.Undecided).Set(change.Held, reason)
	if b.Git.isUndecided() {
		b.Git.Set(change.Held, reason)
	}
}

// HeldWith returns the reason to hold the rest of a batch with the first part that is held, if one is.
func (l *Ledger) HeldWith(b Batch) change.Reason {
	if b.Git.IsHeld() {
		return change.HeldWith(gitName)
	}
	if b.Ignored.isHeld() {
		return change.HeldWith(ignoredName)
	}
	if i := slices.IndexFunc(b.Files, (*Change).IsHeld); i >= 0 {
		return change.HeldWith(l.display(b.Files[i].Path))
	}
	return change.Reason{}
}
