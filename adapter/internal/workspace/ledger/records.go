package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger/contents"
	"acpbridge/sandbox"
)

const recordFormat = 2

// recordsDir is in the session's own directory.
const recordsDir = "changes"

// The files of a session's changes, beside those of its history.
const (
	heldRecord      = "held.json"
	turnRecord      = "turn.json"      // there while a turn runs
	journalRecord   = "applying.json"  // there while files are being changed; then it joins the history
	forgottenRecord = "forgotten.json" // has the latest turn that is too old
	contentsFile    = "contents"       // the versions of files that the records name
	gitDir          = "git"            // the objects of their commits
	ignoredDir      = "ignored"        // the bytes of their ignored files
	placeFile       = "mirror.txt"
)

// A record is the stored form of a list of changes.
type record struct {
	Format int `json:"format"`
	// Action is what was done with the changes. Without one, a record of the history has
	// what a turn made, where that was not simply applied.
	Action change.Action `json:"action,omitempty"`
	// First and Turn are the earliest and the latest turn that the changes are from.
	First int `json:"first,omitempty"`
	Turn  int `json:"turn,omitempty"`
	// At is the latest turn that this record or an earlier one is about.
	At int `json:"at,omitempty"`
	// Root is the directory that a turn's mirror covers.
	Root disk.Raw `json:"root,omitempty"`

	Changes []storedChange `json:"changes,omitempty"`
	Git     *Git           `json:"git,omitempty"`
	Ignored Ignored        `json:"ignored,omitempty"`

	// Branch marks an apply that made only this new branch, and the discard of the held files that the branch has.
	Branch string `json:"branch,omitempty"`
	// Rest is, in a journal, what stays held of the files that are applied in part.
	Rest []storedChange `json:"rest,omitempty"`
	// Takes is what an undo took out of earlier records.
	Takes []take `json:"takes,omitempty"`
	// Redoes is the number of the undo that a redo cancels, but for the parts in Except.
	Redoes int    `json:"redoes,omitempty"`
	Except []part `json:"except,omitempty"`
	// Continues marks the second half of an undo or a redo: on the disk, beneath unsaved text.
	Continues bool `json:"continues,omitempty"`

	number int // in the history
}

// A part of a record is a file, by its real path, or one of the two below.
type part = disk.Raw

const (
	gitPart     part = "git"
	ignoredPart part = "ignored"
)

// A take says that a part of what a record applied has been undone.
type take struct {
	Record int           `json:"record"`
	Part   part          `json:"part"`
	Left   *storedChange `json:"left,omitempty"`  // what is still applied of the file
	Since  int           `json:"since,omitempty"` // if set, Left is the work of the turns before this one
}

type storedChange struct {
	Path   disk.Raw      `json:"path"`
	Base   version       `json:"base,omitzero"`
	Result version       `json:"result,omitzero"`
	Host   bool          `json:"host,omitempty"`
	State  change.State  `json:"state,omitempty"`
	Target change.Target `json:"target,omitempty"`
	Reason change.Reason `json:"reason,omitzero"`
	Layer  layer         `json:"layer,omitempty"`
	Some   bool          `json:"some,omitempty"` // it is only some of the file's hunks
	Temp   disk.Raw      `json:"temp,omitempty"` // where the result is staged
}

// A version is a [disk.Content] whose data is in the store of contents.
type version struct {
	Type disk.Type    `json:"type,omitempty"`
	Perm fs.FileMode  `json:"perm,omitempty"`
	Sum  contents.Sum `json:"sum,omitzero"`

	data string // until it is stored
}

func versionOf(c disk.Content) version { return version{Type: c.Type, Perm: c.Perm, data: c.Text()} }

func (c *Change) stored() storedChange {
	return storedChange{
		Path: disk.Raw(c.Path), Base: versionOf(c.Base), Result: versionOf(c.Result),
		Host: c.Host, State: c.State, Target: c.Target, Reason: c.Reason, Layer: c.layer, Some: c.some,
	}
}

func storedAll(changes []*Change) (stored []storedChange) {
	for _, c := range changes {
		stored = append(stored, c.stored())
	}
	return stored
}

// files returns every change to a file that rec has.
func (rec *record) files() (all []*storedChange) {
	for _, list := range [][]storedChange{rec.Changes, rec.Rest} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for _, t := range rec.Takes {
		if t.Left != nil {
			all = append(all, t.Left)
		}
	}
	return all
}

func (rec *record) isEmpty() bool {
	return len(rec.Changes) == 0 && rec.Git.Change() == nil && rec.Ignored.isEmpty()
}

// records is the directory of a session's records.
type records struct {
	dir      string
	contents *contents.Store
	span     atomic.Pointer[span] // of the history, when it was last looked at
}

func recordsIn(stateDir string) *records {
	dir := filepath.Join(stateDir, recordsDir)
	return &records{dir: dir, contents: contents.New(filepath.Join(dir, contentsFile))}
}

func (r *records) path(name string) string { return filepath.Join(r.dir, name) }

func (r *records) has(name string) bool {
	_, err := os.Lstat(r.path(name))
	return err == nil
}

// load returns a record without the contents of its files, or an empty one if there is none.
func (r *records) load(name string) (rec record, err error) {
	data, err := os.ReadFile(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return rec, nil
	} else if err != nil {
		return rec, err
	}
	if err := json.Unmarshal(data, &rec); err != nil {
		return record{}, fmt.Errorf("%s is damaged; remove it to go on without it: %w", r.path(name), err)
	}
	if rec.Format != recordFormat {
		return record{}, fmt.Errorf("%s has format %d, but this version reads format %d: use the version that wrote it", r.path(name), rec.Format, recordFormat)
	}
	return rec, nil
}

// read returns stored changes with their contents.
func (r *records) read(stored []storedChange) ([]*Change, error) {
	sums := make([]contents.Sum, 0, 2*len(stored))
	for _, s := range stored {
		sums = append(sums, s.Base.Sum, s.Result.Sum)
	}
	data, err := r.contents.Read(sums...)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.path(contentsFile), err)
	}
	content := func(v version) disk.Content {
		return disk.Content{Type: v.Type, Perm: v.Perm, Data: disk.Raw(data[v.Sum])}
	}
	changes := make([]*Change, len(stored))
	for i, s := range stored {
		changes[i] = &Change{
			Path: string(s.Path), Base: content(s.Base), Result: content(s.Result),
			Host: s.Host, State: s.State, Target: s.Target, Reason: s.Reason, layer: s.Layer, some: s.Some,
		}
	}
	return changes, nil
}

// batch returns all that a record has.
func (r *records) batch(rec record) (Batch, error) {
	files, err := r.read(rec.Changes)
	slices.SortFunc(files, ComparePaths)
	return Batch{files, rec.Git, rec.Ignored}, err
}

// putContents moves the data of a record's files to the store, with one flush for all.
func (r *records) putContents(rec *record) error {
	fresh := slices.DeleteFunc(rec.files(), func(s *storedChange) bool { return s.Base.data == "" && s.Result.data == "" })
	if err := os.MkdirAll(r.dir, 0o700); err != nil || len(fresh) == 0 {
		return err
	}
	pairs := make([][2]string, len(fresh))
	for i, s := range fresh {
		pairs[i] = [2]string{s.Base.data, s.Result.data}
	}
	sums, err := r.contents.Put(pairs)
	if err != nil {
		return err
	}
	for i, s := range fresh {
		s.Base.Sum, s.Result.Sum, s.Base.data, s.Result.data = sums[i][0], sums[i][1], "", ""
	}
	return nil
}

func (r *records) save(name string, rec record) error {
	if err := r.putContents(&rec); err != nil {
		return err
	}
	rec.Format = recordFormat
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	root, err := sandbox.OpenRoot(r.dir, nil)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(name, data, 0o600)
}

func (r *records) remove(name string) error { return disk.IgnoreMissing(os.Remove(r.path(name))) }
