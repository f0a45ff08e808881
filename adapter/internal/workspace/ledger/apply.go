package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// An Application says how changes are to be applied.
type Application struct {
	Editor    editor.Editor
	Open      Buffers
	Continues bool // undo takes these changes back together with the previous ones
	// Decided is called once every change has its state. It stores those that
	// are held; until it has, a crash is recovered from by the journal.
	Decided func() error

	markers bool // write conflicts out, and apply what can be even if some cannot
	undoing bool
}

// Apply merges changes into the buffers and the disk, and sets their states.
//
// Nothing is written unless all merge. Then comes the journal, then the new
// files are staged, so that a full disk changes nothing; then the buffers are
// edited, since that can fail; and last the staged files are renamed into place.
// If a step fails, those before it are put back.
func (l *Ledger) Apply(ctx context.Context, changes []*Change, a Application) error {
	files, err := l.OpenFiles()
	if err != nil {
		HoldRest(changes, change.Because("cannot open the workspace: "+Cause(err).Error()))
		return a.Decided()
	}
	defer files.Close()
	p := newPlan(files, a.Open, a.markers, changes)
	if i := slices.IndexFunc(changes, (*Change).IsHeld); i >= 0 && !a.markers || len(p.steps) == 0 {
		if i >= 0 {
			HoldRest(changes, change.HeldWith(l.display(changes[i].Path)))
		}
		return a.Decided()
	}
	for _, s := range p.steps {
		if s.replaces() {
			s.temp = p.tempName(s.Path)
		}
	}
	planned := journal(p.steps, a)
	if err := l.records.save(journalRecord, planned); err != nil {
		HoldRest(changes, change.Because("cannot write the undo record: "+Cause(err).Error()))
		return a.Decided()
	}
	if failed := l.carryOut(ctx, p, a.Editor); failed != nil {
		HoldRest(changes, change.HeldWith(l.display(failed.Path)))
	}
	for _, s := range p.steps {
		s.marked = a.markers && text.HasMarkers(s.after.Text()) && !text.HasMarkers(s.before.Text())
	}
	return l.closeJournal(p, planned, a)
}

// replaces reports whether s needs a new file.
func (s *step) replaces() bool {
	return s.target == change.ToDisk && s.after.Type != disk.None && (s.after.Data != s.before.Data || s.after.Type != s.before.Type)
}

// journal lists what the steps change, or have changed.
func journal(steps []*step, a Application) record {
	rec := record{Undoing: a.undoing, Continues: a.Continues}
	for _, s := range steps {
		if s.before != s.after && !s.IsHeld() {
			rec.Changes = append(rec.Changes, storedChange{Path: disk.Raw(s.Path), Base: s.before, Result: s.after, Target: s.target, Temp: disk.Raw(s.temp)})
		}
	}
	return rec
}

// carryOut runs the steps. If one fails, it puts back the others and returns that one.
func (l *Ledger) carryOut(ctx context.Context, p *plan, ed editor.Editor) (failed *step) {
	// Files that are flushed at the same time share one wait for the device.
	iter.Iterator[*step]{MaxGoroutines: 16}.ForEach(p.steps, func(s **step) {
		if (*s).temp != "" {
			p.stage(*s)
		}
	})
	if i := slices.IndexFunc(p.steps, (*step).IsHeld); i >= 0 {
		return p.steps[i]
	}
	for _, s := range p.steps {
		if s.target == change.ToBuffer && !p.edit(ctx, s, ed) {
			failed = s
			break
		}
	}
	if failed == nil {
		failed = l.writeFiles(ctx, p)
	}
	if failed != nil {
		p.putBackBuffers(context.WithoutCancel(ctx), ed)
	}
	return failed
}

// closeJournal removes what is still staged, and turns the journal into the undo record.
func (l *Ledger) closeJournal(p *plan, planned record, a Application) error {
	for _, s := range p.steps {
		if s.temp != "" {
			_ = p.files.root.Remove(s.temp) // gone already, if all went well
		}
	}
	if err := a.Decided(); err != nil {
		return fmt.Errorf("cannot store the held changes; the next start recovers them: %w", err)
	}
	done := journal(p.steps, a)
	switch {
	case a.undoing && !slices.ContainsFunc(p.steps, (*step).IsHeld):
		return cmp.Or(l.records.removeAll(l.records.undoNames()), l.records.remove(journalRecord))
	case a.undoing || len(done.Changes) == 0:
		return l.records.remove(journalRecord)
	case !slices.Equal(done.Changes, planned.Changes):
		if err := l.records.save(journalRecord, done); err != nil {
			return err
		}
	}
	return l.records.archive(a.Continues)
}

// NoteApplied lets undo take back a change that was made by somebody else.
func (l *Ledger) NoteApplied(c *Change, continues bool) error {
	done := record{Continues: continues, Changes: []storedChange{c.stored()}}
	done.Changes[0].State = change.Undecided
	if err := l.records.save(journalRecord, done); err != nil {
		return err
	}
	return l.records.archive(continues)
}
