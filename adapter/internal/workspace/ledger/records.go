package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/sandbox"
)

const recordFormat = 1

// The records of a session's changes.
const (
	heldRecord    = "held.json"
	turnRecord    = "turn.json"     // there while a turn runs
	journalRecord = "applying.json" // there while files are being changed; then it becomes an undo record
	gitDir        = "git"           // the objects of their commits
	ignoredDir    = "ignored"       // the bytes of their ignored files
	placeFile     = "mirror.txt"
	undoPattern   = "undo-*.json"
)

// A record is the stored form of a list of changes.
type record struct {
	Format int `json:"format"`
	// Root is the directory that a turn's mirror covers.
	Root disk.Raw `json:"root,omitempty"`
	// AppliedBefore is the newest undo record at the start of a direct turn.
	AppliedBefore string `json:"applied_before,omitempty"`
	// Undoing marks the journal of an undo.
	Undoing bool `json:"undoing,omitempty"`
	// Continues marks an undo record that is undone together with the one before it.
	Continues bool `json:"continues,omitempty"`
	// Partial marks held changes that are what an apply left over.
	Partial bool           `json:"partial,omitempty"`
	Changes []storedChange `json:"changes,omitempty"`
	Git     *Git           `json:"git,omitempty"`
	Ignored Ignored        `json:"ignored,omitempty"`
}

type storedChange struct {
	Path   disk.Raw      `json:"path"`
	Base   disk.Content  `json:"base"`
	Result disk.Content  `json:"result"`
	Host   bool          `json:"host,omitempty"`
	State  change.State  `json:"state,omitempty"`
	Target change.Target `json:"target,omitempty"`
	Reason change.Reason `json:"reason,omitzero"`
	Temp   disk.Raw      `json:"temp,omitempty"` // where the result is staged
}

func (c *Change) stored() storedChange {
	return storedChange{disk.Raw(c.Path), c.Base, c.Result, c.Host, c.State, c.Target, c.Reason, ""}
}

func (s storedChange) change() *Change {
	return &Change{string(s.Path), s.Base, s.Result, s.Host, s.State, s.Target, s.Reason, false, nil}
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
	root, err := sandbox.OpenRoot(string(r), nil)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(name, data, 0o600)
}

func (r records) remove(name string) error { return disk.IgnoreMissing(os.Remove(r.path(name))) }

func (rec record) batch() Batch {
	b := Batch{Git: rec.Git, Ignored: rec.Ignored}
	for _, s := range rec.Changes {
		b.Files = append(b.Files, s.change())
	}
	slices.SortFunc(b.Files, ComparePaths)
	return b
}

// undoNames lists the undo records, the oldest first.
func (r records) undoNames() []string {
	names, _ := fs.Glob(os.DirFS(string(r)), undoPattern)
	return names
}

// applied returns what the last apply did, the latest change first. A file may have several.
func (r records) applied() (Batch, error) {
	b := Batch{Git: &Git{}}
	for _, name := range slices.Backward(r.undoNames()) {
		rec, err := r.load(name)
		if err != nil {
			return Batch{}, err
		}
		b.Git.Edits, b.Ignored = repo.Stack(rec.Git.Change(), b.Git.Edits), append(b.Ignored, rec.Ignored...)
		for _, s := range rec.Changes {
			b.Files = append(b.Files, s.change())
		}
		if !rec.Continues {
			break
		}
	}
	return b, nil
}

// archive makes the journal the newest undo record, which takes no new space.
func (r records) archive(continues bool) error {
	return r.addUndo(continues, func(name string) error { return os.Rename(r.path(journalRecord), r.path(name)) })
}

// addUndo has create make the newest undo record, and drops the others unless it continues them.
func (r records) addUndo(continues bool, create func(name string) error) error {
	older, last := r.undoNames(), 0
	if len(older) > 0 {
		_, _ = fmt.Sscanf(older[len(older)-1], "undo-%d.json", &last)
	}
	if err := create(fmt.Sprintf("undo-%08d.json", last+1)); err != nil || continues {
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
