package ledger

import (
	"cmp"
	"context"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/phrase"
)

// Held returns the changes that are held.
func (l *Ledger) Held() (Batch, error) {
	rec, err := l.records.load(heldRecord)
	return rec.batch(), err
}

// Store keeps those parts of a batch that are held, and forgets what was held for the others.
// If its git part or its ignored part is nil, it leaves the one that is held.
func (l *Ledger) Store(b Batch) error {
	old, err := l.records.load(heldRecord)
	if err != nil {
		return err
	}
	held, rec := old.batch().ByPath(), record{Partial: old.Partial || b.Git.isApplied(), Git: cmp.Or(b.Git, old.Git)}
	for _, c := range b.Files {
		if delete(held, c.Path); c.IsHeld() {
			held[c.Path] = c
		}
		rec.Partial = rec.Partial || c.Target != ""
	}
	if !rec.Git.IsHeld() {
		rec.Git = nil
	}
	if rec.Ignored = old.Ignored; b.Ignored != nil {
		rec.Ignored = b.Ignored.in(change.Held)
		rec.Partial = rec.Partial || len(b.Ignored.in(change.Applied)) > 0
	}
	if len(held) == 0 && rec.Git.Change().Incidental() && rec.Ignored.isEmpty() {
		return l.records.remove(heldRecord)
	}
	for _, c := range Sorted(held) {
		rec.Changes = append(rec.Changes, c.stored())
	}
	return l.records.save(heldRecord, rec)
}

// Diff returns the held changes, or else those last applied, as a unified diff and as a list.
func (l *Ledger) Diff() (string, change.Report, error) {
	b, err := l.Held()
	if b.IsEmpty() && err == nil {
		b, err = l.Applied()
	}
	return l.unified(b.Files), l.Report(b, nil), err
}

// A Request says how held changes are applied.
type Request struct {
	Editor  editor.Editor // may be nil
	Open    Buffers
	Markers bool              // write conflicts between markers; those that cannot be written so stay held
	Shown   string            // if set, nothing is applied unless this is still the diff
	Branch  string            // if set, the commits are taken as this new branch, and no file is changed
	Permit  func(Batch) error // if it refuses, nothing is applied
}

// ApplyHeld merges the held changes into what the user has now. Changes to text
// that the host holds stay held.
func (l *Ledger) ApplyHeld(ctx context.Context, o Request) (change.Report, error) {
	rec, err := l.records.load(heldRecord)
	if err != nil {
		return change.Report{}, err
	}
	all := rec.batch()
	switch {
	case all.IsEmpty():
		return change.Report{}, ErrNothingHeld
	case o.Shown != "" && o.Shown != l.unified(all.Files):
		return change.Report{}, ErrNotAsShown
	case o.Branch != "":
		return l.takeAsBranch(ctx, all, o.Branch)
	}
	b := Batch{slices.DeleteFunc(slices.Clone(all.Files), func(c *Change) bool { return c.Host }), all.Git, all.Ignored}
	if err := o.Permit(b); err != nil {
		return change.Report{}, err
	}
	for _, c := range b.Files {
		c.Reset()
	}
	err = l.Apply(ctx, b, Application{
		Editor: o.Editor, Open: o.Open, markers: o.Markers, Continues: rec.Partial,
		Decided: func() error { return l.Store(b) },
	})
	var marked []string
	for _, c := range b.Files {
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
	} else if held.IsEmpty() {
		return change.Report{}, ErrNothingHeld
	}
	if err := l.records.remove(heldRecord); err != nil {
		return change.Report{}, err
	}
	l.prune()
	for _, c := range held.Files {
		c.Set(change.Discarded, change.Reason{})
	}
	held.Git.Set(change.Discarded, change.Reason{})
	held.Ignored.Set(change.Discarded, change.Reason{})
	return l.Report(held, nil), nil
}
