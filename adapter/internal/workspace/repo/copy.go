package repo

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// A node records how one entry of a git directory was copied.
type node struct {
	Source, Copy disk.Stamp // the first is zero if it may have changed since without a new stamp
	Recipe       string     // what else a file was made from
	Children     map[string]*node
	Borrowed     bool // a directory of objects that cannot be linked
}

func (n *node) child(name string) *node {
	if n.Children == nil {
		n.Children = map[string]*node{}
	}
	if n.Children[name] == nil {
		n.Children[name] = &node{}
	}
	return n.Children[name]
}

// A rewrite makes a file of the copy from more than the real one's bytes. The real one need not exist.
type rewrite struct {
	recipe string // the file is made again when this changes
	write  func(name string) error
}

// A copier makes the copy of one git directory equal to it. It follows no link in the copy.
type copier struct {
	site
	root     string // the real directory
	lender   string // where the agent sees that
	rewrites map[string]rewrite
	start    time.Time
	changed  bool // the real directory was not as it had been
	wrote    bool
	replaced map[string]*node // the files that the copy had in another state, by their real paths
}

func (c *copier) real(name string) string { return filepath.Join(c.root, name) }

func (c *copier) copy(name string) string { return c.At.out(c.real(name)) }

// syncDir copies a directory. In a git directory, objects come last, so that those of all copied refs are there.
func (c *copier) syncDir(n *node, dir string) error {
	if err := makeDir(c.copy(dir)); err != nil {
		return err
	}
	entries, err := os.ReadDir(c.real(dir))
	if err != nil && !isMissing(err) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	names := c.namesToCopy(dir, entries)
	if err := c.removeStrays(n, dir, names); err != nil {
		return err
	}
	isGitDir := slices.Contains(names, "HEAD") && slices.Contains(names, "config")
	for _, last := range []string{"objects", "lfs", "annex"} {
		if i := slices.Index(names, last); i >= 0 {
			names = append(slices.Delete(names, i, i+1), last)
		}
	}
	for _, base := range names {
		name := disk.Join(dir, base)
		switch {
		case base == "objects" && isGitDir:
			err = c.syncObjects(n.child(base), name)
		case base == "objects" && (path.Base(dir) == "lfs" || path.Base(dir) == "annex"):
			err = c.syncLargeFiles(n.child(base), name)
		default:
			err = c.syncEntry(n.child(base), name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// namesToCopy returns the sorted names that a directory of the copy is to have.
func (c *copier) namesToCopy(dir string, entries []fs.DirEntry) (names []string) {
	for _, entry := range entries {
		name := entry.Name()
		if name == ".git" {
			return nil // a work tree inside a bare repository
		}
		if !isTransient(name) && (path.Base(dir) != "lfs" || name != "tmp" && name != "incomplete") {
			names = append(names, name)
		}
	}
	for name := range c.rewrites {
		if rest, ok := strings.CutPrefix(name, disk.Join(dir, "")); ok {
			base, _, _ := strings.Cut(rest, "/")
			names = append(names, base)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *copier) removeStrays(n *node, dir string, wanted []string) error {
	isStray := func(name string) bool {
		_, found := slices.BinarySearch(wanted, name)
		return !found
	}
	for name := range n.Children {
		if isStray(name) {
			delete(n.Children, name)
			c.changed = true
		}
	}
	entries, err := os.ReadDir(c.copy(dir))
	for _, entry := range entries {
		if isStray(entry.Name()) {
			err = errors.Join(err, removeAll(c.copy(disk.Join(dir, entry.Name()))))
			c.wrote = true
		}
	}
	return err
}

func (c *copier) syncEntry(n *node, name string) error {
	// The user's links are followed, so that no write gets through one. A hook may need to be one.
	info, err := os.Lstat(c.real(name))
	if err == nil && disk.StampOf(info).IsLink() && !slices.Contains(strings.Split(name, "/"), "hooks") && strings.Count(name, "/") < 32 {
		info, err = os.Stat(c.real(name))
	}
	var source disk.Stamp
	if err == nil {
		source = disk.StampOf(info)
	}
	special, isRewritten := c.rewrites[name]
	if source.Mode.IsDir() || err != nil && !isRewritten && c.hasRewritesIn(name) {
		return c.syncDir(n, name)
	}
	if n.Source == source && n.Recipe == special.recipe && n.Copy == stampOf(c.copy(name)) {
		return nil
	}
	c.changed = c.changed || n.Source != source && n.Source != (disk.Stamp{})
	if c.wrote = true; n.Copy != (disk.Stamp{}) && (n.Source != (disk.Stamp{}) || !c.isSame(name)) {
		c.replaced[c.real(name)] = n
	}
	if err := removeAll(c.copy(name)); err != nil {
		return err
	}
	switch {
	case isRewritten:
		err = special.write(c.copy(name))
	case source.IsLink():
		err = c.copyLink(name)
	case err == nil && source.Mode.IsRegular():
		err = copyState(c.real(name), c.copy(name), source)
	}
	if *n = (node{Recipe: special.recipe, Copy: stampOf(c.copy(name))}); source.Settled(c.start) {
		n.Source = source
	}
	if isMissing(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (c *copier) isSame(name string) bool {
	source, _ := site{}.readText(c.real(name))
	copied, _ := c.readText(c.copy(name))
	return source == copied
}

func (c *copier) hasRewritesIn(dir string) bool {
	for name := range c.rewrites {
		if strings.HasPrefix(name, dir+"/") {
			return true
		}
	}
	return false
}

// copyState copies a file with its time, rounded down to the second: git rereads the files
// that are as new as the index, and in a mirror it knows only the seconds of their times.
func copyState(from, to string, source disk.Stamp) error {
	if err := copyFile(from, to, source.Mode.Perm()|0o400); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, time.Unix(0, source.Modified).Truncate(time.Second))
}

// copyLink makes a link that leads to the same place, or to the mirror's copy of that.
func (c *copier) copyLink(name string) error {
	target, err := os.Readlink(c.real(name))
	if err != nil {
		return err
	}
	dir := filepath.Dir(c.real(name))
	if seen := c.Seen.out(site{}.resolve(dir, target)); filepath.Join(c.Seen.out(dir), target) != seen {
		target = seen
	}
	_ = disk.MakeLinkAt(c.copy(name), target, 0) // Windows may refuse
	return nil
}

// syncObjects links the objects, or else borrows them.
func (c *copier) syncObjects(n *node, dir string) error {
	var lenders []string
	if !n.Borrowed {
		err := c.linkDir(n, dir)
		if err != nil && !isLinkError(err) {
			return err
		}
		if n.Borrowed = err != nil; !n.Borrowed {
			text, _ := site{}.readText(c.real(dir + "/info/alternates"))
			for _, line := range split(text, "\n") {
				if line != "" && !strings.ContainsAny(line[:1], `#"`) {
					line = quotePath(site{}.resolve(c.real(dir), line), '\n')
				}
				lenders = append(lenders, line)
			}
		}
	}
	if n.Borrowed {
		rel, _ := paths.Rel(c.root, c.real(dir))
		lenders = []string{quotePath(filepath.Join(c.lender, rel), '\n')}
		for sub, wanted := range map[string][]string{dir: {"info", "pack"}, dir + "/info": {"alternates"}, dir + "/pack": nil} {
			if err := errors.Join(makeDir(c.copy(dir)), makeDir(c.copy(sub)), c.removeStrays(&node{}, sub, wanted)); err != nil {
				return err
			}
		}
	}
	name := c.copy(dir + "/info/alternates")
	if text, _ := c.readText(name); text == terminated(lenders, "\n") {
		return nil
	}
	c.wrote = true
	if err := errors.Join(makeDir(filepath.Dir(name)), removeAll(name)); err != nil || len(lenders) == 0 {
		return err
	}
	return writeFile(name, terminated(lenders, "\n"))
}

// syncLargeFiles links the objects of LFS or an annex. Each has a directory to itself, so they are
// looked at only when something else has changed. Those that cannot be linked, LFS finds beside the alternates.
func (c *copier) syncLargeFiles(n *node, dir string) error {
	if n.Borrowed || !c.wrote && n.Source == stampOf(c.real(dir)) && n.Copy == stampOf(c.copy(dir)) {
		return nil
	}
	err := c.linkDir(n, dir)
	if n.Borrowed = isLinkError(err); n.Borrowed {
		return nil
	}
	return err
}

// linkDir gives a directory whose files never change a hard link to each. It lists only the directories that have changed.
func (c *copier) linkDir(n *node, dir string) error {
	var source disk.Stamp
	if info, err := os.Stat(c.real(dir)); err == nil {
		source = disk.StampOf(info)
	}
	if n.Source != source || n.Copy != stampOf(c.copy(dir)) {
		n.Source, c.wrote = disk.Stamp{}, true
		if err := c.linkFiles(n, dir); err != nil {
			return err
		}
		if n.Copy = stampOf(c.copy(dir)); source.Settled(c.start) {
			n.Source = source
		}
	}
	for name, child := range n.Children {
		if err := c.linkDir(child, dir+"/"+name); err != nil {
			return err
		}
	}
	return nil
}

// linkFiles links the files of one directory, and gives n a child for each directory in it.
func (c *copier) linkFiles(n *node, dir string) error {
	from, to := c.real(dir), c.copy(dir)
	isNew := !stampOf(to).Mode.IsDir()
	if err := makeDir(to); err != nil {
		return err
	}
	entries, _ := os.ReadDir(from) // what cannot be listed, git cannot read either
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if names = append(names, name); entry.IsDir() {
			n.child(name)
			if err := makeDir(filepath.Join(to, name)); err != nil {
				return err
			}
			continue
		}
		if isTransient(name) || name == "alternates" {
			continue
		}
		if !isNew {
			a, b := stampOf(filepath.Join(from, name)), stampOf(filepath.Join(to, name))
			if a.Inode == b.Inode && a.Size == b.Size && a.Modified == b.Modified {
				continue
			} else if err := removeAll(filepath.Join(to, name)); err != nil {
				return err
			}
		}
		if err := os.Link(filepath.Join(from, name), filepath.Join(to, name)); isMissing(err) {
			c.changed = true // by a gc
		} else if err != nil {
			return err
		}
	}
	return c.removeStrays(n, dir, names)
}

func isLinkError(err error) bool {
	_, ok := errors.AsType[*os.LinkError](err)
	return ok
}

func stampOf(name string) disk.Stamp {
	info, err := os.Lstat(name)
	if err != nil {
		return disk.Stamp{}
	}
	return disk.StampOf(info)
}

// makeDir makes name a directory that its owner can use, whatever it was.
func makeDir(name string) error {
	switch stamp := stampOf(name); {
	case stamp.Mode.IsDir() && stamp.Mode&0o700 == 0o700:
		return nil
	case stamp.Mode.IsDir():
		return os.Chmod(name, 0o700)
	case stamp != disk.Stamp{}:
		if err := os.Remove(name); err != nil {
			return err
		}
	}
	return os.Mkdir(name, 0o755)
}

// removeAll removes name and all below it, read-only directories too.
func removeAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer root.Close()
	return disk.RemoveAll(root, filepath.Base(name))
}
