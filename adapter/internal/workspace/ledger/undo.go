package ledger

import (
	"context"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/phrase"
)

// LastApplied names the newest apply that can be undone, or is "" if there is none.
func (l *Ledger) LastApplied() string { return slices.Max(append(l.records.undoNames(), "")) }

// Undo takes back the changes last applied, and keeps what was done since. If
// that conflicts, it undoes nothing, and can be tried again later.
func (l *Ledger) Undo(ctx context.Context, ed editor.Editor, open Buffers) (change.Report, error) {
	applied, err := l.appliedChanges()
	if err != nil {
		return change.Report{}, err
	} else if len(applied) == 0 {
		return change.Report{}, ErrNothingToUndo
	}
	changes := Sorted(applied)
	reverse(changes)
	if slices.ContainsFunc(changes, (*Change).IsHeld) {
		HoldRest(changes, change.Reason{})
		return l.undoReport(changes, nil), nil
	}
	err = l.Apply(ctx, changes, Application{Editor: ed, Open: open, undoing: true, Decided: func() error { return nil }})
	return l.undoReport(changes, nil), err
}

func reverse(changes []*Change) {
	for _, c := range changes {
		c.Base, c.Result = c.Result, c.Base
	}
}

// undoReport describes the changes that were taken back, not their reversal.
func (l *Ledger) undoReport(reversed []*Change, notes []string) change.Report {
	reverse(reversed)
	var left []string
	for _, c := range reversed {
		if c.State == change.Applied {
			c.State = change.Undone
		} else if c.IsHeld() {
			left = append(left, l.display(c.Path))
		}
	}
	report := l.Report(reversed, append(notes, phrase.ListNote("Not undone", left)...))
	report.NotUndone = len(left) > 0
	for i := range report.Changes {
		if c := &report.Changes[i]; c.State == change.Held {
			c.State = change.Applied
			if c.Reason.Code == change.WithAnother {
				c.Reason = change.Reason{}
			}
		}
	}
	return report
}

// appliedChanges returns one change for each file of the last apply. Where a file
// was written several times, what the user typed in between is part of the base.
func (l *Ledger) appliedChanges() (map[string]*Change, error) {
	steps, err := l.records.applied()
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
	return changes, err
}
