package ledger

import (
	"context"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/phrase"
)

// Held returns the held changes by path.
func (l *Ledger) Held() (map[string]*Change, error) {
	rec, err := l.records.load(heldRecord)
	return rec.byPath(), err
}

// Store keeps those of the changes that are held, and forgets what was held for the others.
func (l *Ledger) Store(changes []*Change) error {
	old, err := l.records.load(heldRecord)
	if err != nil {
		return err
	}
	held, rec := old.byPath(), record{Partial: old.Partial}
	for _, c := range changes {
		if delete(held, c.Path); c.IsHeld() {
			held[c.Path] = c
		}
		rec.Partial = rec.Partial || c.Target != ""
	}
	if len(held) == 0 {
		return l.records.remove(heldRecord)
	}
	for _, c := range Sorted(held) {
		rec.Changes = append(rec.Changes, c.stored())
	}
	return l.records.save(heldRecord, rec)
}

// Diff returns the held changes, or else those last applied, as a unified diff and as a list.
func (l *Ledger) Diff() (string, change.Report, error) {
	byPath, err := l.Held()
	if len(byPath) == 0 && err == nil {
		byPath, err = l.appliedChanges()
		for _, c := range byPath {
			c.State, c.Reason = change.Applied, change.Reason{}
		}
	}
	changes := Sorted(byPath)
	return l.unified(changes), l.Report(changes, nil), err
}

// A Request says how held changes are applied.
type Request struct {
	Editor  editor.Editor // may be nil
	Open    Buffers
	Markers bool                    // write conflicts between markers; those that cannot be written so stay held
	Shown   string                  // if set, nothing is applied unless this is still the diff
	Permit  func(path string) error // if it refuses one file, nothing is applied
}

// ApplyHeld merges the held changes into what the user has now. Changes to text
// that the host holds stay held.
func (l *Ledger) ApplyHeld(ctx context.Context, o Request) (change.Report, error) {
	rec, err := l.records.load(heldRecord)
	if err != nil {
		return change.Report{}, err
	}
	all := Sorted(rec.byPath())
	if len(all) == 0 {
		return change.Report{}, ErrNothingHeld
	}
	if o.Shown != "" && o.Shown != l.unified(all) {
		return change.Report{}, ErrNotAsShown
	}
	changes := slices.DeleteFunc(slices.Clone(all), func(c *Change) bool { return c.Host })
	for _, c := range changes {
		if err := o.Permit(c.Path); err != nil {
			return change.Report{}, fmt.Errorf("%s: %w", l.display(c.Path), err)
		}
		c.Reset()
	}
	err = l.Apply(ctx, changes, Application{
		Editor: o.Editor, Open: o.Open, markers: o.Markers, Continues: rec.Partial,
		Decided: func() error { return l.Store(changes) },
	})
	var marked []string
	for _, c := range changes {
		if c.marked && !c.IsHeld() {
			marked = append(marked, l.display(c.Path))
		}
	}
	report := l.Report(all, phrase.ListNote("Resolve the conflicts between <<<<<<< and >>>>>>> in", marked))
	report.Marked = marked
	return report, err
}

// Discard drops the held changes.
func (l *Ledger) Discard() (change.Report, error) {
	held, err := l.Held()
	if err != nil {
		return change.Report{}, err
	} else if len(held) == 0 {
		return change.Report{}, ErrNothingHeld
	}
	if err := l.records.remove(heldRecord); err != nil {
		return change.Report{}, err
	}
	for _, c := range held {
		c.Set(change.Discarded, change.Reason{})
	}
	return l.Report(Sorted(held), nil), nil
}
