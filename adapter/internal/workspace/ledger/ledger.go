// Package ledger keeps a session's changes, and is the only code that writes the user's files.
//
// A change is a base and a result. It is merged into what the user has, or held, and what was
// applied can be undone. All state is on the disk, so a Ledger has no lock: whoever changes it
// holds the session's lease, and anybody may read it.
package ledger

import (
	"cmp"
	"errors"
	"os"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// Errors that callers tell apart.
var (
	ErrNothingHeld   = errors.New("no changes are held")
	ErrNothingToUndo = errors.New("nothing to undo")
	ErrNotAsShown    = errors.New("the held changes are no longer those that were shown")
)

// Options say where a Ledger works. The paths are real.
type Options struct {
	Top      string // the widest directory that may be changed
	Dir      string // the directory that reports give paths from
	StateDir string // the session's own
	LockDir  string // shared by all sessions
	Home     string
}

// A Ledger is the account of one session's changes.
type Ledger struct {
	top, dir, lockDir string
	records           records
	gitStore          repo.Store
}

// New returns the ledger that is kept in a session's state directory.
func New(o Options) *Ledger {
	l := &Ledger{top: o.Top, dir: o.Dir, lockDir: o.LockDir, records: recordsIn(o.StateDir)}
	l.gitStore = repo.Store{Dir: l.records.path(gitDir), Home: o.Home}
	return l
}

// display returns a real path as reports give it.
func (l *Ledger) display(abs string) string {
	name, _ := paths.Rel(l.dir, abs)
	return name
}

// Relocate gives each stored change the path at which its file now is.
func (l *Ledger) Relocate(moved func(path string) string) error {
	for _, name := range append(l.records.undoNames(), heldRecord, journalRecord, turnRecord) {
		if !l.records.has(name) {
			continue
		}
		rec, err := l.records.load(name)
		if err != nil {
			return err
		}
		if rec.Root != "" {
			rec.Root = disk.Raw(moved(string(rec.Root)))
		}
		for i, c := range rec.Changes {
			rec.Changes[i].Path = disk.Raw(moved(string(c.Path)))
		}
		rec.Git.Change().Relocate(moved)
		for _, set := range rec.Ignored {
			set.Root = disk.Raw(moved(string(set.Root)))
		}
		if err := l.records.save(name, rec); err != nil {
			return err
		}
	}
	return nil
}

// MirrorPlace returns what SetMirrorPlace stored, and whether the session has ever had a mirror.
func (l *Ledger) MirrorPlace() (place string, hadOne bool) {
	data, _ := os.ReadFile(l.records.path(placeFile))
	return string(data), l.records.has(".")
}

// SetMirrorPlace records where in the cache the session's mirror is.
func (l *Ledger) SetMirrorPlace(place string) error {
	return cmp.Or(os.MkdirAll(string(l.records), 0o700), os.WriteFile(l.records.path(placeFile), []byte(place), 0o600))
}
