package survey

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
)

// A walk is one Refresh.
type walk struct {
	*Survey
	crew        *disk.Crew
	start       time.Time
	withIgnored bool
	ignored     []*tally // guarded by the survey's lock
}

// scan updates the directory n, whose stamp is already fresh.
func (w *walk) scan(n *Node, dir disk.Folder, outer *rules, t *tally) error {
	if err := w.relist(n, dir); err != nil {
		return err
	}
	old := n.rules
	if n.rules, n.IsRepo = outer, false; n.Class == Copied {
		n.rules = w.readRules(n, dir, outer, old)
	}
	stale := n.classified != n.Class || n.Class == Copied && n.rules != old
	n.classified = 0
	for i := range n.Children {
		child := &n.Children[i]
		if stale {
			child.Class = 0
		}
		if t.top != nil && t.size().Exceeds(w.ignoredLimit) {
			return nil
		}
		if err := w.visit(n, child, dir, t); err != nil {
			return err
		}
	}
	n.classified = n.Class
	return nil
}

// readRules returns the ignore rules in force in n, and notes a repository that starts there.
func (w *walk) readRules(n *Node, dir disk.Folder, outer, old *rules) *rules {
	var repo *git.Repo
	if n.Child(".git") != nil {
		repo = git.At(filepath.Join(w.Dir(), dir.Path))
	}
	if n.IsRepo = repo != nil; n.IsRepo {
		w.mu.Lock()
		w.Repos[dir.Path] = repo
		w.mu.Unlock()
	}
	var ignore string
	if n.Child(".gitignore") != nil {
		if c, _ := disk.Read(dir.Top, dir.Join(".gitignore")); c.Type == disk.File {
			ignore = c.Text()
		}
	}
	return w.policy.enter(outer, old, disk.Join(w.dir, dir.Path), ignore, repo)
}

// relist reads the names in n, unless its stamp shows that they are the same.
func (w *walk) relist(n *Node, dir disk.Folder) error {
	if n.shown == n.Stamp {
		return nil
	}
	names := []string{w.only}
	if w.only == "" {
		var err error
		if names, err = dir.Names(); err != nil {
			return disk.IgnoreMissing(err)
		}
	}
	children := make([]Node, len(names))
	for i, name := range names {
		if old := n.Child(name); old != nil {
			children[i] = *old
		}
		children[i].Name = name
	}
	n.Children, n.shown = children, disk.Stamp{}
	if n.Stamp.Settled(w.start) {
		n.shown = n.Stamp
	}
	return nil
}

// visit updates n, an entry of parent.
func (w *walk) visit(parent, n *Node, dir disk.Folder, t *tally) error {
	n.Present = false
	stamp, err := dir.Lstat(n.Name)
	if err != nil {
		return w.skip(err, dir.Join(n.Name))
	}
	changed := stamp != n.Stamp || n.Racy
	if stamp.Mode.Type() != n.Stamp.Mode.Type() || n.overBudget && changed {
		*n = Node{Name: n.Name}
	}
	n.Stamp, n.Racy = stamp, !stamp.Settled(w.start)
	if n.Class == 0 {
		n.Class = w.policy.classify(parent.rules, parent.Class, disk.Join(w.dir, dir.Join(n.Name)), stamp.Mode.IsDir())
	}
	switch {
	case n.Class == Hidden && !w.policy.Hidden(disk.Join(w.dir, dir.Join(n.Name))):
		w.list(&w.Secrets, dir.Join(n.Name))
	case n.Class == Hidden || n.Class == Metadata || n.Class != Copied && w.policy.NoIgnored:
	case n.overBudget && n.Class != Copied:
		w.fallBack(n, dir.Join(n.Name))
	case n.Class == Shared:
		n.Present = true
		w.list(&w.Shared, dir.Join(n.Name))
	default:
		if changed && stamp.IsLink() {
			n.Link, _ = dir.Top.Readlink(dir.Join(n.Name))
		}
		return w.include(n, dir, parent.rules, t)
	}
	return nil
}

// include makes n, which is to be copied, part of the survey.
func (w *walk) include(n *Node, dir disk.Folder, outer *rules, t *tally) error {
	if n.Class.IsIgnored() && t.top == nil {
		if !w.withIgnored {
			return nil
		}
		t = &tally{top: n, name: dir.Join(n.Name)}
		w.mu.Lock()
		w.ignored = append(w.ignored, t)
		w.mu.Unlock()
	}
	switch mode := n.Stamp.Mode; {
	case mode.IsDir():
		sub, err := dir.Enter(n.Name)
		if err != nil {
			return w.skip(err, sub.Path)
		}
		n.Present = true
		w.crew.Visit(sub, func(sub disk.Folder) error { return w.scan(n, sub, outer, t) })
		return nil
	case n.Link == "" && !mode.IsRegular():
		return nil
	case n.Class == Copied && n.Stamp.Size > disk.MaxFile:
		w.list(&w.Oversized, dir.Join(n.Name))
		return nil
	}
	n.Present = true
	if size := (Size{t.files.Add(1), t.bytes.Add(n.Stamp.Size)}); t.top == nil && size.Exceeds(w.limit) {
		return ErrTooLarge
	}
	return nil
}

// skip passes over an entry that has gone or may not be read.
func (w *walk) skip(err error, name string) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		w.list(&w.Unreadable, name)
	case !errors.Is(err, syscall.ENOTDIR):
		return disk.IgnoreMissing(err)
	}
	return nil
}
