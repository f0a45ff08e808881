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

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/adapter/internal/workspace/watch"
	"acpbridge/sandbox"
)

// maxWaste is how far the bases may outgrow twice the tree before both are made anew.
const maxWaste = 64 << 20

// Sync makes the copy equal to the workspace that s has just listed, and returns the entries that
// it could not copy. It leaves the files in keep as they are, for Put or PutIgnored to see to: a
// command that is still running may have them open.
//
// After a Collect it looks only at the entries that differed then, or that s has found changed.
func (m *Mirror) Sync(ctx context.Context, s *survey.Survey, keep []string) (failed []string, err error) {
	if m.events == nil && s.WantsEvents() {
		m.events = m.Watchers.Subscribe(m.Dir())
	}
	stale := m.takeStale(s.TakeChanges())
	m.overlays, m.omitted = map[string]overlay{}, map[string]bool{}
	for _, name := range s.Omitted {
		m.omitted[name] = true
	}
	if err := m.linkNeighbours(s.Conceals); err != nil {
		return nil, err
	}
	if m.bases.end.Load() > 2*s.Sources.Bytes+maxWaste {
		m.manifest, stale = manifest{}, watch.Everything()
		if err := errors.Join(m.removeManifest(), m.bases.file.Truncate(0)); err != nil {
			return nil, err
		}
		m.bases.end.Store(0)
	}
	y := &syncer{Mirror: m, start: time.Now(), keep: newKeepSet(keep, m.ownSide)}
	err = m.walk(ctx, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		y.crew = crew
		return y.syncDir(&m.manifest.Root, &s.Root, top, stamp, stale)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(y.failed)
	m.manifest.Synced = time.Now()
	info, err := m.bases.file.Stat()
	if err != nil {
		return nil, err
	}
	m.manifest.Bases = info.Size()
	return y.failed, m.saveManifest(stale)
}

// takeStale returns where the copy may not be as the workspace, which has had the given changes.
func (m *Mirror) takeStale(changes *watch.Changes) *watch.Changes {
	if m.compared == nil {
		changes = watch.Everything()
	} else {
		changes.Merge(&m.compared.differing)
		changes.Merge(m.again)
	}
	m.compared, m.again = nil, &watch.Changes{}
	return changes
}

type syncer struct {
	*Mirror
	crew   *disk.Crew
	start  time.Time
	keep   keepSet
	mu     sync.Mutex // for failed, and the mirror's again
	failed []string
}

// lookAgain has the next Sync look at an entry.
func (y *syncer) lookAgain(name string) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.again.Add(name)
}

// syncDir makes the copy of a directory, which has the given stamp, equal to n wherever it is stale.
func (y *syncer) syncDir(e *entry, n *survey.Node, dir disk.Folder, stamp disk.Stamp, stale *watch.Changes) error {
	if e.align(n) {
		e.Copy = disk.Stamp{}
	}
	missing, strays, err := e.compareNames(dir, stamp, y.start)
	if err != nil {
		return err
	}
	if err := y.removeStrays(n, dir, missing, strays); err != nil {
		return err
	}
	ends := &ends{source: y.Source, dir: dir}
	defer ends.close()
	children := e.Children
	for i := range n.Children {
		node := &n.Children[i]
		if !node.Present {
			continue
		}
		if below := stale.In(node.Name); below != nil {
			if err := y.syncEntry(&children[0], node, ends, !missing[node.Name], below); err != nil {
				return err
			}
		}
		children = children[1:]
	}
	return nil
}

// removeStrays removes what n does not have from its copy. What is to be kept
// stays, unless it is in the way of a missing name, as it can be where case is ignored.
func (y *syncer) removeStrays(n *survey.Node, dir disk.Folder, missing map[string]bool, strays []string) error {
	for _, name := range strays {
		if name == ".git" && n.IsRepo {
			continue
		}
		if err := y.keep.removeOthers(dir.Top, dir.Join(name)); err != nil {
			return err
		}
	}
	if len(strays) == 0 || len(y.keep) == 0 {
		return nil
	}
	for name := range missing {
		if err := disk.RemoveAll(dir.Top, dir.Join(name)); err != nil {
			return err
		}
	}
	return nil
}

// align gives e one child for each entry of n that belongs in the mirror, and
// reports whether that changed anything.
func (e *entry) align(n *survey.Node) bool {
	count, same := 0, true
	for i := range n.Children {
		if child := &n.Children[i]; child.Present {
			same = same && count < len(e.Children) && e.Children[count].Name == child.Name
			count++
		}
	}
	if same && count == len(e.Children) {
		return false
	}
	children := make([]entry, 0, count)
	for i := range n.Children {
		if child := &n.Children[i]; child.Present {
			children = append(children, entry{Name: child.Name})
			if old := e.child(child.Name); old != nil {
				children[len(children)-1] = *old
			}
		}
	}
	e.Children = children
	return true
}

// syncEntry makes the copy of one entry, which may be there already, equal to n.
func (y *syncer) syncEntry(e *entry, n *survey.Node, ends *ends, there bool, stale *watch.Changes) (err error) {
	dir := ends.dir
	var stamp disk.Stamp
	if there {
		stamp, _ = dir.Lstat(e.Name)
	}
	if there && len(y.keep) > 0 && y.keep[dir.Join(e.Name)] && stamp.Mode.Type() == n.Stamp.Mode.Type() {
		if !stamp.Mode.IsDir() {
			*e = entry{Name: e.Name, Class: n.Class, Source: n.Stamp, Link: n.Link}
		}
		y.lookAgain(dir.Join(e.Name))
		return nil
	}
	if n.Stamp.Mode.IsDir() && (n.Class != survey.Shared || y.Contained) {
		if !e.isDir() || n.Class == survey.Shared {
			*e = entry{Name: e.Name}
		}
		e.Class, e.Source = n.Class, n.Stamp
		if !stamp.Mode.IsDir() {
			if stamp, err = makeDir(dir.Top, dir.Join(e.Name), n.Stamp.Mode.Perm()); !stale.All() {
				stale.Add(".") // it has gone since it was compared
			}
		}
		if err != nil || n.Class == survey.Shared {
			return err
		}
		found := stamp
		return enter(y.crew, dir, e.Name, found, func(sub disk.Folder) error { return y.syncDir(e, n, sub, found, stale) })
	}
	shown := y.shownLink(n, dir.Path)
	if !y.Contained && filepath.IsAbs(shown) {
		y.lookAgain(dir.Join(e.Name)) // it depends on links outside the workspace
	}
	fresh := e.Source == n.Stamp && !e.Racy && e.Class.IsIgnored() == n.Class.IsIgnored() || n.Class == survey.Shared && e.Class == survey.Shared
	if there && fresh && e.Shown == shown && y.intact(e, dir, stamp) {
		e.Class = n.Class
		return nil
	}
	// What was built from the old text, here or in a cache, must not look newer than the new.
	modified := n.Stamp.Modified
	if e.Class == survey.Copied && modified < y.used.UnixNano() {
		modified = y.start.UnixNano()
	}
	*e = entry{Name: e.Name, Class: n.Class, Source: n.Stamp, Racy: n.Racy, Link: n.Link, Shown: shown}
	if err = y.copyEntry(e, ends, stamp, modified); err != nil {
		*e = entry{Name: e.Name}
	}
	return err
}

// copyEntry makes the file or link e in place of the one with the old stamp. One that cannot be read is left out.
func (y *syncer) copyEntry(e *entry, ends *ends, old disk.Stamp, modified int64) error {
	to, err := ends.to()
	if err != nil {
		return err
	}
	var src *os.File
	if e.Shown == "" {
		if src, err = ends.open(e.Name); err == nil {
			defer src.Close()
			if err = y.copyFile(e, src, to, old, modified); !disk.IsBusy(err) { // on Windows, a lock bars reading
				return err
			}
		}
	}
	if err := disk.RemoveAll(to, e.Name); err != nil {
		return err
	}
	if e.Shown != "" {
		if err = disk.MakeLink(to, e.Name, e.Shown, e.Source.Mode); err == nil { // Windows may refuse
			e.Copy, err = ends.dir.Lstat(e.Name)
			return err
		}
	}
	if *e = (entry{Name: e.Name}); !errors.Is(err, fs.ErrNotExist) {
		y.mu.Lock()
		defer y.mu.Unlock()
		y.failed = append(y.failed, ends.dir.Join(e.Name))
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
		// A link out of the workspace reaches a neighbour as it is.
		if name := filepath.Join(dirName, target); filepath.IsLocal(name) || paths.Within(filepath.Join(m.slot.Name(), treeDir), filepath.Join(m.Dir(), name)) {
			return target
		}
		target = filepath.Join(m.Source, dirName, target)
	}
	resolved, _ := sandbox.RealPath(target) // the workspace may be named through another link
	for _, place := range []string{target, resolved} {
		if rel, ok := paths.Rel(m.Source, place); ok {
			return filepath.Join(m.Dir(), rel)
		}
	}
	return target
}

// ends are a directory of the workspace and its copy, which are opened for
// copying only if a file in them has changed.
type ends struct {
	source     string // the top of the workspace
	dir        disk.Folder
	from, copy *os.Root
}

func (d *ends) open(name string) (f *os.File, err error) {
	if d.from == nil {
		if d.from, err = os.OpenRoot(filepath.Join(d.source, d.dir.Path)); err != nil {
			return nil, err
		}
	}
	return disk.Open(d.from, name)
}

func (d *ends) to() (root *os.Root, err error) {
	if d.copy == nil {
		d.copy, err = d.dir.Top.OpenRoot(d.dir.Path)
	}
	return d.copy, err
}

func (d *ends) close() {
	for _, root := range []*os.Root{d.from, d.copy} {
		if root != nil {
			root.Close()
		}
	}
}
