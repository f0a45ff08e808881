package ledger

import (
	"context"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/repo"
)

// LastApplied names the newest apply that can be undone, or is "" if there is none.
func (l *Ledger) LastApplied() string { return slices.Max(append(l.records.undoNames(), "")) }

// Undo takes back the changes last applied, and keeps what was done since. If
// that conflicts, it undoes nothing, and can be tried again later.
func (l *Ledger) Undo(ctx context.Context, ed editor.Editor, open Buffers) (change.Report, error) {
	b, err := l.lastBatch()
	if err != nil {
		return change.Report{}, err
	} else if b.IsEmpty() {
		return change.Report{}, ErrNothingToUndo
	}
	applied := b.Git.Change()
	open, beneath := undoLayers(b.Files, open)
	reverse(b.Files)
	b.Git = &Git{Edits: applied.Reverse()}
	if slices.ContainsFunc(b.Files, (*Change).IsHeld) {
		b.HoldRest(change.Reason{})
		return l.undoReport(b, applied, nil), nil
	}
	err = l.Apply(ctx, b, Application{Editor: ed, Open: open, undoing: true, Decided: func() error { return nil }})
	var notes []string
	if err == nil && l.HeldWith(b).IsZero() {
		notes, err = l.undoBeneath(ctx, b.Files, beneath)
	}
	return l.undoReport(b, applied, notes), err
}

func reverse(changes []*Change) {
	for _, c := range changes {
		c.Base, c.Result = c.Result, c.Base
	}
}

// undoReport describes the changes that were taken back, not their reversal.
func (l *Ledger) undoReport(reversed Batch, applied *repo.Change, notes []string) change.Report {
	reverse(reversed.Files)
	var left []string
	for _, c := range reversed.Files {
		if c.IsHeld() {
			left = append(left, l.display(c.Path))
		}
	}
	if reversed.Git.IsHeld() {
		left = append(left, gitName)
	}
	if reversed.Ignored.isHeld() {
		left = append(left, ignoredName)
	}
	report := l.Report(Batch{Files: reversed.Files, Ignored: reversed.Ignored}, append(notes, phrase.ListNote("Not undone", left)...))
	report.NotUndone = len(left) > 0
	for i := range report.Changes {
		c := &report.Changes[i]
		c.State, c.Reason = afterUndo(c.State, c.Reason)
	}
	var pushed []string
	for _, e := range l.reportGit(&Git{Edits: applied}) {
		if ref, isRemote := strings.CutPrefix(e.Ref, "refs/remotes/"); e.Pushed {
			pushed = append(pushed, ref)
		} else if !isRemote && reversed.Git.Change() != nil {
			e.State, e.Reason = afterUndo(reversed.Git.State, reversed.Git.Reason)
			report.Git = append(report.Git, e)
		}
	}
	if !report.NotUndone {
		report.Notes = slices.Concat(report.Notes,
			phrase.ListNote("The undone commits are kept in", l.gitStore.Kept(reversed.Git.Change())),
			phrase.ListNote("Undo does not take back what was pushed to", pushed))
	}
	return report
}

// afterUndo returns the state of a change, given that of its reversal.
func afterUndo(state change.State, reason change.Reason) (change.State, change.Reason) {
	switch {
	case state == change.Applied:
		return change.Undone, reason
	case state == change.Held && reason.Code == change.WithAnother:
		return change.Applied, change.Reason{}
	case state == change.Held:
		return change.Applied, reason
	}
	return state, reason
}

// lastBatch returns the last apply, with one change for each file.
func (l *Ledger) lastBatch() (Batch, error) {
	b, err := l.records.applied()
	b.Files = Sorted(sumLayers(b.Files))
	b.Ignored.Set(change.Undecided, change.Reason{})
	return b, err
}

// sum makes one change of each file's steps, which come the latest first.
// What the user typed in between is part of the base.
func sum(steps []*Change) map[string]*Change {
	changes := map[string]*Change{}
	for _, s := range steps {
		later := changes[s.Path]
		if later == nil {
			changes[s.Path] = s
		} else if base, how := Merge(s.Result, later.Base, s.Base); how == Clean {
			later.Base = base
		} else {
			later.Base = s.Base
			later.Set(change.Conflict, change.SameLines.Reason())
		}
	}
	return changes
}
