package ledger

import (
	"cmp"
	"slices"

	"acpbridge/adapter/internal/change"
)

// A fate is what has become of one turn's change to one part.
type fate struct {
	held      *piece
	applied   []piece
	undone    bool
	discarded bool
	reason    change.Reason // why it is held, or was discarded
}

// summary returns one state for the whole part.
func (f fate) summary() (change.State, change.Reason) {
	switch {
	case f.held != nil && f.isMixed():
		return f.held.State, change.Because("only in part")
	case f.held != nil:
		return f.held.State, f.held.Reason
	case len(f.applied) > 0 && f.isMixed():
		return change.Applied, change.Because("only in part")
	case len(f.applied) > 0:
		return change.Applied, change.Reason{}
	case f.undone:
		return change.Undone, change.Reason{}
	}
	return change.Discarded, f.reason
}

func (f fate) isMixed() bool {
	return len(slices.DeleteFunc([]bool{f.held != nil, len(f.applied) > 0, f.undone, f.discarded}, func(is bool) bool { return !is })) > 1
}

// tellHunksApart gives each hunk its own state, if they have fared differently.
func (l *Ledger) tellHunksApart(file *change.FileDiff, f fate) error {
	if !f.isMixed() || file.Hunks[0].Whole {
		return nil
	}
	for i := range file.Hunks {
		if file.Hunks[i].State = change.Discarded; f.undone {
			file.Hunks[i].State = change.Undone
		}
	}
	sources := map[change.State][]piece{change.Applied: f.applied}
	if f.held != nil {
		sources[f.held.State] = []piece{*f.held}
	}
	for state, pieces := range sources {
		files, err := l.sumOf(pieces)
		if err != nil {
			return err
		} else if len(files) == 0 {
			continue
		}
		diff := l.hunksOf(unit{Change: *files[0]})
		for i := 0; diff != nil && i < len(file.Hunks); i++ {
			if _, ok := diff.Find(file.Hunks[i].ID); ok {
				file.Hunks[i].State = state
			}
		}
	}
	return nil
}

// fates has the fate of each part that each turn of a timeline changed.
type fates struct{ byTurn map[int]map[part]*fate }

func (all *fates) of(turn int, p part) fate { return *cmp.Or(all.byTurn[turn][p], &fate{}) }

// each calls visit for each part of a record, in each of its turns.
func (all *fates) each(rec record, visit func(f *fate, p piece, turn int)) {
	pieces := rec.pieces()
	if rec.Git.Change() != nil {
		pieces = append(pieces, piece{storedChange: storedChange{Path: gitPart, State: rec.Git.State, Reason: rec.Git.Reason}})
	}
	if len(rec.Ignored) > 0 {
		pieces = append(pieces, piece{storedChange: storedChange{Path: ignoredPart, State: rec.Ignored[0].State, Reason: rec.Ignored[0].Reason}})
	}
	for turn := rec.First; turn <= rec.Turn; turn++ {
		if all.byTurn[turn] == nil {
			all.byTurn[turn] = map[part]*fate{}
		}
		for _, p := range pieces {
			all.byTurn[turn][p.Path] = cmp.Or(all.byTurn[turn][p.Path], &fate{})
			visit(all.byTurn[turn][p.Path], p, turn)
		}
	}
}

func newFates(t *timeline, held record) *fates {
	all := &fates{map[int]map[part]*fate{}}
	all.each(held, func(f *fate, p piece, _ int) { f.held = &p })
	for _, a := range t.applies {
		all.each(a.record, func(f *fate, p piece, turn int) {
			switch taken, ok := a.takes[p.Path]; {
			case !ok:
				f.applied = append(f.applied, p)
			case taken.Left == nil || taken.Since > 0 && turn >= taken.Since:
				f.undone = true
			default:
				f.applied, f.undone = append(f.applied, piece{*taken.Left, a.number}), f.undone || taken.Since == 0
			}
		})
	}
	for _, rec := range t.discards {
		all.each(rec, func(f *fate, _ piece, _ int) {
			if f.discarded = true; rec.Branch != "" {
				f.reason = change.Because("it is on the branch " + rec.Branch)
			}
		})
	}
	for _, made := range t.made {
		all.each(made, func(f *fate, p piece, _ int) {
			if p.State == change.Discarded {
				*f = fate{discarded: true, reason: p.Reason}
			}
		})
	}
	return all
}
