package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/mirror"
)

var errDamaged = errors.New("the mirror, or a part of it, was removed during the turn, as a cleaner of caches would do; " +
	"that cannot be told from the agent's work, so nothing was applied")

// stack lays a turn's changes over the held ones, and returns all in order.
// A change that leaves its file as the user has it is marked as discarded.
func (v *mirrorView) stack(m *mirror.Mirror, held map[string]*ledger.Change, changes []*ledger.Change) []*ledger.Change {
	all := maps.Clone(held)
	for _, c := range changes {
		name, _ := paths.Rel(m.Source, c.Path)
		if shown, ok := m.Shown(name); !ok || shown.Base == shown.Result {
			v.scope.absorb(c, held[c.Path])
		}
		if all[c.Path] = c; c.IsVoid() {
			c.Set(change.Discarded, change.Reason{})
		}
	}
	return ledger.Sorted(all)
}

// removeInstruction has Turn.RemoveInstruction rewrite the focus, as part of the same change.
func (v *mirrorView) removeInstruction(t *turn, changes []*ledger.Change) []*ledger.Change {
	if t.RemoveInstruction == nil || !slices.ContainsFunc(changes, func(c *ledger.Change) bool { return c.State == change.Undecided && !c.IsVoid() }) {
		return changes
	}
	i := slices.IndexFunc(changes, func(c *ledger.Change) bool { return c.Path == t.focus })
	if i < 0 {
		name, _ := paths.Rel(v.mirror.Source, t.focus)
		shown, ok := v.mirror.Shown(name)
		if !ok || isProtected(name) {
			return changes
		}
		i, changes = len(changes), append(changes, &ledger.Change{Path: t.focus, Base: shown.Base, Result: shown.Result})
	}
	if c := changes[i]; ledger.IsText(c.Result) {
		c.Result.Data = disk.Raw(t.RemoveInstruction(c.Result.Text()))
		c.KeepBytes()
	}
	return changes
}

func (v *mirrorView) finish(ctx context.Context, t *turn, end Ending) (change.Report, error) {
	m, ended := v.mirror, time.Now().Add(-disk.Tick)
	m.MarkUsed(ended)
	done, err := v.collect(ctx, m, t)
	if m.Damaged() || !m.InTurn() {
		return change.Report{}, cmp.Or(v.ledger.EndTurn(), m.Done(), errDamaged)
	}
	if err != nil {
		return change.Report{}, err
	}
	v.last = newLastTurn(done, end)
	defer func() { v.last.finished = time.Now().UnixNano() }()
	var moved []string
	if v.survey.Recheck(ctx) == nil { // which also finds, for the next turn, the writes that cause no event
		moved = m.Moved(v.survey)
		done.notes = append(done.notes, v.mirrorNote(m, "The system did not report your change, so the agent saw an earlier text of", v.survey.Missed)...)
	}
	if !m.Contained || end.Exposed {
		done.notes = append(done.notes, v.mirrorNote(m, "Changed in the workspace itself during the turn, by you or by the agent", moved)...)
	}
	if end.Discard != "" {
		report := v.discardTurn(t, done, end.Discard)
		return report, v.endTurn()
	}
	if !end.Unfinished {
		done.changes = v.removeInstruction(t, done.changes)
	}
	sets, failure := v.keepIgnored(m, t, done.ignored)
	if len(sets) > 0 && len(moved) == 0 && !t.hasUnsavedText() {
		sets[0].Current = &ignored.Current{NewestSource: done.newest, Collected: ended.UnixNano()}
	}
	end.Hold = cmp.Or(failure, end.Hold)
	return v.applyOrHold(ctx, t, done, sets, end)
}

func (v *mirrorView) endTurn() error { return cmp.Or(v.ledger.EndTurn(), v.mirror.Done()) }

// applyOrHold lays a turn's work over what is held, and applies all of it unless there is a reason not to.
func (v *mirrorView) applyOrHold(ctx context.Context, t *turn, done work, sets ledger.Ignored, end Ending) (report change.Report, err error) {
	changes, notes := done.changes, done.notes
	reason := change.Because(end.Hold)
	for _, c := range changes {
		if c.Host = t.buffers[c.Path].Host; c.State == change.Undecided && t.buffers[c.Path].UnsafeReason != "" {
			c.Hold(t.buffers[c.Path].UnsafeReason)
			reason = cmp.Or(reason, change.HeldWith(v.scope.display(c.Path)))
		}
	}
	reason = cmp.Or(change.Because(branchChange(v.heads, changes)), reason)
	if !t.takeUpLateWork() {
		reason = cmp.Or(reason, change.Because("earlier changes are still held"))
	}
	made := madeIn(v.mirror, done, sets)
	all := ledger.Batch{Files: v.stack(v.mirror, t.held, changes), Git: stackGit(t, done.git), Ignored: sets}
	a := ledger.Application{Editor: t.Editor, Decided: func() error {
		if err := v.ledger.Store(all); err != nil {
			return err
		}
		if !v.ledger.HeldWith(all).IsZero() {
			notes = append(notes, v.keepInHistory(made)...)
		}
		return v.endTurn()
	}}
	live := ledger.Batch{Files: slices.DeleteFunc(slices.Clone(all.Files), (*ledger.Change).IsDiscarded), Git: all.Git, Ignored: sets}
	if len(live.Files) > 0 || len(sets) > 0 {
		var more []string
		a.Open, more = v.scope.currentBuffers(ctx, t)
		notes = append(notes, more...)
	}
	if v.hold(live, reason) {
		v.ledger.MarkConflicts(live.Files, a.Open)
		if live.Git.IsHeld() {
			v.ledger.CheckGit(ctx, live.Git)
		}
		err = a.Decided()
	} else {
		err = v.ledger.Apply(ctx, live, a)
	}
	all.Files = slices.DeleteFunc(all.Files, (*ledger.Change).IsVoid)
	return v.ledger.Report(all, notes), err
}

// madeIn returns a turn's own work, apart from the held changes that it was made on.
func madeIn(m *mirror.Mirror, done work, sets ledger.Ignored) ledger.Batch {
	made := ledger.Batch{Git: &ledger.Git{Edits: done.git.Turn}, Ignored: sets}
	for _, c := range done.changes {
		own := *c
		name, _ := paths.Rel(m.Source, c.Path)
		if shown, ok := m.Shown(name); ok {
			own.Base = shown.Result
		}
		if !own.IsVoid() {
			made.Files = append(made.Files, &own)
		}
	}
	slices.SortFunc(made.Files, ledger.ComparePaths)
	return made
}

// keepInHistory returns a note if it fails, which is no reason for the turn to.
func (v *mirrorView) keepInHistory(made ledger.Batch) (notes []string) {
	if err := v.ledger.NoteMade(made); err != nil {
		return []string{"The history lacks this turn's diff: " + ledger.Cause(err).Error() + "."}
	}
	return nil
}

// discardTurn reports a turn's own work.
func (v *mirrorView) discardTurn(t *turn, done work, reason string) change.Report {
	v.mirror.Purge()
	made := madeIn(v.mirror, done, v.discardedIgnored(v.mirror, done.ignored, change.Because(reason)))
	for _, c := range made.Files {
		c.Set(change.Discarded, change.Because(reason))
	}
	made.Git.Set(change.Discarded, change.Because(reason))
	notes := slices.Concat(done.notes, v.keepInHistory(made))
	if len(t.held) > 0 || t.heldGit != nil || len(t.heldIgnored) > 0 {
		notes = append(notes, "This turn left the held changes of an earlier one as they were.")
	}
	return v.ledger.Report(made, notes)
}
