package ledger

import (
	"slices"

	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/repo"
)

// prune removes the git objects and the ignored files that no record needs.
// What it cannot remove goes with the session.
func (l *Ledger) prune() {
	unused := l.IgnoredStore().IDs()
	if l.gitStore.IsEmpty() && len(unused) == 0 {
		return
	}
	var keep []*repo.Change
	for _, name := range append(l.records.undoNames(), heldRecord, journalRecord) {
		rec, err := l.records.load(name)
		if err != nil {
			return
		}
		keep = append(keep, rec.Git.Change())
		unused = slices.DeleteFunc(unused, func(id string) bool {
			return slices.ContainsFunc(rec.Ignored, func(set *ignored.Set) bool { return set.ID == id })
		})
	}
	_ = l.gitStore.Prune(keep...)
	for _, id := range unused {
		_ = l.IgnoredStore().Remove(id)
	}
}
