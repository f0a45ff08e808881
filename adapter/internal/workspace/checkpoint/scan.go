package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// A scanner reads the status of a tree, and takes from an earlier one what has not changed.
//
// For a comparison, an entry keeps the class that it had. Otherwise a new line in .gitignore
// would look like a deletion, and a removed one like a new file, which undo would then delete.
type scanner struct {
	crew     *disk.Crew
	classify func(name string, isDir bool) Class
	taking   bool // the scan is for a new checkpoint
	start    time.Time
	left     atomic.Int64 // how many more entries there may be
	changed  atomic.Bool
}

// scan returns the tree as it is now, and whether that differs from the checkpoint's.
func (c *Checkpoint) scan(ctx context.Context, root *os.Root, taking, newRules bool) (tree *entry, changed bool, err error) {
	s := &scanner{classify: c.Rules(), taking: taking, start: time.Now()}
	s.left.Store(c.limits.entries)
	err = disk.Walk(ctx, root, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		s.crew, tree = crew, &entry{Stamp: stamp, Racy: !stamp.Settled(s.start)}
		return s.scanDir(tree, c.tree, top, newRules)
	})
	return tree, s.changed.Load(), err
}

// isAsIn reports whether e is known to be as it was in old, which may be nil.
func (e *entry) isAsIn(old *entry) bool { return old != nil && !old.Racy && old.Stamp == e.Stamp }

// scanDir fills in the children of e. With newRules, all under it is classified again.
func (s *scanner) scanDir(e, old *entry, dir disk.Folder, newRules bool) error {
	if err := s.list(e, old, dir); err != nil {
		return err
	}
	if s.left.Add(-int64(len(e.Children))) < 0 {
		return ErrTooLarge
	}
	if ignore := e.child(".gitignore"); s.taking && ignore != nil && !ignore.isAsIn(old.child(".gitignore")) {
		newRules = true
	}
	for i := range e.Children {
		if err := s.visit(&e.Children[i], old.childAt(i, e.Children[i].Name), dir, newRules); err != nil {
			return err
		}
	}
	return nil
}

// list gives e its children, with their names and stamps.
func (s *scanner) list(e, old *entry, dir disk.Folder) (err error) {
	var names []string
	if e.isAsIn(old) && old.isDir() {
		names = make([]string, len(old.Children))
		for i := range old.Children {
			names[i] = old.Children[i].Name
		}
	} else {
		s.changed.Store(true)
		if names, err = dir.Names(); err != nil {
			return disk.IgnoreMissing(err)
		}
	}
	e.Children = make([]entry, 0, len(names))
	for _, name := range names {
		stamp, err := dir.Lstat(name)
		switch {
		case err == nil:
			e.Children = append(e.Children, entry{Name: name, Stamp: stamp, Racy: !stamp.Settled(s.start)})
		case errors.Is(err, fs.ErrNotExist):
			s.changed.Store(true)
		default: // it is there, and that is all that is known
			e.Children = append(e.Children, entry{Name: name, Class: Private})
		}
	}
	return nil
}

// visit completes e, an entry of dir.
func (s *scanner) visit(e, old *entry, dir disk.Folder, newRules bool) error {
	isDir := e.Stamp.Mode.IsDir()
	switch {
	case e.Class == Private:
	case old != nil && !s.taking && old.Class != Watched:
		e.Class = old.Class
	case old == nil || old.Class != Watched || newRules || isDir && !old.isDir():
		e.Class = s.classify(dir.Join(e.Name), isDir)
	}
	same := e.isAsIn(old) && e.Class == old.Class
	if !same {
		s.changed.Store(true)
	}
	switch {
	case e.Class != Watched:
	case isDir:
		return s.enter(e, old, dir, newRules)
	case same:
		*e = *old
	case e.Stamp.IsLink():
		e.Object, _ = dir.Top.Readlink(dir.Join(e.Name)) // it may have gone
	}
	return nil
}

func (s *scanner) enter(e, old *entry, dir disk.Folder, newRules bool) error {
	sub, err := dir.Enter(e.Name)
	switch {
	case err == nil:
		s.crew.Visit(sub, func(sub disk.Folder) error { return s.scanDir(e, old, sub, newRules) })
	case errors.Is(err, fs.ErrPermission):
		e.Class = Private
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		e.Racy = true
	default:
		return err
	}
	return nil
}
