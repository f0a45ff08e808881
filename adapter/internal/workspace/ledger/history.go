package ledger

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
)

// The history has a numbered record for each thing that was done with changes. Records are only
// added, and dropped from the start, so a turn reads none but the latest few.

func historyName(number int) string { return fmt.Sprintf("history-%08d.json", number) }

// A span has the numbers of the oldest and the newest record. Without any, it is zero.
type span struct{ oldest, newest int }

// currentSpan lists the directory only once, and then looks for what other bridges have added.
func (r *records) currentSpan() (s span) {
	if known := r.span.Load(); known != nil && r.has(historyName(known.newest)) {
		for s = *known; r.has(historyName(s.newest + 1)); {
			s.newest++
		}
	} else {
		entries, _ := os.ReadDir(r.dir) // which is made with the first record
		for _, entry := range entries {
			digits, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".json"), "history-")
			if number, err := strconv.Atoi(digits); ok && err == nil {
				if s.newest = number; s.oldest == 0 {
					s.oldest = number
				}
			}
		}
	}
	r.span.Store(&s)
	return s
}

// history yields the records after a number, the latest first. An error ends it.
func (r *records) history(after int) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		s := r.currentSpan()
		for number := s.newest; number > after && number >= s.oldest; number-- {
			rec, err := r.load(historyName(number))
			if rec.number = number; err != nil {
				yield(rec, err)
				return
			}
			if rec.Format != 0 && !yield(rec, nil) {
				return
			}
		}
	}
}

// newest returns the latest record, or an empty one if it cannot be read.
func (r *records) newest() record {
	rec, _ := r.load(historyName(r.currentSpan().newest))
	return rec
}

func (r *records) nextName() string { return historyName(r.currentSpan().newest + 1) }

// archive makes the journal the newest record, which takes no new space.
func (r *records) archive() error { return disk.Replace(r.path(journalRecord), r.path(r.nextName())) }

// dated returns rec with its place among the turns. By default it is about the current one.
func (l *Ledger) dated(rec record) record {
	if rec.Turn == 0 {
		rec.Turn = l.turn
	}
	if rec.First == 0 {
		rec.First = rec.Turn
	}
	if rec.At = max(rec.Turn, l.turn); !l.InTurn() {
		rec.At = max(rec.At, l.records.newest().At)
	}
	return rec
}

func (l *Ledger) addToHistory(rec record) error {
	return l.records.save(l.records.nextName(), l.dated(rec))
}

// NoteMade keeps what the current turn has made, where that is held or discarded, or lies over held changes.
func (l *Ledger) NoteMade(b Batch) error {
	if b.IsEmpty() {
		return nil
	}
	return l.addToHistory(record{Changes: storedAll(b.Files), Git: b.Git, Ignored: b.Ignored})
}

// An applied is a record of an apply, with what has been undone of it since.
type applied struct {
	record
	takes map[part]take
}

// A timeline is the latest part of the history, as it now stands.
type timeline struct {
	applies  []applied      // the latest first
	made     map[int]record // by turn
	discards []record

	takes  map[int]map[part]take // by record
	redone map[int][]part        // for each undo that was redone, the parts that were not
}

func newTimeline() *timeline {
	return &timeline{made: map[int]record{}, takes: map[int]map[part]take{}, redone: map[int][]part{}}
}

// prepend takes in the record before those that t has.
func (t *timeline) prepend(rec record) {
	switch rec.Action {
	case change.ActionApply:
		t.applies = append(t.applies, applied{rec, t.takes[rec.number]})
	case change.ActionDiscard:
		t.discards = append(t.discards, rec)
	case change.ActionRedo:
		t.redone[rec.Redoes] = rec.Except
	case change.ActionUndo:
		except, isRedone := t.redone[rec.number]
		for _, taken := range rec.Takes {
			if t.takes[taken.Record] == nil {
				t.takes[taken.Record] = map[part]take{}
			}
			if _, later := t.takes[taken.Record][taken.Part]; !later && (!isRedone || slices.Contains(except, taken.Part)) {
				t.takes[taken.Record][taken.Part] = taken
			}
		}
	default:
		for turn := rec.First; turn <= rec.Turn; turn++ { // Format 1 kept held turns as one.
			if _, later := t.made[turn]; !later {
				t.made[turn] = rec
			}
		}
	}
}

// since returns the timeline of a turn and all later ones.
func (l *Ledger) since(turn int) (*timeline, error) {
	t := newTimeline()
	for rec, err := range l.records.history(0) {
		if err != nil {
			return nil, err
		} else if rec.At < turn {
			break
		}
		t.prepend(rec)
	}
	t.applies = slices.DeleteFunc(t.applies, func(a applied) bool { return a.Turn < turn })
	return t, nil
}

// lastApplied returns the applies of the turn that was applied last, among those that are not wholly undone.
func (l *Ledger) lastApplied() (last []applied, err error) {
	t := newTimeline()
	for rec, err := range l.records.history(0) {
		if err != nil {
			return nil, err
		}
		if len(last) > 0 && rec.At < last[0].Turn {
			if l.hasEffect(last) {
				return last, nil
			}
			last = nil
		}
		if t.prepend(rec); rec.Action != change.ActionApply {
			continue
		}
		if a := t.applies[len(t.applies)-1]; len(last) == 0 && l.hasEffect([]applied{a}) || len(last) > 0 && a.Turn == last[0].Turn {
			last = append(last, a)
		}
	}
	if !l.hasEffect(last) {
		return nil, nil
	}
	return last, nil
}

// byTurn groups applies, which come the latest first, in the same order.
func byTurn(applies []applied) (turns [][]applied) {
	at := map[int]int{}
	for _, a := range applies {
		if _, known := at[a.Turn]; !known {
			at[a.Turn], turns = len(turns), append(turns, nil)
		}
		turns[at[a.Turn]] = append(turns[at[a.Turn]], a)
	}
	return turns
}
