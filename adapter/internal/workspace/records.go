package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

const recordFormat = 1

// The records of a session's changes.
const (
	heldRecord    = "held.json"
	turnRecord    = "turn.json"     // there while a turn runs in a mirror
	journalRecord = "applying.json" // there while files are being changed; then it becomes an undo record
	undoPattern   = "undo-*.json"
)

// A record is the stored form of a list of changes.
type record struct {
	Format int `json:"format"`
	// Root is the directory that a turn's mirror covers.
	Root disk.Raw `json:"root,omitempty"`
	// Undoing marks the journal of an undo.
	Undoing bool `json:"undoing,omitempty"`
	// Continues marks an undo record that is undone together with the one before it.
	Continues bool `json:"continues,omitempty"`
	// Partial marks held changes that are what an apply left over.
	Partial bool           `json:"partial,omitempty"`
	Changes []storedChange `json:"changes,omitempty"`
}

type storedChange struct {
	Path   disk.Raw     `json:"path"`
	Base   disk.Content `json:"base"`
	Result disk.Content `json:"result"`
	Host   bool         `json:"host,omitempty"`
	State  State        `json:"state,omitempty"`
	Target Target       `json:"target,omitempty"`
	Reason string       `json:"reason,omitempty"`
	Temp   disk.Raw     `json:"temp,omitempty"` // where the result is staged
}

func (c *change) stored() storedChange {
	return storedChange{disk.Raw(c.Path), c.Base, c.Result, c.Host, c.State, c.Target, c.Reason, ""}
}

func (s storedChange) change() *change {
	return &change{string(s.Path), s.Base, s.Result, s.Host, s.State, s.Target, s.Reason, false}
}

// records is the directory of a session's records.
type records string

func recordsIn(stateDir string) records { return records(filepath.Join(stateDir, "changes")) }

func (r records) path(name string) string { return filepath.Join(string(r), name) }

func (r records) has(name string) bool {
	_, err := os.Lstat(r.path(name))
	return err == nil
}

// load returns a record, or an empty one if there is none.
func (r records) load(name string) (rec record, err error) {
	data, err := os.ReadFile(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return rec, nil
	} else if err != nil {
		return rec, err
	}
	if err := json.Unmarshal(data, &rec); err != nil {
		return rec, fmt.Errorf("%s is damaged; remove it to go on without it: %w", r.path(name), err)
	}
	if rec.Format != recordFormat {
		return rec, fmt.Errorf("%s has format %d, but this version reads format %d: use the version that wrote it", r.path(name), rec.Format, recordFormat)
	}
	return rec, nil
}

func (r records) save(name string, rec record) error {
	rec.Format = recordFormat
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	return withRoot(string(r), func(root *sandbox.Root) error { return root.WriteFile(name, data, 0o600) })
}

// startTurn is not worth a flush: a mirror does not outlast a power cut either.
func (r records) startTurn(root string) error {
	data, err := json.Marshal(record{Format: recordFormat, Root: disk.Raw(root)})
	if err = cmp.Or(err, os.MkdirAll(string(r), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(r.path(turnRecord), data, 0o600)
}

func (r records) remove(name string) error { return disk.IgnoreMissing(os.Remove(r.path(name))) }

// held returns the held changes by path.
func (r records) held() (map[string]*change, error) {
	rec, err := r.load(heldRecord)
	return rec.byPath(), err
}

func (rec record) byPath() map[string]*change {
	changes := map[string]*change{}
	for _, s := range rec.Changes {
		changes[string(s.Path)] = s.change()
	}
	return changes
}

// updateHeld stores the changes that are held, and forgets what was held for the others.
func (r records) updateHeld(changes []*change) error {
	old, err := r.load(heldRecord)
	if err != nil {
		return err
	}
	held, rec := old.byPath(), record{Partial: old.Partial}
	for _, c := range changes {
		if delete(held, c.Path); c.isHeld() {
			held[c.Path] = c
		}
		rec.Partial = rec.Partial || c.Target != ""
	}
	if len(held) == 0 {
		return r.remove(heldRecord)
	}
	for _, c := range sorted(held) {
		rec.Changes = append(rec.Changes, c.stored())
	}
	return r.save(heldRecord, rec)
}

// undoNames lists the undo records, the oldest first.
func (r records) undoNames() []string {
	names, _ := fs.Glob(os.DirFS(string(r)), undoPattern)
	return names
}

// newestUndo returns the name of the last undo record, or "".
func (r records) newestUndo() string { return slices.Max(append(r.undoNames(), "")) }

// applied returns what the last apply did, the latest change first.
func (r records) applied() (steps []*change, err error) {
	for _, name := range slices.Backward(r.undoNames()) {
		rec, err := r.load(name)
		if err != nil {
			return nil, err
		}
		for _, s := range rec.Changes {
			steps = append(steps, s.change())
		}
		if !rec.Continues {
			break
		}
	}
	return steps, nil
}

// archive makes the journal the newest undo record, which takes no new space.
func (r records) archive(continues bool) error {
	older, last := r.undoNames(), 0
	if len(older) > 0 {
		_, _ = fmt.Sscanf(older[len(older)-1], "undo-%d.json", &last)
	}
	if err := os.Rename(r.path(journalRecord), r.path(fmt.Sprintf("undo-%08d.json", last+1))); err != nil || continues {
		return err
	}
	return r.removeAll(older)
}

func (r records) removeAll(names []string) (err error) {
	for _, name := range names {
		err = cmp.Or(err, r.remove(name))
	}
	return err
}
