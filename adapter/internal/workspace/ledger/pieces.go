package ledger

import (
	"maps"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/repo"
)

// A piece is what one record did to one file. Lists of them have the latest first.
type piece struct {
	storedChange
	record int
}

func (rec *record) pieces() []piece {
	pieces := make([]piece, len(rec.Changes))
	for i, s := range rec.Changes {
		pieces[i] = piece{s, rec.number}
	}
	return pieces
}

// standing returns the pieces of applies, as far as they are not undone.
func standing(applies []applied) (pieces []piece) {
	for _, a := range applies {
		for _, s := range a.Changes {
			if taken, ok := a.takes[s.Path]; !ok {
				pieces = append(pieces, piece{s, a.number})
			} else if taken.Left != nil {
				pieces = append(pieces, piece{*taken.Left, a.number})
			}
		}
	}
	return pieces
}

// standingGit returns what applies did to git, as far as that is not undone, the earliest first.
func standingGit(applies []applied) (edits []*repo.Change) {
	for _, a := range slices.Backward(applies) {
		if _, undone := a.takes[gitPart]; !undone && a.Git.Change() != nil {
			edits = append(edits, a.Git.Edits)
		}
	}
	return edits
}

func stackGit(edits []*repo.Change) (all *repo.Change) {
	for _, c := range edits {
		all = repo.Stack(all, c)
	}
	return all
}

// standingIgnored returns the ignored files of applies that are not undone, the latest first.
func standingIgnored(applies []applied) (sets Ignored) {
	for _, a := range applies {
		if _, undone := a.takes[ignoredPart]; !undone {
			sets = append(sets, a.Ignored...)
		}
	}
	return sets
}

// stillKept returns those of the sets whose bytes have not been pruned.
func (l *Ledger) stillKept(sets Ignored) Ignored {
	if len(sets) == 0 {
		return nil
	}
	ids := l.IgnoredStore().IDs()
	return slices.DeleteFunc(slices.Clone(sets), func(set *ignored.Set) bool { return !slices.Contains(ids, set.ID) })
}

// hasEffect reports whether an undo of the applies would change anything.
func (l *Ledger) hasEffect(applies []applied) bool {
	return len(join(standing(applies))) > 0 || !stackGit(standingGit(applies)).Incidental() || !l.stillKept(standingIgnored(applies)).isEmpty()
}

// join makes one change of pieces that follow on each other exactly, so that the versions between are never read.
func join(pieces []piece) (joined []storedChange) {
	later := map[disk.Raw]int{}
	for _, p := range pieces {
		if i, ok := later[p.Path]; ok && joined[i].Base == p.Result && joined[i].Layer == p.Layer && joined[i].Target == p.Target {
			joined[i].Base = p.Base
		} else {
			later[p.Path], joined = len(joined), append(joined, p.storedChange)
		}
	}
	return slices.DeleteFunc(joined, func(s storedChange) bool { return s.Base == s.Result })
}

// sumOf returns one change for each file that the pieces change, in order.
func (l *Ledger) sumOf(pieces []piece) ([]*Change, error) {
	steps, err := l.records.read(join(pieces))
	return Sorted(sumLayers(steps, false)), err
}

// sum makes one change of each file's steps, which come the latest first. What the user wrote in between
// is part of the base. If that is on the lines of an earlier step, the base has markers, or the change is tangled.
func sum(steps []*Change, markers bool) map[string]*Change {
	changes := map[string]*Change{}
	for _, s := range steps {
		later := changes[s.Path]
		if later == nil {
			changes[s.Path] = new(*s)
		} else if base, how := mergeOverSpacing(s.Result, later.Base, s.Base); how == Clean || how == Marked && markers {
			later.Base, later.some = base, later.some && s.some
		} else {
			later.Base, later.tangled = s.Base, true
		}
	}
	return changes
}

// sumLayers returns one change for each file, as the user saw it. If an agent's own tools
// have changed the file, that change has the one that the disk went through beside it.
func sumLayers(steps []*Change, markers bool) map[string]*Change {
	hasOwn := map[string]bool{}
	for _, s := range steps {
		hasOwn[s.Path] = hasOwn[s.Path] || s.layer != plain
	}
	onDisk := slices.DeleteFunc(slices.Clone(steps), func(s *Change) bool { return !hasOwn[s.Path] || s.isInBuffer() })
	changes := sum(slices.DeleteFunc(slices.Clone(steps), (*Change).isBeneath), markers)
	for path, c := range sum(onDisk, markers) {
		if changes[path] == nil {
			changes[path] = c
		}
		changes[path].onDisk = c
	}
	// Such as a file that was created and deleted again.
	maps.DeleteFunc(changes, func(_ string, c *Change) bool { return c.IsVoid() && !c.tangled })
	return changes
}
