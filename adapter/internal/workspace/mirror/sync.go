package mirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// maxWaste is how far the bases may outgrow twice the tree before both are made anew.
const maxWaste = 64 << 20

// Sync makes the copy equal to the workspace that s has just listed, and
// returns the entries that it could not copy.
func (m *Mirror) Sync(ctx context.Context, s *survey.Survey) (failed []string, err error) {
	m.overlays = map[string]overlay{}
	if m.bases.end.Load() > 2*m.manifest.Root.bytes()+maxWaste {
		m.manifest = manifest{Format: format}
		if err := errors.Join(disk.IgnoreMissing(m.slot.Remove(manifestFile)), m.bases.file.Truncate(0)); err != nil {
			return nil, err
		}
		m.bases.end.Store(0)
	}
	y := &syncer{Mirror: m, start: time.Now()}
	err = m.walk(ctx, func(crew *disk.Crew, tree *os.Root, stamp disk.Stamp) error {
		y.crew = crew
		return y.syncDir(&m.manifest.Root, &s.Root, tree, stamp, ".")
	})
	if err != nil {
		return nil, err
	}
	if err := m.syncRepos(s); err != nil {
		return nil, err
	}
	slices.Sort(y.failed)
	m.manifest.Synced = time.Now()
	info, err := m.bases.file.Stat()
	if err != nil {
		return nil, err
	}
	m.manifest.Bases = info.Size()
	return y.failed, m.save(manifestFile, &m.manifest)
}

func (e *entry) bytes() (n int64) {
	if !e.Source.Mode.IsDir() {
		n = e.Copy.Size
	}
	for i := range e.Children {
		n += e.Children[i].bytes()
	}
	return n
}

type syncer struct {
	*Mirror
	crew   *disk.Crew
	start  time.Time
	mu     sync.Mutex
	failed []string
}

// syncDir makes the copy of a directory, which has the given stamp, equal to n.
func (y *syncer) syncDir(e *entry, n *survey.Node, dir *os.Root, stamp disk.Stamp, name string) error {
	names, err := e.names(dir, stamp)
	if err != nil {
		return err
	}
	e.Copy = disk.Stamp{}
	exact := stamp.Settled(y.start) // whether the stamp will stand for the names
	for _, base := range names {
		if child := n.Child(base); child != nil && child.Present {
			continue
		}
		exact = false
		if base == ".git" && n.IsRepo || y.scratch[disk.Join(name, base)] {
			continue
		}
		if err := disk.RemoveAll(dir, base); err != nil {
			return err
		}
	}
	e.align(n)
	source := lazyDir{path: filepath.Join(y.Source, name)}
	defer source.close()
	for i := range e.Children {
		child := &e.Children[i]
		_, there := slices.BinarySearch(names, child.Name)
		exact = exact && there
		if err := y.syncEntry(child, n.Child(child.Name), dir, &source, name, there); err != nil {
			return err
		}
	}
	if exact {
		e.Copy = stamp
	}
	return nil
}

// align gives e one child for each entry of n that belongs in the mirror.
func (e *entry) align(n *survey.Node) {
	count, same := 0, true
	for i := range n.Children {
		if child := &n.Children[i]; child.Present {
			same = same && count < len(e.Children) && e.Children[count].Name == child.Name
			count++
		}
	}
	if same && count == len(e.Children) {
		return
	}
	children := make([]entry, 0, count)
	for i := range n.Children {
		if child := &n.Children[i]; !child.Present {
			continue
		} else if old := e.child(child.Name); old != nil {
			children = append(children, *old)
		} else {
			children = append(children, entry{Name: child.Name})
		}
	}
	e.Children = children
}

// syncEntry leaves e with a zero Source if the entry cannot be copied.
func (y *syncer) syncEntry(e *entry, n *survey.Node, dir *os.Root, source *lazyDir, dirName string, there bool) error {
	if n.Stamp.Mode.IsDir() && (n.Class != survey.Shared || y.Contained) {
		if !e.isDir() || n.Class == survey.Shared {
			*e = entry{Name: e.Name}
		}
		e.Class, e.Source = n.Class, n.Stamp
		stamp, err := makeDir(dir, e.Name, n.Stamp.Mode.Perm())
		if err != nil || n.Class == survey.Shared {
			return err
		}
		name := disk.Join(dirName, e.Name)
		return enter(y.crew, dir, e.Name, stamp, func(sub *os.Root) error { return y.syncDir(e, n, sub, stamp, name) })
	}
	shown := y.shownLink(n, dirName)
	if there {
		stamp, err := disk.Lstat(dir, e.Name)
		fresh := e.Source == n.Stamp && !e.Racy || n.Class == survey.Shared && e.Class == survey.Shared
		if err == nil && fresh && e.Shown == shown && y.intact(e, dir, stamp) {
			e.Class = n.Class
			return nil
		}
		if err := disk.RemoveAll(dir, e.Name); err != nil {
			return err
		}
	}
	*e = entry{Name: e.Name, Class: n.Class, Source: n.Stamp, Racy: n.Racy, Link: n.Link, Shown: shown}
	if shown != "" {
		err := dir.Symlink(shown, e.Name)
		if err == nil {
			e.Copy, err = disk.Lstat(dir, e.Name)
		}
		return y.leaveOut(e, dirName, err) // Windows makes links only in developer mode
	}
	src, err := source.open(e.Name)
	if err != nil {
		return y.leaveOut(e, dirName, err)
	}
	defer src.Close()
	if err := y.bases.copyFile(e, src, dir); err != nil {
		*e = entry{Name: e.Name}
		return err
	}
	return nil
}

// leaveOut notes that e is not in the copy, if err is not nil.
func (y *syncer) leaveOut(e *entry, dirName string, err error) error {
	if err == nil {
		return nil
	}
	*e = entry{Name: e.Name}
	if !errors.Is(err, fs.ErrNotExist) {
		y.mu.Lock()
		defer y.mu.Unlock()
		y.failed = append(y.failed, disk.Join(dirName, e.Name))
	}
	return nil
}

// shownLink returns the target that n has in the copy, or "" if it is no link there.
func (m *Mirror) shownLink(n *survey.Node, dirName string) string {
	if n.Class == survey.Shared {
		return filepath.Join(m.Source, dirName, n.Name)
	}
	if !n.Stamp.IsLink() {
		return ""
	}
	return m.translateLink(n.Link, dirName)
}

// translateLink makes a link in dirName lead to the same place from the copy,
// except that places in the workspace become places in the copy.
func (m *Mirror) translateLink(target, dirName string) string {
	if m.Contained {
		return target
	}
	if !filepath.IsAbs(target) {
		if filepath.IsLocal(filepath.Join(dirName, target)) {
			return target
		}
		target = filepath.Join(m.Source, dirName, target)
	}
	if rel, err := filepath.Rel(m.Source, target); err == nil && filepath.IsLocal(rel) {
		return filepath.Join(m.Dir(), rel)
	}
	return target
}

// A lazyDir is a directory of the workspace that is opened only if a file in it has changed.
type lazyDir struct {
	path string
	root *os.Root
}

func (d *lazyDir) open(name string) (f *os.File, err error) {
	if d.root == nil {
		if d.root, err = os.OpenRoot(d.path); err != nil {
			return nil, err
		}
	}
	return disk.Open(d.root, name)
}

func (d *lazyDir) close() {
	if d.root != nil {
		d.root.Close()
	}
}

// Moved returns the files of the workspace, as s has just listed it, that have
// changed since Sync. Ignored ones do not count.
func (m *Mirror) Moved(s *survey.Survey) []string {
	var moved []string
	var compare func(e *entry, n *survey.Node, name string)
	compare = func(e *entry, n *survey.Node, name string) {
		for i := range n.Children {
			child := &n.Children[i]
			if !child.Present || child.Class != survey.Copied {
				continue
			}
			switch old := e.child(child.Name); {
			case old != nil && old.isDir() && child.Stamp.Mode.IsDir():
				compare(old, child, disk.Join(name, child.Name))
			case old == nil || old.Class != 0 && old.Source != child.Stamp:
				moved = append(moved, disk.Join(name, child.Name))
			}
		}
		for i := range e.Children {
			if old := &e.Children[i]; old.Class == survey.Copied && n.Child(old.Name) == nil {
				moved = append(moved, disk.Join(name, old.Name))
			}
		}
	}
	compare(&m.manifest.Root, &s.Root, ".")
	slices.Sort(moved)
	return moved
}
