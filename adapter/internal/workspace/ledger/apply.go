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

// Apply merges changes into the buffers, the disk and git, and sets their states.
//
// Nothing is written unless all merge. Then comes the journal, then the new
// files are staged, so that a full disk changes nothing; then the buffers are
// edited, since that can fail; then the ignored files and the staged ones are renamed into place;
// and last comes git. If a step fails, those before it are put back.
func (l *Ledger) Apply(ctx context.Context, b Batch, a Application) error {
	b.Git.Set(change.Undecided, change.Reason{})
	b.Ignored.Set(change.Undecided, change.Reason{})
	files, err := l.OpenFiles()
	if err != nil {
		b.HoldRest(change.Because("cannot open the workspace: " + Cause(err).Error()))
		return a.Decided()
	}
	defer files.Close()
	p := newPlan(files, a.Open, a.markers, b.Files)
	p.git, p.ignored, p.undoing = b.Git, b.Ignored, a.undoing
	l.CheckGit(ctx, b.Git)
	if reason := l.HeldWith(b); !reason.IsZero() && !a.markers || len(p.steps) == 0 && !b.Git.isUndecided() && len(b.Ignored) == 0 {
		b.HoldRest(reason)
		return a.Decided()
	}
	for _, s := range p.steps {
		if s.replaces() {
			s.temp = p.tempName(s.Path)
		}
	}
	planned := journal(p, a)
	if err := l.records.save(journalRecord, planned); err != nil {
		b.HoldRest(change.Because("cannot write the undo record: " + Cause(err).Error()))
		return a.Decided()
	}
	if failed := l.carryOut(ctx, p, a.Editor); failed != "" {
		b.HoldRest(change.HeldWith(failed))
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

// journal lists what a plan changes, or has changed.
func journal(p *plan, a Application) record {
	rec := record{Undoing: a.undoing, Continues: a.Continues, Ignored: p.ignored.in(change.Undecided, change.Applied)}
	if p.git.isUndecided() || p.git.isApplied() {
		rec.Git = &Git{Edits: p.git.Edits}
	}
	for _, s := range p.steps {
		if s.before != s.after && !s.IsHeld() {
			rec.Changes = append(rec.Changes, storedChange{Path: disk.Raw(s.Path), Base: s.before, Result: s.after, Target: s.target, Temp: disk.Raw(s.temp)})
		}
	}
	return rec
}

// carryOut runs the steps. If one fails, it puts back the others and returns its name.
func (l *Ledger) carryOut(ctx context.Context, p *plan, ed editor.Editor) (failed string) {
	// Files that are flushed at the same time share one wait for the device.
	iter.Iterator[*step]{MaxGoroutines: 16}.ForEach(p.steps, func(s **step) {
		if (*s).temp != "" {
			p.stage(*s)
		}
	})
	if i := slices.IndexFunc(p.steps, (*step).IsHeld); i >= 0 {
		return l.display(p.steps[i].Path)
	}
	for _, s := range p.steps {
		if s.target == change.ToBuffer && !p.edit(ctx, s, ed) {
			failed = l.display(s.Path)
			break
		}
	}
	if failed == "" {
		failed = l.writeFiles(ctx, p)
	}
	if failed != "" {
		p.putBackBuffers(context.WithoutCancel(ctx), ed)
	}
	return failed
}

// closeJournal removes what is still staged, and turns the journal into the undo record.
func (l *Ledger) closeJournal(p *plan, planned record, a Application) error {
	defer l.prune()
	for _, s := range p.steps {
		if s.temp != "" {
			_ = p.files.root.Remove(s.temp) // gone already, if all went well
		}
	}
	if err := a.Decided(); err != nil {
		return fmt.Errorf("cannot store the held changes; the next start recovers them: %w", err)
	}
	done := journal(p, a)
	switch {
	case a.undoing && !slices.ContainsFunc(p.steps, (*step).IsHeld) && !p.git.IsHeld() && !p.ignored.isHeld():
		return cmp.Or(l.records.removeAll(l.records.undoNames()), l.records.remove(journalRecord))
	case a.undoing || len(done.Changes) == 0 && done.Git.Change().Incidental() && done.Ignored.isEmpty():
		return l.records.remove(journalRecord)
	case !slices.Equal(done.Changes, planned.Changes) || done.Git.Change() != planned.Git.Change() || len(planned.Ignored) > 0:
		if err := l.records.save(journalRecord, done); err != nil {
			return err
		}
	}
	return l.records.archive(a.Continues)
}
