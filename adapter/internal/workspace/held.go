package workspace

import (
	"context"
	"fmt"
	"slices"

	vocabulary "acpbridge/adapter/internal/change"
)

// ApplyOptions say how held changes are applied.
type ApplyOptions struct {
	Editor   Editor // may be nil
	Markers  bool   // write conflicts between markers; those that cannot be written so stay held
	ByPerson bool   // a person asked, not a model
	Shown    string // if set, the diff that the user saw: nothing is applied unless it is still the diff
}

// Held reports the changes that are held.
func (w *Workspace) Held() (Report, error) {
	held, err := w.records.held()
	return w.report(sorted(held), nil), err
}

// Diff returns the held changes, or else those last applied, as a unified diff and as a list.
func (w *Workspace) Diff() (string, Report, error) {
	byPath, err := w.records.held()
	if len(byPath) == 0 && err == nil {
		byPath, err = w.lastApplied()
		for _, c := range byPath {
			c.State, c.Reason = Applied, ""
		}
	}
	changes := sorted(byPath)
	return w.unified(changes), w.report(changes, nil), err
}

// Apply merges the held changes into what the user has now. Changes to text
// that the host holds stay held.
func (w *Workspace) Apply(ctx context.Context, o ApplyOptions) (Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	rec, err := w.records.load(heldRecord)
	if err != nil {
		return Report{}, err
	}
	all := sorted(rec.byPath())
	if len(all) == 0 {
		return Report{}, ErrNothingHeld
	}
	if o.Shown != "" && o.Shown != w.unified(all) {
		return Report{}, ErrNotAsShown
	}
	changes := slices.DeleteFunc(slices.Clone(all), func(c *change) bool { return c.Host })
	for _, c := range changes {
		if c.set("", ""); !o.ByPerson && isExecuted(w.name(c.Path)) {
			return Report{}, fmt.Errorf("%s: %w", w.display(c.Path), ErrNeedsPerson)
		}
	}
	open, notes := w.openBuffers(ctx, o.Editor)
	err = w.apply(ctx, changes, application{
		editor: o.Editor, open: open, markers: o.Markers, continues: rec.Partial,
		settled: func() error { return w.records.updateHeld(changes) },
	})
	var marked []string
	for _, c := range changes {
		if c.marked && !c.isHeld() {
			marked = append(marked, w.display(c.Path))
		}
	}
	report := w.report(all, append(notes, listNote("Resolve the conflicts between <<<<<<< and >>>>>>> in", marked)...))
	report.Marked = marked
	return report, err
}

// Discard drops the held changes.
func (w *Workspace) Discard() (Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	held, err := w.records.held()
	if err != nil {
		return Report{}, err
	} else if len(held) == 0 {
		return Report{}, ErrNothingHeld
	}
	if err := w.records.remove(heldRecord); err != nil {
		return Report{}, err
	}
	for _, c := range held {
		c.set(Discarded, "")
	}
	return w.report(sorted(held), nil), nil
}

// CanUndo reports whether Undo has something to take back.
func (w *Workspace) CanUndo() bool { return w.records.newestUndo() != "" }

// Undo takes back the changes last applied, and keeps what was done since. If
// that conflicts, it undoes nothing, and can be tried again later.
func (w *Workspace) Undo(ctx context.Context, editor Editor) (Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	applied, err := w.lastApplied()
	if err != nil {
		return Report{}, err
	} else if len(applied) == 0 {
		return Report{}, ErrNothingToUndo
	}
	changes := sorted(applied)
	reverse(changes)
	if slices.ContainsFunc(changes, (*change).isHeld) {
		holdRest(changes, "")
		return w.undoReport(changes, nil), nil
	}
	open, notes := w.openBuffers(ctx, editor)
	err = w.apply(ctx, changes, application{editor: editor, open: open, undoing: true, settled: func() error { return nil }})
	return w.undoReport(changes, notes), err
}

func reverse(changes []*change) {
	for _, c := range changes {
		c.Base, c.Result = c.Result, c.Base
	}
}

// undoReport describes the changes that were taken back, not their reversal.
func (w *Workspace) undoReport(reversed []*change, notes []string) Report {
	reverse(reversed)
	var left []string
	for _, c := range reversed {
		if c.State == Applied {
			c.State = Undone
		} else if c.isHeld() {
			left = append(left, w.display(c.Path))
		}
	}
	report := w.report(reversed, append(notes, listNote("Not undone", left)...))
	report.NotUndone = len(left) > 0
	for i := range report.Changes {
		if c := &report.Changes[i]; c.State == Held {
			c.State = Applied
			if c.Reason.Code == vocabulary.WithAnother {
				c.Reason = vocabulary.Reason{}
			}
		}
	}
	return report
}

// lastApplied returns one change for each file of the last apply. Where a file
// was written several times, what the user typed in between is part of the base.
func (w *Workspace) lastApplied() (map[string]*change, error) {
	steps, err := w.records.applied()
	changes := map[string]*change{}
	for _, s := range steps {
		later := changes[s.Path]
		if later == nil {
			changes[s.Path] = s
		} else if base, how := merge(s.Result, later.Base, s.Base); how == clean {
			later.Base = base
		} else {
			later.Base = s.Base
			later.set(Conflict, sameLines)
		}
	}
	return changes, err
}
