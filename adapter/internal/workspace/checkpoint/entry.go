package checkpoint

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
)

// An entry is a file, a link or a directory as it was seen. Its fields are exported to be stored.
type entry struct {
	Name     string
	Stamp    disk.Stamp
	Racy     bool // it may have changed since without a new stamp
	Class    Class
	Children []entry // of a watched directory, sorted by name

	Place  place  // of a file's bytes
	Object string // a link's target, or the name of a file's blob
	Offset int64  // among the copies
	Sum    uint32 // of the copy
}

// A place says where the bytes of a file are.
type place uint8

const (
	undecided place = iota
	nowhere         // it is too large, or could not be read
	inGit
	inCopies
)

func (e *entry) isDir() bool { return e != nil && e.Class == Watched && e.Stamp.Mode.IsDir() }

// isFile reports whether e is a watched file or link.
func (e *entry) isFile() bool {
	return e != nil && e.Class == Watched && (e.Stamp.Mode.IsRegular() || e.Stamp.IsLink())
}

// child returns the entry called name in e, which may be nil, or nil.
func (e *entry) child(name string) *entry {
	if e == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(e.Children, name, func(c entry, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &e.Children[i]
}

// childAt is child for a name that is likely to be the ith.
func (e *entry) childAt(i int, name string) *entry {
	if e != nil && i < len(e.Children) && e.Children[i].Name == name {
		return &e.Children[i]
	}
	return e.child(name)
}

// find returns the entry at a path, or nil if there was none. For a path in a directory
// that was not entered, it returns that directory.
func (e *entry) find(name string) *entry {
	for part := range strings.SplitSeq(name, "/") {
		if e = e.child(part); e == nil || e.Class != Watched {
			break
		}
	}
	return e
}

// eachDir calls visit for e, which has the given path, and for each watched directory under it.
func (e *entry) eachDir(name string, visit func(name string, dir *entry)) {
	visit(name, e)
	for i := range e.Children {
		if child := &e.Children[i]; child.isDir() {
			child.eachDir(disk.Join(name, child.Name), visit)
		}
	}
}

// A file is an entry with its path.
type file struct {
	path string
	*entry
}

// filesIn lists the regular files under e whose bytes are in a place.
func (e *entry) filesIn(p place) (files []file) {
	e.eachDir(".", func(name string, dir *entry) {
		for i := range dir.Children {
			if child := &dir.Children[i]; child.Place == p && child.isFile() && !child.Stamp.IsLink() {
				files = append(files, file{disk.Join(name, child.Name), child})
			}
		}
	})
	return files
}

func totalSize(files []file) (size int64) {
	for _, f := range files {
		size += f.Stamp.Size
	}
	return size
}
