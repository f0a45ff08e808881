package ledger

import (
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/ledger/contents"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/repo"
)

const (
	// defaultBudget is the size of the stored contents past which the oldest turns are dropped, down to half of it.
	defaultBudget = 256 << 20
	// recentTurns is how many of the turns last applied keep their ignored files, and git objects that the repository has too.
	recentTurns = 3
)

// prune removes what is no longer kept. What it cannot remove goes with the session.
func (l *Ledger) prune() {
	l.pruneBulk()
	if l.records.contents.Size() > l.budget && !l.records.has(journalRecord) && !l.InTurn() {
		_ = l.forgetOldTurns()
	}
}

// pruneBulk removes the git objects and the ignored files that no recent record needs.
func (l *Ledger) pruneBulk() {
	unused := l.IgnoredStore().IDs()
	if l.gitStore.IsEmpty() && len(unused) == 0 {
		return
	}
	held, errHeld := l.records.load(heldRecord)
	journal, errJournal := l.records.load(journalRecord)
	if errHeld != nil || errJournal != nil {
		return
	}
	needed, turns := []record{held, journal}, map[int]bool{}
	for rec, err := range l.records.history(0) {
		if err != nil {
			return
		} else if rec.Action != change.ActionApply {
			continue
		}
		if turns[rec.Turn] = true; len(turns) > recentTurns {
			break
		}
		needed = append(needed, rec)
	}
	var keep []*repo.Change
	for _, rec := range needed {
		keep = append(keep, rec.Git.Change())
		unused = slices.DeleteFunc(unused, func(id string) bool {
			return slices.ContainsFunc(rec.Ignored, func(set *ignored.Set) bool { return set.ID == id })
		})
	}
	_ = l.gitStore.Prune(keep...)
	for _, id := range unused {
		_ = l.IgnoredStore().Remove(id)
	}
}

// forgetOldTurns keeps what is held, the turn last applied, and as many turns before it as fit in half the budget.
func (l *Ledger) forgetOldTurns() error {
	held, err := l.records.load(heldRecord)
	if err != nil {
		return err
	}
	// The first list is for what is held. Each other is for a turn, with the records from then until the next.
	lists, latest, least := [][]contents.Sum{held.sums()}, []record{{}}, 0
	for rec, err := range l.records.history(0) {
		if err != nil {
			return err
		}
		if len(lists) == 1 || rec.At != latest[len(latest)-1].At {
			lists, latest = append(lists, nil), append(latest, record{At: rec.At, number: rec.number})
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], rec.sums()...)
		if least == 0 && rec.Action == change.ActionApply {
			least = len(lists)
		}
	}
	return l.records.contents.Shrink(lists, max(least, 2), l.budget/2, func(kept int) error {
		if kept == len(lists) {
			return nil
		}
		err := l.records.save(forgottenRecord, record{Turn: latest[kept].At})
		for number := l.records.currentSpan().oldest; err == nil && number <= latest[kept].number; number++ {
			err = l.records.remove(historyName(number))
		}
		l.records.span.Store(nil)
		return err
	})
}

func (rec *record) sums() (sums []contents.Sum) {
	for _, s := range rec.files() {
		sums = append(sums, s.Base.Sum, s.Result.Sum)
	}
	return sums
}

// Forgotten returns the latest turn whose changes are no longer kept, or 0.
func (l *Ledger) Forgotten() int {
	rec, _ := l.records.load(forgottenRecord) // without it, such turns seem to have changed nothing
	return rec.Turn
}

func (l *Ledger) checkKept(turn int) error {
	if forgotten := l.Forgotten(); turn <= forgotten {
		return refusef("turn %d is too old: changes are kept from turn %d on", turn, forgotten+1)
	}
	return nil
}
