package survey

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
)

// A walk is one pass of a refresh.
type walk struct {
	*Survey
	crew     *disk.Crew
	start    time.Time
	isWhole  bool // it passes nothing by for want of an event
	isAllNew bool // no change needs recording
	// readsSources is isWhole for the entries that are not ignored.
	readsSources bool
	isRecheck    bool // it may leave the ignored directories that the next walk is sure to read
	// metHardLink says that a file has changed whose other names, of which no event tells, may have been passed by.
	metHardLink atomic.Bool
	mu          sync.Mutex // for the survey's changed and Missed
}

// inherited is what an entry has from its directory.
type inherited struct {
	rules   *rules
	changes *watch.Changes // at and below the entry
	tally   *tally
}

func (n *Node) isWatched() bool { return n.dir != nil && n.dir.watched }

// scan updates the directory n, whose stamp is already fresh.
func (w *walk) scan(n *Node, dir disk.Folder, in inherited) error {
	if n.dir == nil {
		n.dir = &directory{}
	}
	d, old := n.dir, *n.dir
	if d.below = nil; in.changes.All() || !d.watched {
		d.watched, in.changes = w.events.Watch(dir), watch.Everything()
		if d.watched && !dir.Has(d.listed) { // a name may have come since its stamp was read, and before the watch
			d.listed = disk.Stamp{}
		}
	}
	if err := w.relist(n, dir); err != nil {
		return err
	}
	if isMisspelt(n, dir, in.changes) {
		in.changes = watch.Everything()
	}
	if d.rules, d.repo = in.rules, nil; n.Class == Copied {
		w.readRules(n, dir, old.rules)
	}
	n.IsRepo, d.index = d.repo != nil, d.rules.index()
	newRules, newIndex := old.rules == nil || n.Class == Copied && d.rules != old.rules, d.index != old.index
	for i := range n.Children {
		child := &n.Children[i]
		if in.tally.isIgnored && in.tally.size().Exceeds(w.ignoredLimit) {
			return nil
		}
		if w.isRecheck && !d.watched && !newRules && !newIndex && child.Class.IsIgnored() && child.dir != nil {
			continue
		}
		changes := in.changes.In(child.Name)
		if changes == nil && !newRules && w.mayPassBy(child, newIndex) {
			continue
		}
		if err := w.visit(n, child, dir, inherited{d.rules, changes, in.tally}, newRules || newIndex && child.byIndex); err != nil {
			return err
		}
	}
	return nil
}

// mayPassBy reports whether an entry of which no event has told is known to be as it was.
func (w *walk) mayPassBy(n *Node, newIndex bool) bool {
	if w.isWhole || n.Class == 0 || n.Class == Copied && w.readsSources {
		return false
	}
	s := n.summary()
	return !s.restless && (!s.byIndex || !newIndex)
}

// isMisspelt reports whether an event calls an entry of n by another name, as it may where case is ignored.
func isMisspelt(n *Node, dir disk.Folder, changes *watch.Changes) bool {
	for name := range changes.Names {
		if n.Child(name) == nil {
			if _, err := dir.Lstat(name); err == nil {
				return true
			}
		}
	}
	return false
}

// readRules adds the ignore rules that start in n, and notes a repository that does.
func (w *walk) readRules(n *Node, dir disk.Folder, old *rules) {
	if n.Child(".git") != nil {
		n.dir.repo = git.At(filepath.Join(w.Dir(), dir.Path))
	}
	var ignore string
	if n.Child(".gitignore") != nil {
		if c, _ := disk.Read(dir.Top, dir.Join(".gitignore")); c.Type == disk.File {
			ignore = c.Text()
		}
	}
	n.dir.rules = w.policy.enter(n.dir.rules, old, disk.Join(w.dir, dir.Path), ignore, n.dir.repo)
}

// relist reads the names in n, unless its stamp shows that they are the same.
func (w *walk) relist(n *Node, dir disk.Folder) (err error) {
	if n.dir.listed == n.Stamp {
		return nil
	}
	names := []string{w.only}
	if w.only == "" {
		if names, err = dir.Names(); err != nil {
			return disk.IgnoreMissing(err)
		}
	}
	if n.dir.listed = (disk.Stamp{}); n.Stamp.Settled(w.start) {
		n.dir.listed = n.Stamp
	}
	if slices.EqualFunc(n.Children, names, func(c Node, name string) bool { return c.Name == name }) {
		return nil
	}
	children := make([]Node, len(names))
	for i, name := range names {
		if old := n.Child(name); old != nil {
			children[i] = *old
		}
		children[i].Name = name
	}
	n.Children = children
	w.record((*watch.Changes).Touch, dir, ".")
	return nil
}

// record notes that the entry of dir called name has changed, in the given way.
func (w *walk) record(change func(*watch.Changes, string), dir disk.Folder, name string) {
	if !w.isAllNew {
		w.mu.Lock()
		defer w.mu.Unlock()
		change(w.changed, dir.Join(name))
	}
}

// visit updates n, an entry of parent, and records how it has changed.
func (w *walk) visit(parent, n *Node, dir disk.Folder, in inherited, reclassify bool) error {
	old := *n
	err := w.update(parent, n, dir, reclassify)
	if n.Class != old.Class || !n.Present {
		n.Children, n.dir, n.IsRepo = nil, nil, false
	}
	if err == nil && n.Present && n.Class != Shared {
		err = w.include(n, dir, in)
	}
	isDir, isNew := n.Stamp.Mode.IsDir(), n.Stamp != old.Stamp
	switch {
	case !n.Present && !old.Present:
	case n.Present != old.Present || n.Class != old.Class || isDir != old.Stamp.Mode.IsDir() || !isDir && (isNew || old.Racy):
		w.record((*watch.Changes).Add, dir, n.Name)
	case isNew:
		w.record((*watch.Changes).Touch, dir, n.Name)
	}
	if isNew && n.hardLinked && !w.isWhole {
		w.metHardLink.Store(true)
	}
	if isNew && !isDir && in.changes == nil && old.Present && !old.Racy {
		if n.silent = true; n.Class == Copied && n.Present && n.Stamp.Settled(w.started) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.Missed = append(w.Missed, dir.Join(n.Name))
		}
	}
	return err
}

// update reads the status of n, and decides whether it belongs in the mirror.
func (w *walk) update(parent, n *Node, dir disk.Folder, reclassify bool) error {
	stamp, hardLinked, err := dir.Inspect(n.Name)
	if err != nil {
		*n = Node{Name: n.Name}
		return n.skip(err)
	}
	changed := stamp != n.Stamp || n.Racy
	if stamp.Mode.Type() != n.Stamp.Mode.Type() || n.overBudget && changed {
		*n = Node{Name: n.Name}
	}
	n.Stamp, n.Racy, n.hardLinked, n.Present, n.remark = stamp, !stamp.Settled(w.start), hardLinked, false, 0
	if n.Class == 0 || reclassify {
		n.Class, n.byIndex = w.policy.classify(parent.dir.rules, parent.Class, disk.Join(w.dir, dir.Join(n.Name)), stamp.Mode.IsDir())
	}
	if changed && stamp.IsLink() {
		n.Link, _ = dir.Top.Readlink(dir.Join(n.Name))
	}
	switch {
	case n.Class == Metadata:
	case n.Class == Hidden && w.policy.Hidden(disk.Join(w.dir, dir.Join(n.Name))):
		n.remark = hidden
	case n.Class == Hidden:
		n.remark = secret
	case n.Class != Copied && w.policy.NoIgnored:
	case n.overBudget && n.Class != Copied:
		n.fallBack()
	case n.Class == Shared:
		n.Present, n.remark = true, shared
	case n.Class == Copied && stamp.Mode.IsRegular() && stamp.Size > disk.MaxFile:
		n.remark = oversized
	default:
		n.Present = stamp.Mode.IsDir() || stamp.Mode.IsRegular() || n.Link != ""
	}
	return nil
}

// include counts the file n, or has the directory n scanned.
func (w *walk) include(n *Node, dir disk.Folder, in inherited) error {
	isTop := n.Class.IsIgnored() && !in.tally.isIgnored
	switch t := in.tally; {
	case n.Stamp.Mode.IsDir():
	case !isTop && t.add(n.Stamp.Size).Exceeds(w.limit) && !t.isIgnored:
		return ErrTooLarge
	default:
		return nil
	}
	if isTop {
		in.tally = &tally{isIgnored: true}
	}
	sub, err := dir.Enter(n.Name)
	if err != nil {
		n.Present, n.Children, n.dir, n.IsRepo = false, nil, nil, false
		return n.skip(err)
	}
	w.crew.Visit(sub, func(sub disk.Folder) error { return w.scan(n, sub, in) })
	return nil
}

// skip passes over an entry that has gone or may not be read.
func (n *Node) skip(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		n.remark = unreadable
	case !errors.Is(err, syscall.ENOTDIR):
		return disk.IgnoreMissing(err)
	}
	return nil
}
