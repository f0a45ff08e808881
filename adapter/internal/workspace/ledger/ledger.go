// Package ledger keeps a session's changes, and is the only code that writes the user's files.
//
// A change is a base and a result. It is merged into what the user has, or held, and what was
// applied can be undone and redone: whole, by file or by hunk. All state is on the disk, so a
// Ledger has no lock: whoever changes it holds the session's lease, and anybody may read it.
package ledger

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/repo"
)

// Errors that callers tell apart.
var (
	ErrNothingHeld   = errors.New("no changes are held")
	ErrNothingToUndo = errors.New("nothing to undo")
	ErrNothingToRedo = errors.New("nothing to redo")
	ErrSelection     = errors.New("a path, hunk or turn that cannot be taken")
	ErrNotAsShown    = errors.New("the held changes are no longer those that were shown")
)

// Options say where a Ledger works. The paths are real.
type Options struct {
	Top      string // the widest directory that may be changed
	Dir      string // the directory that reports give paths from
	StateDir string // the session's own
	LockDir  string // shared by all sessions
	Home     string
	Budget   int64 // for the contents of the history, in bytes; 0 for the usual one
}

// A Ledger is the account of one session's changes.
type Ledger struct {
	top, dir, lockDir string
	records           *records
	budget            int64
	gitStore          repo.Store
	turn              int // the one that runs, or that last ran here
}

// New returns the ledger that is kept in a session's state directory.
func New(o Options) *Ledger {
	l := &Ledger{top: o.Top, dir: o.Dir, lockDir: o.LockDir, records: recordsIn(o.StateDir), budget: cmp.Or(o.Budget, defaultBudget)}
	l.gitStore = repo.Store{Dir: l.records.path(gitDir), Home: o.Home}
	return l
}

// display returns a real path as reports give it.
func (l *Ledger) display(abs string) string {
	name, _ := paths.Rel(l.dir, abs)
	return name
}

func (l *Ledger) displayAll(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, l.display(path))
	}
	return names
}

// Relocate gives each stored change the path at which its file now is.
func (l *Ledger) Relocate(moved func(path string) string) error {
	move := func(p *part) {
		if filepath.IsAbs(string(*p)) {
			*p = part(moved(string(*p)))
		}
	}
	names, history := []string{heldRecord, journalRecord, turnRecord}, l.records.currentSpan()
	for number := history.oldest; number <= history.newest; number++ {
		names = append(names, historyName(number))
	}
	for _, name := range names {
		if !l.records.has(name) {
			continue
		}
		rec, err := l.records.load(name)
		if err != nil {
			return err
		}
		move(&rec.Root)
		for _, s := range rec.files() {
			move(&s.Path)
		}
		for i := range rec.Takes {
			move(&rec.Takes[i].Part)
		}
		for i := range rec.Except {
			move(&rec.Except[i])
		}
		rec.Git.Change().Relocate(moved)
		for _, set := range rec.Ignored {
			move(&set.Root)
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
	return cmp.Or(os.MkdirAll(l.records.dir, 0o700), os.WriteFile(l.records.path(placeFile), []byte(place), 0o600))
}
