package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// An undoing is what an undo is to take back.
type undoing struct {
	ledger *Ledger
	since  int // the earliest turn that it may touch
	*timeline
	byNumber map[int]applied

	steps       []undoStep // as they were applied
	git         []*repo.Change
	ignored     Ignored
	takes       []take
	taken       map[piece]bool
	first, last int // the turns that it touches
	notes       []string
}

type undoStep struct {
	*Change
	record int
}

const appliedChange = "applied change"

// selectUndo finds what a selection names among the changes that are applied.
func (l *Ledger) selectUndo(sel change.Selection) (u *undoing, err error) {
	u = &undoing{ledger: l, timeline: newTimeline(), byNumber: map[int]applied{}, taken: map[piece]bool{}}
	if sel.Turn != 0 {
		u.since = max(sel.Turn, 1)
		if err := l.checkKept(u.since); err != nil {
			return nil, err
		}
	}
	if sel.Turn != 0 || sel.IsPartial() {
		u.timeline, err = l.since(u.since)
	} else {
		u.applies, err = l.lastApplied()
	}
	if err != nil {
		return nil, err
	}
	for _, a := range u.applies {
		u.byNumber[a.number] = a
	}
	switch {
	case sel.IsPartial():
		err = u.takeSelection(sel)
	case slices.ContainsFunc(byTurn(u.applies), l.hasEffect):
		err = cmp.Or(u.takeFiles(standing(u.applies)), u.takeOthers(u.applies, gitPart, ignoredPart))
	}
	switch forgotten := l.Forgotten(); {
	case err != nil || len(u.takes) > 0:
		return u, err
	case sel.Turn > 0:
		return nil, fmt.Errorf("%w: no change of turn %d or a later one is applied", ErrNothingToUndo, sel.Turn)
	case forgotten > 0:
		return nil, fmt.Errorf("%w: turn %d and those before it are too old", ErrNothingToUndo, forgotten)
	}
	return nil, ErrNothingToUndo
}

func (u *undoing) add(t take) {
	a := u.byNumber[t.Record]
	first := max(a.First, u.since)
	u.takes, u.first, u.last = append(u.takes, t), min(cmp.Or(u.first, first), first), max(u.last, a.Turn)
}

// takeOthers takes the parts of applies that are not files.
func (u *undoing) takeOthers(applies []applied, parts ...part) error {
	for _, a := range slices.Backward(applies) {
		git, sets := standingGit([]applied{a}), standingIgnored([]applied{a})
		switch {
		case a.First < u.since && !stackGit(git).Incidental():
			return refusef("%s were applied together, with changes to git: undo from turn %d", turnsName(a.First, a.Turn), a.First)
		case a.First < u.since:
			continue // the earlier turns may need the ignored files
		}
		if len(git) > 0 && slices.Contains(parts, gitPart) {
			u.git = append(u.git, git...)
			u.add(take{Record: a.number, Part: gitPart})
		}
		if len(sets) > 0 {
			u.ignored = slices.Concat(sets, u.ignored)
			u.add(take{Record: a.number, Part: ignoredPart})
		}
	}
	return nil
}

// takeFiles takes whole pieces, but for what they have of the turns that the undo must leave.
func (u *undoing) takeFiles(pieces []piece) error {
	var whole []piece
	for _, p := range pieces {
		if u.taken[p] {
			continue
		}
		if u.taken[p] = true; u.byNumber[p.record].First >= u.since {
			whole = append(whole, p)
			u.add(take{Record: p.record, Part: p.Path})
		} else if err := u.takeLaterTurns(p); err != nil {
			return err
		}
	}
	steps, err := u.ledger.records.read(join(whole))
	for _, s := range steps {
		u.steps = append(u.steps, undoStep{s, whole[0].record})
	}
	return err
}

// takeLaterTurns takes the work of the undo's turns from a piece that was applied for earlier turns too.
func (u *undoing) takeLaterTurns(p piece) error {
	a, stored := u.byNumber[p.record], []storedChange{p.storedChange}
	inseparable := refusef("%s were applied together, and cannot be told apart in %s: undo from turn %d", turnsName(a.First, a.Turn), u.ledger.display(string(p.Path)), a.First)
	if _, known := u.made[a.Turn]; !known || cmp.Or(u.made[u.since].First, u.since) < u.since {
		return inseparable
	}
	for turn := a.Turn; turn >= u.since; turn-- {
		made := u.made[turn].Changes
		if i, ok := slices.BinarySearchFunc(made, p.Path, func(s storedChange, path part) int { return cmp.Compare(s.Path, path) }); ok && made[i].State != change.Discarded {
			stored = append(stored, made[i])
		}
	}
	changes, err := u.ledger.records.read(stored)
	if err != nil {
		return err
	}
	step, left := *changes[0], changes[0]
	for _, made := range changes[1:] {
		var how Outcome
		if left.Result, how = mergeOverSpacing(made.Result, left.Result, made.Base); how != Clean {
			return inseparable
		}
	}
	if step.Base = left.Result; !step.IsVoid() {
		u.steps = append(u.steps, undoStep{&step, p.record})
		u.add(take{Record: p.record, Part: p.Path, Left: unlessVoid(left), Since: u.since})
	}
	return nil
}

func unlessVoid(c *Change) *storedChange {
	if c.IsVoid() {
		return nil
	}
	return new(c.stored())
}

// takeSelection takes paths and hunks. Without a turn, a path is taken from the latest turn that has it.
func (u *undoing) takeSelection(sel change.Selection) error {
	sets := standingIgnored(u.applies)
	p, err := u.ledger.newPicker(sel, standing(u.applies), sets, appliedChange)
	if err != nil {
		return err
	}
	turns, ids := byTurn(u.applies), p.ids
	scopes := turns
	if p.ids = nil; sel.Turn != 0 {
		scopes = [][]applied{u.applies}
	}
	for _, applies := range scopes {
		picks, err := u.find(p, applies)
		if err = cmp.Or(err, u.takePicks(picks)); err == nil && p.coversIgnored(standingIgnored(applies)) {
			err = u.takeOthers(applies, ignoredPart)
		}
		if maps.DeleteFunc(p.paths, func(_ string, found bool) bool { return found }); err != nil {
			return err
		}
	}
	if err := u.takeHunks(ids, turns); err != nil {
		return err
	}
	if len(u.takes) == 0 {
		return u.ledger.refuseSomeIgnored(sets)
	}
	touched := slices.DeleteFunc(slices.Clone(u.applies), func(a applied) bool { return a.Turn < u.first || a.Turn > u.last })
	if !stackGit(standingGit(touched)).Incidental() {
		u.notes = append(u.notes, "Only files were taken back. The changes to git stay until the whole turn is undone.")
	}
	return nil
}

// takeHunks looks for the ids in the diff of each turn, and else in that of all together.
func (u *undoing) takeHunks(ids []string, turns [][]applied) error {
	var missing *picker
	for _, scopes := range [][][]applied{turns, {u.applies}} {
		p := &picker{ledger: u.ledger, ids: slices.Clone(ids)}
		var picks []pickedPieces
		for _, applies := range scopes {
			more, err := u.find(p, applies)
			if picks = append(picks, more...); err != nil {
				return err
			}
		}
		if len(p.ids) == 0 {
			return u.takePicks(picks)
		} else if missing == nil || len(p.ids) < len(missing.ids) {
			missing = p
		}
	}
	return missing.checkFound(appliedChange)
}

// A pickedPieces is a pick, with the pieces that its file is the sum of.
type pickedPieces struct {
	pick
	pieces []piece
}

func (u *undoing) find(p *picker, applies []applied) (found []pickedPieces, err error) {
	if len(p.ids)+len(p.paths) == 0 {
		return nil, nil
	}
	pieces, byPath := p.narrow(standing(applies)), map[string][]piece{}
	for _, piece := range pieces {
		byPath[string(piece.Path)] = append(byPath[string(piece.Path)], piece)
	}
	files, err := u.ledger.sumOf(pieces)
	for _, chosen := range p.pick(files) {
		found = append(found, pickedPieces{chosen, slices.Concat(byPath[chosen.Path], byPath[chosen.from])})
	}
	return found, err
}

func (u *undoing) takePicks(picks []pickedPieces) error {
	for _, p := range picks {
		var err error
		if p.diff == nil {
			err = u.takeFiles(p.pieces)
		} else if !u.taken[p.pieces[0]] {
			err = u.takeSome(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeSome takes some hunks out of a file's pieces, and leaves each piece the rest of its own work.
func (u *undoing) takeSome(p pickedPieces) error {
	stored := make([]storedChange, len(p.pieces))
	for i, piece := range p.pieces {
		stored[i] = piece.storedChange
	}
	steps, err := u.ledger.records.read(stored)
	if err != nil {
		return err
	}
	taken := Change{Path: p.Path, Base: p.Result.WithText(p.diff.Revert(p.hunks...)), Result: p.Result, Target: p.Target, layer: p.layer, some: true}
	u.steps = append(u.steps, undoStep{&taken, p.pieces[0].record})
	version, after := p.Result, taken.Base // the file after a step, with the hunks and without
	for i, s := range steps {
		left := *s
		if s.isBeneath() && !p.isBeneath() {
			if without, how := Merge(taken.Result, s.Result, taken.Base); how == Clean {
				left.Result, s.Base = without, without
				u.steps = append(u.steps, undoStep{s, p.pieces[i].record})
			}
		} else {
			version, _ = mergeOverSpacing(s.Result, version, s.Base)
			left.Base, left.Result = withoutHunks(p.Base, version, p.hunks), after
			after = left.Base
		}
		u.add(take{Record: p.pieces[i].record, Part: part(p.Path), Left: unlessVoid(&left)})
	}
	return nil
}

// withoutHunks returns a later version of base, less its changes to the lines of some hunks of base.
func withoutHunks(base, version disk.Content, hunks []text.Hunk) disk.Content {
	if !IsText(version) {
		return version
	}
	d := text.NewDiff("", base.Text(), version.Text())
	return version.WithText(d.Revert(slices.DeleteFunc(slices.Clone(d.Hunks), func(h text.Hunk) bool {
		return !slices.ContainsFunc(hunks, func(other text.Hunk) bool {
			return h.Old.Start+h.Lead <= other.Old.End && other.Old.Start <= h.Old.End-h.Trail
		})
	})...))
}
