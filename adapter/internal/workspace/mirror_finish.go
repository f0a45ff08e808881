package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/adapter/internal/workspace/survey"
)

var errDamaged = errors.New("the mirror, or a part of it, was removed during the turn, as a cleaner of caches would do; " +
	"that cannot be told from the agent's work, so nothing was applied")

// work is what the agent did in one turn, with notes on what is left out.
type work struct {
	changes []*ledger.Change // those that may never be applied are marked as discarded
	git     repo.Collected
	notes   []string
}

// collect returns what the agent changed in m.
func (v *mirrorView) collect(ctx context.Context, m *mirror.Mirror, t *turn) (work, error) {
	// New files are classified by the ignore rules as the agent left them.
	top := v.scope.name(m.Source)
	classifier := v.scope.policy.Classifier(func(dir string) (string, bool) {
		if name, ok := paths.Rel(m.Source, filepath.Join(v.scope.policy.Top, dir)); ok {
			return m.IgnoreFile(name)
		}
		return "", false
	})
	collected, err := m.Collect(ctx, func(name string, isDir bool) survey.Class {
		if name = path.Join(top, name); !isDir && v.scope.policy.Conceals(name) {
			return survey.Hidden
		}
		return classifier.Class(name, isDir)
	})
	if err != nil {
		return work{}, fmt.Errorf("cannot collect the changes from the mirror: %w", err)
	}
	inGit, notes, err := v.collectGit(ctx, m, t, collected.Repos)
	if err != nil {
		return work{}, err
	}
	var changes []*ledger.Change
	var incidental []string
	for _, found := range collected.Changes {
		c := &ledger.Change{Path: filepath.Join(m.Source, found.Path), Base: found.Base, Result: found.Result}
		if c.Result.Type == disk.Link || ledger.IsText(c.Result) && !strings.Contains(c.Base.Text(), m.Dir()) {
			c.Result.Data = disk.Raw(replacePath(c.Result.Text(), m.Dir(), m.Source))
		}
		if c.KeepBytes(); c.Result == c.Base && found.Result != found.Base && c.Base.Type == disk.File {
			incidental = append(incidental, found.Path)
		}
		if isProtected(found.Path) {
			c.Set(change.Discarded, change.Because(ErrProtected.Error()))
		}
		changes = append(changes, c)
	}
	changes = v.scope.holdMovedToIgnored(m, collected, changes)
	notes = slices.Concat(notes,
		v.mirrorNote(m, "Not applied, since they are ignored or hidden", collected.Ignored),
		v.mirrorNote(m, "Not applied, since only line endings or the encoding changed", incidental),
		v.mirrorNote(m, "Not applied, since they are over 64 MiB or not regular files", collected.Special),
		v.mirrorNote(m, "Not kept, since a turn's changes may come to 512 MiB at most", collected.Overflow),
	)
	if len(collected.Overflow) > 0 {
		ledger.HoldRest(changes, change.Because("the turn changed more than can be kept"))
	}
	if reason := massDeletion(changes, inGit.Turn, collected.Files); reason != "" {
		ledger.HoldRest(changes, change.Because(reason))
	}
	return work{changes, inGit, notes}, nil
}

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
	m := v.mirror
	done, err := v.collect(ctx, m, t)
	changes, notes := done.changes, done.notes
	if m.Damaged() || !m.InTurn() {
		return change.Report{}, cmp.Or(v.ledger.EndTurn(), m.Done(), errDamaged)
	}
	if err != nil {
		return change.Report{}, err
	}
	if (!m.Contained || end.Exposed) && v.survey.Refresh(ctx) == nil {
		notes = append(notes, v.mirrorNote(m, "Changed in the workspace itself during the turn, by you or by the agent", m.Moved(v.survey))...)
	}
	endTurn := func() error { return cmp.Or(v.ledger.EndTurn(), m.Done()) }
	if end.Discard != "" {
		return v.discardTurn(t, work{changes, done.git, notes}, end.Discard), endTurn()
	}
	if !end.Unfinished {
		changes = v.removeInstruction(t, changes)
	}
	reason := change.Because(end.Hold)
	for _, c := range changes {
		if c.Host = t.buffers[c.Path].Host; c.State == change.Undecided && t.buffers[c.Path].UnsafeReason != "" {
			c.Hold(t.buffers[c.Path].UnsafeReason)
			reason = cmp.Or(reason, change.HeldWith(v.scope.display(c.Path)))
		}
	}
	reason = cmp.Or(change.Because(branchChange(v.heads, changes)), reason)
	all := ledger.Batch{Files: v.stack(m, t.held, changes), Git: stackGit(t, done.git)}
	if len(t.held) > 0 || !t.heldGit.Change().Incidental() {
		reason = cmp.Or(reason, change.Because("earlier changes are still held"))
	}
	a := ledger.Application{Editor: t.Editor, Decided: func() error {
		if err := v.ledger.Store(all); err != nil {
			return err
		}
		return endTurn()
	}}
	live := ledger.Batch{Files: slices.DeleteFunc(slices.Clone(all.Files), (*ledger.Change).IsDiscarded), Git: all.Git}
	if len(live.Files) > 0 {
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

// discardTurn reports a turn's changes, apart from the held ones that they were made on.
func (v *mirrorView) discardTurn(t *turn, done work, reason string) change.Report {
	changes, notes := done.changes, done.notes
	v.mirror.Purge()
	for _, c := range changes {
		name, _ := paths.Rel(v.mirror.Source, c.Path)
		if shown, ok := v.mirror.Shown(name); ok {
			c.Base = shown.Result
		}
		c.Set(change.Discarded, change.Because(reason))
	}
	if len(t.held) > 0 || t.heldGit != nil {
		notes = append(notes, "This turn left the held changes of an earlier one as they were.")
	}
	inGit := &ledger.Git{Edits: done.git.Turn, State: change.Discarded, Reason: change.Because(reason)}
	return v.ledger.Report(ledger.Batch{Files: slices.DeleteFunc(changes, (*ledger.Change).IsVoid), Git: inGit}, notes)
}
