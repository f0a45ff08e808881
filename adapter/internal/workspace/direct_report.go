package workspace

import (
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/checkpoint"
	"acpbridge/adapter/internal/workspace/ledger"
)

// report describes the turn so far: what its undo would take back, what is held, and what was not kept.
func (v *directView) report(found checkpoint.Differences, git *ledger.Git) (change.Report, error) {
	changes, err := v.changes()
	if err != nil {
		return change.Report{}, err
	}
	ignored := func(lead string, names []string) []string {
		var shown []string
		for _, name := range names {
			if abs := filepath.Join(v.scope.top, name); changes[abs] == nil {
				shown = append(shown, v.scope.display(abs))
			}
		}
		return phrase.ListNote(lead, shown)
	}
	report := v.ledger.Report(ledger.Batch{Files: ledger.Sorted(changes), Git: git}, slices.Concat(
		v.listNote("Changed on the disk, and merged into your unsaved text", maps.Keys(v.merged)),
		v.listNote("Changed on the disk but not in your unsaved text, so saving would erase the change", maps.Keys(v.unmerged)),
		v.listNote("Undo will leave these as they are, since they were too large to keep, unreadable or ignored", maps.Keys(v.unkept)),
		ignored("Ignored and new, which undo will not remove", found.Appeared),
		ignored("Ignored and changed, which undo will not take back", found.Changed),
		ignored("Ignored and deleted, which undo will not bring back", found.Went),
	))
	for abs, kind := range v.unkept {
		if changes[abs] == nil {
			report.Changes = append(report.Changes, change.File{Path: v.scope.display(abs), Kind: kind, Binary: true, State: change.Applied, Target: change.ToDisk})
		}
	}
	if len(v.unkept) > 0 {
		slices.SortFunc(report.Changes, func(a, b change.File) int { return strings.Compare(a.Path, b.Path) })
	}
	return report, nil
}

// changes returns one change for each file of the turn, by real path.
func (v *directView) changes() (changes map[string]*ledger.Change, err error) {
	applied, err := v.ledger.Applied()
	if err != nil {
		return nil, err
	}
	changes = applied.ByPath()
	for abs, c := range changes {
		if f := v.files[abs]; v.merged[abs] && (f == nil || !f.inBuffer) {
			c.Target = change.ToDisk // the buffer has nothing that the disk lacks
		}
	}
	maps.Copy(changes, v.unmerged)
	for abs, f := range v.files {
		if f.written != nil && (f.written.IsHeld() || f.written.State == change.Unconfirmed) {
			changes[abs] = f.written
		}
	}
	return changes, nil
}

// listNote is a ListNote for real paths.
func (v *directView) listNote(lead string, files iter.Seq[string]) []string {
	var shown []string
	for _, abs := range slices.Sorted(files) {
		shown = append(shown, v.scope.display(abs))
	}
	return phrase.ListNote(lead, shown)
}
