package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
)

// A record1 is a record of format 1. It has the whole contents of its files and no turn, and
// the records undo-N.json have only what was last applied.
type record1 struct {
	Format  int      `json:"format"`
	Root    disk.Raw `json:"root"`
	Undoing bool     `json:"undoing"`
	Partial bool     `json:"partial"` // what is held is the rest of what was last applied
	Changes []struct {
		storedChange
		Base   disk.Content `json:"base"`
		Result disk.Content `json:"result"`
	} `json:"changes"`
}

// Turns1 tells which turns the records of format 1 are from.
type Turns1 struct {
	Count               int // of all the session's turns
	FirstHeld, LastHeld int // 0 if not known
	Applied             int
}

// Migrate rewrites the records of format 1. If it is cut short, it can be called again.
func (l *Ledger) Migrate(turns Turns1) error {
	undoNames, _ := fs.Glob(os.DirFS(l.records.dir), "undo-*.json") // the pattern is valid
	old, err := l.readFormat1(append([]string{heldRecord, journalRecord, turnRecord}, undoNames...))
	if err != nil {
		return err
	}
	held := cmp.Or(turns.LastHeld, turns.Count)
	firstHeld, applied := cmp.Or(turns.FirstHeld, held), cmp.Or(turns.Applied, max(turns.FirstHeld-1, 0), turns.Count)
	if old[heldRecord].Partial {
		applied = held
	}
	oldest := turns.Count + 1 // of the turns that have records
	if old[turnRecord].Format == 1 || old[journalRecord].Format == 1 {
		oldest = turns.Count
	}
	if old[heldRecord].Format == 1 {
		oldest = firstHeld
	}
	if len(undoNames) > 0 {
		oldest = min(oldest, applied)
	}
	if !l.records.has(forgottenRecord) {
		if err := l.records.save(forgottenRecord, record{Turn: max(oldest-1, 0)}); err != nil {
			return err
		}
	}
	for _, name := range undoNames {
		var number int
		if _, err := fmt.Sscanf(name, "undo-%d.json", &number); err != nil || old[name].Format != 1 {
			continue
		}
		if err := l.records.save(historyName(number), old[name].converted(change.ActionApply, applied)); err != nil {
			return err
		}
		if err := l.records.remove(name); err != nil {
			return err
		}
	}
	stillHeld := old[heldRecord].converted("", held)
	stillHeld.First = firstHeld
	journal := l.convertedJournal(old[journalRecord], applied, turns.Count)
	if old[heldRecord].Format == 1 && (len(undoNames) == 0 || applied < firstHeld) { // It is all that its turns made.
		if err := l.records.save(l.records.nextName(), stillHeld); err != nil {
			return err
		}
	}
	for name, rec := range map[string]record{
		heldRecord:    stillHeld,
		turnRecord:    old[turnRecord].converted("", turns.Count),
		journalRecord: journal,
	} {
		if old[name].Format == 1 {
			if err := l.records.save(name, rec); err != nil {
				return err
			}
		}
	}
	return nil
}

// readFormat1 returns those of the named records that are of format 1.
func (l *Ledger) readFormat1(names []string) (map[string]record1, error) {
	old := map[string]record1{}
	for _, name := range names {
		data, err := os.ReadFile(l.records.path(name))
		if err := disk.IgnoreMissing(err); err != nil {
			return nil, err
		}
		var rec record1
		if json.Unmarshal(data, &rec) == nil && rec.Format == 1 { // what is damaged is reported when it is used
			old[name] = rec
		}
	}
	return old, nil
}

func (old record1) converted(action change.Action, turn int) record {
	rec := record{Action: action, First: turn, Turn: turn, At: turn, Root: old.Root}
	for _, c := range old.Changes {
		c.storedChange.Base, c.storedChange.Result = versionOf(c.Base), versionOf(c.Result)
		rec.Changes = append(rec.Changes, c.storedChange)
	}
	return rec
}

// convertedJournal comes after the history is converted, all of which an undo of format 1 takes back.
func (l *Ledger) convertedJournal(old record1, applied, last int) record {
	if !old.Undoing {
		return old.converted(change.ActionApply, last)
	}
	rec := old.converted(change.ActionUndo, applied)
	for earlier := range l.records.history(0) {
		for _, s := range earlier.Changes {
			rec.Takes = append(rec.Takes, take{Record: earlier.number, Part: s.Path})
		}
	}
	return rec
}
