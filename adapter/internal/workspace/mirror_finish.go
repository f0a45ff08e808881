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

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
)

var errDamaged = errors.New("the mirror, or a part of it, was removed during the turn, as a cleaner of caches would do; " +
	"that cannot be told from the agent's work, so nothing was applied")

// collect returns what the agent changed in m, with notes on what is left out.
// Changes that may never be applied are marked as discarded.
func (w *Workspace) collect(ctx context.Context, m *mirror.Mirror) (changes []*change, notes []string, err error) {
	// New files are judged by the ignore rules as the agent left them.
	top := w.name(m.Source)
	judge := w.policy.Judge(func(dir string) (string, bool) {
		if name, ok := paths.Rel(m.Source, filepath.Join(w.policy.Top, dir)); ok {
			return m.IgnoreFile(name)
		}
		return "", false
	})
	harvest, err := m.Collect(ctx, func(name string, isDir bool) survey.Class {
		if name = path.Join(top, name); !isDir && w.policy.Conceals(name) {
			return survey.Hidden
		}
		return judge.Class(name, isDir)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot collect the changes from the mirror: %w", err)
	}
	var incidental []string
	for _, found := range harvest.Changes {
		c := &change{Path: filepath.Join(m.Source, found.Path), Base: found.Base, Result: found.Result}
		if c.Result.Type == disk.Link || isText(c.Result) && !strings.Contains(c.Base.Text(), m.Dir()) {
			c.Result.Data = disk.Raw(replacePath(c.Result.Text(), m.Dir(), m.Source))
		}
		if c.keepBytes(); c.Result == c.Base && found.Result != found.Base && c.Base.Type == disk.File {
			incidental = append(incidental, found.Path)
		}
		if isProtected(found.Path) {
			c.set(Discarded, ErrProtected.Error())
		}
		changes = append(changes, c)
	}
	changes = w.holdStranded(m, harvest, changes)
	if harvest.SetAside != "" {
		notes = []string{"The agent set work aside in " + harvest.SetAside + ", which stays in the mirror and does not reach your repository."}
	}
	notes = slices.Concat(notes,
		listNote("Commits stay in the mirror and do not reach your repository, though their changes do", harvest.Commits),
		w.mirrorNote(m, "Changes to git's own files are never applied", harvest.Git),
		w.mirrorNote(m, "Not applied, since they are ignored or hidden", harvest.Ignored),
		w.mirrorNote(m, "Not applied, since only line endings or the encoding changed", incidental),
		w.mirrorNote(m, "Not applied, since they are over 64 MiB or not regular files", harvest.Special),
		w.mirrorNote(m, "Not kept, since a turn's changes may come to 512 MiB at most", harvest.Overflow),
	)
	if len(harvest.Overflow) > 0 {
		holdRest(changes, "the turn changed more than can be kept")
	}
	if reason := w.massDeletion(m, changes, harvest.Files); reason != "" {
		holdRest(changes, reason)
	}
	return changes, notes, nil
}

// stack lays a turn's changes over the held ones, and returns all in order.
// A change that leaves its file as the user has it is marked as discarded.
func (w *Workspace) stack(m *mirror.Mirror, held map[string]*change, changes []*change) []*change {
	all := maps.Clone(held)
	for _, c := range changes {
		name, _ := paths.Rel(m.Source, c.Path)
		if shown, ok := m.Shown(name); !ok || shown.Base == shown.Result {
			w.absorb(c, held[c.Path])
		}
		if all[c.Path] = c; c.isVoid() {
			c.set(Discarded, "")
		}
	}
	return sorted(all)
}

// hold holds the changes if there is a reason to, and reports whether it did.
// Those that cannot be applied as things stand are marked as conflicts.
func (w *Workspace) hold(changes []*change, reason string) bool {
	for _, c := range changes {
		if c.State != "" {
			continue
		}
		if own := w.holdReason(c); own != "" {
			c.set(Held, own)
			reason = cmp.Or(reason, heldWith(w.display(c.Path)))
		}
	}
	if reason == "" && slices.ContainsFunc(changes, (*change).isHeld) {
		reason = "earlier changes are still held"
	}
	if reason != "" {
		holdRest(changes, reason)
	}
	return reason != ""
}

// tidy has Turn.Tidy rewrite the focus, as part of the same change.
func (w *Workspace) tidy(t *turn, changes []*change) []*change {
	if t.Tidy == nil || !slices.ContainsFunc(changes, func(c *change) bool { return c.State == "" && !c.isVoid() }) {
		return changes
	}
	i := slices.IndexFunc(changes, func(c *change) bool { return c.Path == t.focus })
	if i < 0 {
		name, _ := paths.Rel(w.mirror.Source, t.focus)
		shown, ok := w.mirror.Shown(name)
		if !ok || isProtected(name) {
			return changes
		}
		i, changes = len(changes), append(changes, &change{Path: t.focus, Base: shown.Base, Result: shown.Result})
	}
	if c := changes[i]; isText(c.Result) {
		c.Result.Data = disk.Raw(t.Tidy(c.Result.Text()))
		c.keepBytes()
	}
	return changes
}

func (w *Workspace) finishMirror(ctx context.Context, end Ending) (Report, error) {
	t, m := w.turn, w.mirror
	changes, notes, err := w.collect(ctx, m)
	if m.Damaged() || !m.InTurn() {
		return Report{}, cmp.Or(w.records.remove(turnRecord), m.Done(), errDamaged)
	}
	if err != nil {
		return Report{}, err
	}
	if (!m.Contained || end.Exposed) && w.survey.Refresh(ctx) == nil {
		notes = append(notes, w.mirrorNote(m, "Changed in the workspace itself during the turn, by you or by the agent", m.Moved(w.survey))...)
	}
	endTurn := func() error { return cmp.Or(w.records.remove(turnRecord), m.Done()) }
	if end.Discard != "" {
		return w.discardTurn(changes, end.Discard, notes), endTurn()
	}
	if !end.Unfinished {
		changes = w.tidy(t, changes)
	}
	for _, c := range changes {
		if c.Host = t.buffers[c.Path].host; c.State == "" && t.buffers[c.Path].UnsafeReason != "" {
			c.set(Held, t.buffers[c.Path].UnsafeReason)
			end.Hold = cmp.Or(end.Hold, heldWith(w.display(c.Path)))
		}
	}
	end.Hold = cmp.Or(w.branchChange(t, changes), end.Hold)
	all := w.stack(m, t.held, changes)
	if len(t.held) > 0 {
		end.Hold = cmp.Or(end.Hold, "earlier changes are still held")
	}
	a := application{editor: t.Editor, settled: func() error {
		if err := w.records.updateHeld(all); err != nil {
			return err
		}
		return endTurn()
	}}
	live := slices.DeleteFunc(slices.Clone(all), isDiscarded)
	if len(live) > 0 {
		var more []string
		a.open, more = w.currentBuffers(ctx, t)
		notes = append(notes, more...)
	}
	if w.hold(live, end.Hold) {
		w.markConflicts(live, a.open)
		err = a.settled()
	} else {
		err = w.apply(ctx, live, a)
	}
	return w.report(slices.DeleteFunc(all, (*change).isVoid), notes), err
}

// discardTurn reports a turn's changes, apart from the held ones that they were made on.
func (w *Workspace) discardTurn(changes []*change, reason string, notes []string) Report {
	w.mirror.Purge()
	for _, c := range changes {
		name, _ := paths.Rel(w.mirror.Source, c.Path)
		if shown, ok := w.mirror.Shown(name); ok {
			c.Base = shown.Result
		}
		c.set(Discarded, reason)
	}
	if len(w.turn.held) > 0 {
		notes = append(notes, "This turn left the held changes of an earlier one as they were.")
	}
	return w.report(slices.DeleteFunc(changes, (*change).isVoid), notes)
}

// markConflicts tells which held changes would conflict if they were applied now.
func (w *Workspace) markConflicts(held []*change, open map[string]buffer) {
	files, err := w.openFiles()
	if err != nil {
		return
	}
	defer files.close()
	trials := make([]*change, len(held))
	for i, c := range held {
		trials[i] = new(*c)
	}
	newPlan(files, open, false, trials)
	for i, c := range held {
		if trials[i].State == Conflict {
			c.set(Conflict, trials[i].Reason)
		} else if c.State == Conflict {
			c.set(Held, "its conflict is resolved, and it waits to be applied")
		}
	}
}
