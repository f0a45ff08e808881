package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// An Application says how changes are to be applied.
type Application struct {
	Editor editor.Editor
	Open   Buffers
	// Decided, if set, is called once every change has its state. It stores those that
	// are held; until it has, a crash is recovered from by the journal.
	Decided func() error
	// OnDisk, if set, is told what each file that is applied on the disk held just before, and was left with.
	OnDisk func(before, after disk.Content)

	markers  bool   // write conflicts out, and apply what can be even if some cannot
	skipping bool   // apply the files that can be, even if some cannot
	entry    record // what the history is to say beside the changes; by default, that the current turn applied them
}

func (a Application) decided() error {
	if a.Decided == nil {
		return nil
	}
	return a.Decided()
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
		return a.decided()
	}
	defer files.Close()
	a.entry.Action = cmp.Or(a.entry.Action, change.ActionApply)
	p := newPlan(files, a, b.Files)
	p.git, p.ignored = b.Git, b.Ignored
	l.CheckGit(ctx, b.Git)
	reason := l.HeldWith(b)
	if !reason.IsZero() && a.skipping {
		p.skip(b, reason)
	}
	isIdle := len(p.steps) == 0 && !b.Git.isUndecided() && len(b.Ignored.in(change.Undecided)) == 0
	if !reason.IsZero() && (isIdle || !a.markers && !a.skipping) || isIdle && !p.reverses() {
		b.HoldRest(reason)
		return a.decided()
	}
	p.nameTemps()
	a.entry = l.dated(a.entry)
	planned := journal(p, b, a.entry)
	if err := l.saveJournal(planned); err != nil {
		b.HoldRest(change.Because("cannot write the undo record: " + Cause(err).Error()))
		return a.decided()
	}
	if failed := l.carryOut(ctx, p, a.Editor); failed != "" {
		b.HoldRest(change.HeldWith(failed))
	}
	for _, s := range p.steps {
		s.marked = a.markers && text.HasMarkers(s.after.Text()) && !text.HasMarkers(s.before.Text())
		if a.OnDisk != nil && s.Target == change.ToDisk {
			a.OnDisk(s.before, s.after)
		}
	}
	return l.closeJournal(p, b, planned, a)
}

// replaces reports whether s needs a new file.
func (s *step) replaces() bool {
	return s.target == change.ToDisk && s.after.Type != disk.None && (s.after.Data != s.before.Data || s.after.Type != s.before.Type)
}

// journal lists what a plan for a batch changes, or has changed.
func journal(p *plan, b Batch, rec record) record {
	rec.Changes, rec.Git, rec.Ignored = nil, nil, p.ignored.in(change.Undecided, change.Applied)
	if p.git.isUndecided() || p.git.isApplied() {
		rec.Git = &Git{Edits: p.git.Edits}
	}
	for _, s := range p.steps {
		if s.before != s.after && !s.IsHeld() {
			rec.Changes = append(rec.Changes, storedChange{
				Path: disk.Raw(s.Path), Base: versionOf(s.before), Result: versionOf(s.after),
				Target: s.target, Layer: s.writtenLayer(), Some: s.some, Temp: disk.Raw(s.temp),
			})
		}
	}
	left := map[part]bool{gitPart: b.Git.IsHeld(), ignoredPart: b.Ignored.isHeld()}
	for _, c := range b.Files {
		left[part(c.Path)] = c.IsHeld()
	}
	rec.Takes = slices.DeleteFunc(slices.Clone(rec.Takes), func(t take) bool { return left[t.Part] })
	if rec.Redoes != 0 {
		maps.DeleteFunc(left, func(_ part, isLeft bool) bool { return !isLeft })
		rec.Except = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(rec.Except), maps.Keys(left)))))
	}
	return rec
}

// writtenLayer returns the layer of what s writes, so that a redo goes the way that its undo went.
func (s *step) writtenLayer() layer {
	switch {
	case s.target == change.ToBuffer:
		return plain
	case s.onDisk != nil && !s.isBeneath():
		return own
	}
	return s.layer
}

// saveJournal leaves the changes of rec as they are, so that they can be compared with a later journal's.
func (l *Ledger) saveJournal(rec record) error {
	rec.Changes = slices.Clone(rec.Changes)
	return l.records.save(journalRecord, rec)
}

// carryOut runs the steps. If one fails, it puts back the others and returns its name.
func (l *Ledger) carryOut(ctx context.Context, p *plan, ed editor.Editor) (failed string) {
	p.stageAll()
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

// closeJournal removes what is still staged, and turns the journal into a record of the history.
func (l *Ledger) closeJournal(p *plan, b Batch, planned record, a Application) error {
	defer l.prune()
	for _, s := range p.steps {
		if s.temp != "" && !s.moved {
			_ = p.files.root.Remove(s.temp) // if it was ever staged
		}
	}
	if err := a.decided(); err != nil {
		return fmt.Errorf("cannot store the held changes; the next start recovers them: %w", err)
	}
	done := journal(p, b, a.entry)
	didNothing := len(done.Changes) == 0 && done.Git.Change().Incidental() && done.Ignored.isEmpty()
	// An undo or a redo counts even if the user had done its work already.
	if didNothing && (!p.reverses() || done.Continues || !l.HeldWith(b).IsZero()) {
		return l.records.remove(journalRecord)
	}
	asPlanned := slices.Equal(done.Changes, planned.Changes) && done.Git.Change() == planned.Git.Change() && len(planned.Ignored) == 0 &&
		len(done.Takes) == len(planned.Takes) && len(done.Except) == len(planned.Except)
	if !asPlanned {
		if err := l.saveJournal(done); err != nil {
			return err
		}
	}
	return l.records.archive()
}
