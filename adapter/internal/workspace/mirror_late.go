package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
)

// A lastTurn is what a turn left in the mirror. A command that the agent started may go on
// writing there, and its late work is what differs from this.
type lastTurn struct {
	Ending
	finished int64                    // when its changes had been applied or held
	changes  map[string]ledger.Change // by real path
	ignored  map[string]disk.Stamp    // by path in the mirror
	repos    []string
}

func newLastTurn(done work, end Ending) *lastTurn {
	last := &lastTurn{Ending: end, repos: done.repos, changes: map[string]ledger.Change{}, ignored: map[string]disk.Stamp{}}
	for _, c := range done.changes {
		last.changes[c.Path] = *c
	}
	for _, c := range done.ignored {
		last.ignored[c.Path] = c.Now
	}
	return last
}

// holdLateWork holds what was written since the last turn. It joins the next turn's changes, unless
// that last turn was held too.
func (v *mirrorView) holdLateWork(ctx context.Context, next *turn) (change.Report, error) {
	m, last := v.mirror, v.last
	if last == nil && next != nil && m != nil {
		next.compared = m.Untouched() // since a rehearsal
	}
	if last == nil || m.Damaged() {
		return change.Report{}, nil
	}
	held, err := v.ledger.Held()
	if err != nil {
		return change.Report{}, err
	}
	t := &turn{began: m.Synced(), over: true}
	t.setHeld(held)
	late, err := v.collectLate(ctx, t, next != nil && m.Untouched())
	if err != nil || m.Damaged() {
		return change.Report{}, nil // the next sync mends it
	}
	if next != nil {
		next.compared = true
	}
	if len(late.changes) == 0 && len(late.ignored) == 0 && late.git.Turn.Incidental() {
		return change.Report{}, nil
	}
	if last.Discard != "" {
		m.Purge()
		return change.Report{Notes: []string{"What the agent wrote after its last turn had ended was discarded, as that turn's changes were."}}, nil
	}
	m.MarkUsed(time.Now())
	late.holdIfUnsafe()
	all := ledger.Batch{Files: v.stack(m, t.held, late.changes)}
	if late.git.Turn != nil {
		all.Git = stackGit(t, late.git)
	}
	reason := change.Because(cmp.Or(branchChange(v.heads, late.changes), last.Hold))
	if len(late.ignored) > 0 {
		var failure string
		all.Ignored, failure = v.keepIgnored(m, t, late.ignored)
		reason = cmp.Or(change.Because(failure), reason)
	}
	if !t.hasOnlyLateWork() {
		reason = cmp.Or(reason, change.Because("earlier changes are still held"))
	}
	all.HoldRest(cmp.Or(reason, change.AfterTurn.Reason()))
	if err := v.ledger.Store(all); err != nil {
		return change.Report{}, err
	}
	held, err = v.ledger.Held()
	return v.ledger.Report(held, nil), err
}

// collectLate returns what has been done since it was last called, or the last turn ended.
// No event tells of the repositories, so they are compared even if the files are untouched.
func (v *mirrorView) collectLate(ctx context.Context, t *turn, untouched bool) (late work, err error) {
	m, last := v.mirror, v.last
	if untouched {
		late.git, _, err = v.collectGit(ctx, m, t, last.repos)
		return late, err
	}
	now, err := v.collectAll(ctx, m, t)
	if err != nil || m.Damaged() {
		return work{}, err
	}
	v.last = newLastTurn(now, last.Ending)
	v.last.finished = last.finished
	late = work{changes: last.filesSince(now.changes, t.held), ignored: last.ignoredSince(m, now.ignored), git: now.git, files: now.files}
	if len(late.ignored) > 0 && len(t.heldIgnored) > 0 {
		late.ignored = now.ignored
	}
	return late, nil
}

// filesSince returns the changes from what the turn left to what the mirror has now.
func (last *lastTurn) filesSince(now []*ledger.Change, held map[string]*ledger.Change) (late []*ledger.Change) {
	now = slices.Clone(now)
	changed := ledger.Batch{Files: now}.ByPath()
	for path, c := range last.changes {
		if changed[path] == nil { // it is as it was copied again
			now = append(now, &ledger.Change{Path: path, Base: c.Base, Result: c.Base})
		}
	}
	for _, c := range now {
		before, wasChanged := last.changes[c.Path]
		if c.IsDiscarded() || wasChanged && before.Result == c.Result {
			continue
		}
		if wasChanged && held[c.Path] == nil {
			c.Base = before.Result
		}
		late = append(late, c)
	}
	slices.SortFunc(late, ledger.ComparePaths)
	return late
}

// ignoredSince is filesSince for ignored entries.
func (last *lastTurn) ignoredSince(m *mirror.Mirror, now []mirror.Ignored) (late []mirror.Ignored) {
	for _, c := range now {
		before, wasChanged := last.ignored[c.Path]
		if wasChanged && (before == c.Now || c.Now.Mode.IsDir() || c.Was.Mode.IsDir()) {
			continue
		}
		// If the turn's version was applied, and nobody has written it since, that is the base.
		if info, err := os.Lstat(filepath.Join(m.Source, c.Path)); err == nil && wasChanged && disk.StampOf(info).Changed <= last.finished {
			c.Was = disk.StampOf(info)
		}
		late = append(late, c)
	}
	return late
}

// hasOnlyLateWork reports whether nothing is held but what was written between turns.
func (t *turn) hasOnlyLateWork() bool {
	for _, c := range t.held {
		if c.Reason.Code != change.AfterTurn {
			return false
		}
	}
	for _, set := range t.heldIgnored {
		if set.Reason.Code != change.AfterTurn {
			return false
		}
	}
	return t.heldGit.Change().Incidental() || t.heldGit.Reason.Code == change.AfterTurn
}

// takeUpLateWork makes what was written between turns part of this one, if nothing else is held.
func (t *turn) takeUpLateWork() (ok bool) {
	if !t.hasOnlyLateWork() {
		return false
	}
	for _, c := range t.held {
		c.Reset()
	}
	return true
}
