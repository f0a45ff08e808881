package checkpoint

import (
	"context"
	"os"
	"slices"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// Differences are what has happened to a directory since its checkpoint.
type Differences struct {
	Files []File // in the order of their paths
	// The ignored files and directories that stand in watched ones. Only a file counts as changed.
	Appeared, Went, Changed []string
	// The repositories, or nil if they are as they were.
	GitBefore, GitAfter *repo.Snapshot
}

// A File is a watched file or link that may have changed. One of its stamps may be zero.
type File struct {
	Path          string
	Before, After disk.Stamp
	WasIgnored    bool // it was moved here from an ignored place, so it is not new
}

// Compare finds the differences by status alone. The checkpoint stays as it is.
func (c *Checkpoint) Compare(ctx context.Context) (Differences, error) {
	now := &entry{}
	root, err := os.OpenRoot(c.Root)
	if err == nil {
		defer root.Close()
		now, _, err = c.scan(ctx, root, false, false)
	}
	if disk.IgnoreMissing(err) != nil {
		return Differences{}, err
	}
	d := comparison{went: map[identity]bool{}}
	d.compareDirs(".", c.tree, now)
	for i := range d.Files {
		f := &d.Files[i]
		f.WasIgnored = d.cameFromIgnored(now, f.Path)
	}
	slices.SortFunc(d.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	if repos := repo.TakeSnapshot(c.workTrees(now), c.repos); !repos.Equal(c.repos) {
		d.GitBefore, d.GitAfter = c.repos, repos
	}
	return d.Differences, nil
}

type comparison struct {
	Differences
	went map[identity]bool // the ignored entries that did
}

// An identity is what a rename keeps of a stamp.
type identity struct {
	inode          uint64
	size, modified int64
}

func (e *entry) identity() identity { return identity{e.Stamp.Inode, e.Stamp.Size, e.Stamp.Modified} }

// compareDirs takes two directories, of which one may be nil or a file.
func (d *comparison) compareDirs(dir string, old, now *entry) {
	if old != nil {
		for i := range old.Children {
			if was := &old.Children[i]; now.childAt(i, was.Name) == nil {
				d.compare(dir, was.Name, was, nil)
			}
		}
	}
	if now != nil {
		for i := range now.Children {
			is := &now.Children[i]
			d.compare(dir, is.Name, old.childAt(i, is.Name), is)
		}
	}
}

func (d *comparison) compare(dir, name string, old, now *entry) {
	is := func(e *entry, class Class) bool { return e != nil && e.Class == class }
	switch {
	case is(old, Private) || is(now, Private):
		return
	case old.isDir() || now.isDir():
		d.compareDirs(disk.Join(dir, name), old, now)
	}
	switch {
	case is(old, Ignored) && now == nil:
		d.Went, d.went[old.identity()] = append(d.Went, disk.Join(dir, name)), true
	case is(now, Ignored) && !is(old, Ignored):
		d.Appeared = append(d.Appeared, disk.Join(dir, name))
	case is(now, Ignored) && !now.Stamp.Mode.IsDir() && now.identity() != old.identity():
		d.Changed = append(d.Changed, disk.Join(dir, name))
	}
	if !old.isFile() && !now.isFile() || now.isFile() && now.isAsIn(old) {
		return
	}
	f := File{Path: disk.Join(dir, name)}
	if old.isFile() {
		f.Before = old.Stamp
	}
	if now.isFile() {
		f.After = now.Stamp
	}
	d.Files = append(d.Files, f)
}

// cameFromIgnored reports whether the entry at name, or a directory above it, is an ignored one that went.
func (d *comparison) cameFromIgnored(e *entry, name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if e = e.child(part); e == nil {
			return false
		} else if d.went[e.identity()] {
			return true
		}
	}
	return false
}

// Covers reports whether the checkpoint knows what was at a path, which may be nothing.
func (c *Checkpoint) Covers(name string) bool {
	e := c.tree.find(name)
	return c.tree != nil && (e == nil || e.Class == Watched)
}

// Unchanged reports whether a file with this stamp is known to be as it was.
func (c *Checkpoint) Unchanged(name string, stamp disk.Stamp) bool {
	e := c.tree.find(name)
	return e.isFile() && !e.Racy && e.Stamp == stamp
}

// Read returns the file or link that was at each of some covered paths. Where there was none it
// gives the zero Content, and it leaves out a file whose bytes were not kept or have been lost.
func (c *Checkpoint) Read(ctx context.Context, names []string) map[string]disk.Content {
	contents := make(map[string]disk.Content, len(names))
	byPlace := map[place][]file{}
	for _, name := range names {
		switch e := c.tree.find(name); {
		case !e.isFile():
			contents[name] = disk.Content{}
		case e.Stamp.IsLink():
			contents[name] = disk.Content{Type: disk.Link, Data: disk.Raw(e.Object)}
		default:
			byPlace[e.Place] = append(byPlace[e.Place], file{name, e})
		}
	}
	found := func(f file, data []byte) {
		contents[f.path] = disk.Content{Type: disk.File, Perm: f.Stamp.Mode.Perm(), Data: disk.Raw(data)}
	}
	c.readCopies(byPlace[inCopies], found)
	c.readBlobs(ctx, byPlace[inGit], found)
	return contents
}
