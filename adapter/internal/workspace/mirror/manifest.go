package mirror

import (
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// A manifest records what Sync put in the mirror.
type manifest struct {
	Synced time.Time // nothing but Sync wrote to the copy from its start until then
	Bases  int64     // the size of the bases file
	Root   entry
}

// An entry is a file, link or directory of the copy.
type entry struct {
	Name   string
	Class  survey.Class
	Source disk.Stamp // of the original
	Racy   bool       // Source was not settled
	// Copy is the stamp of the copy. For a directory it is a stamp at which
	// the names in it were those of Children, if there was such a time.
	Copy     disk.Stamp
	Offset   int64  // of a file's bytes among the bases
	Link     string // a link's target in the workspace
	Shown    string // and in the copy
	Children []entry

	watched bool // each change to an entry of this directory is reported; it is not stored
}

func (e *entry) isDir() bool { return e.Source.Mode.IsDir() && e.Class != survey.Shared }

func (e *entry) child(name string) *entry {
	i, found := slices.BinarySearchFunc(e.Children, name, func(c entry, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &e.Children[i]
}

// files counts the files and links at or below e that are not ignored.
func (e *entry) files() (n int) {
	if e.Class == survey.Copied && !e.isDir() {
		return 1
	}
	for i := range e.Children {
		n += e.Children[i].files()
	}
	return n
}

// bytes returns the size of the files at or below e.
func (e *entry) bytes() (n int64) {
	if !e.Source.Mode.IsDir() {
		n = e.Copy.Size
	}
	for i := range e.Children {
		n += e.Children[i].bytes()
	}
	return n
}

// find returns the entry at a path below e, or nil.
func (e *entry) find(name string) *entry {
	for part := range strings.SplitSeq(name, "/") {
		if e = e.child(part); e == nil {
			break
		}
	}
	return e
}

// compareNames compares the children of e with the names in its copy, which has had the given stamp
// since some time after start. It reads the names only if the stamp is not the one recorded.
func (e *entry) compareNames(dir disk.Folder, stamp disk.Stamp, start time.Time) (missing map[string]bool, strays []string, err error) {
	if stamp == e.Copy {
		return nil, nil, nil
	}
	names, err := dir.Names()
	missing = map[string]bool{}
	for i := range e.Children {
		if _, found := slices.BinarySearch(names, e.Children[i].Name); !found {
			missing[e.Children[i].Name] = true
		}
	}
	strays = slices.DeleteFunc(names, func(name string) bool { return e.child(name) != nil })
	if e.Copy = (disk.Stamp{}); err == nil && len(missing)+len(strays) == 0 && stamp.Settled(start) {
		e.Copy = stamp
	}
	return missing, strays, disk.IgnoreMissing(err)
}

// base returns what the file or link e held when it was copied.
func (m *Mirror) base(e *entry) (disk.Content, error) {
	if e.Source.IsLink() {
		return disk.Content{Type: disk.Link, Data: disk.Raw(e.Link)}, nil
	}
	data, err := m.bases.read(e.Offset, e.Copy.Size)
	return disk.Content{Type: disk.File, Perm: e.Copy.Mode.Perm(), Data: disk.Raw(data)}, err
}

// intact reports whether the file or link e in dir, which has the given stamp,
// is as it was copied. A stamp as new as the manifest proves nothing.
func (m *Mirror) intact(e *entry, dir disk.Folder, stamp disk.Stamp) bool {
	if stamp != e.Copy {
		return false
	}
	if e.Class.IsIgnored() && !stamp.IsLink() {
		return !e.Racy || e.Copy.Modified != e.Source.Modified // its time is one that any write would have changed
	}
	if stamp.Settled(m.manifest.Synced) {
		return true
	}
	now, err := disk.Read(dir.Top, dir.Join(e.Name))
	if now.Type == disk.Link {
		return now.Text() == e.Shown
	}
	base, baseErr := m.base(e)
	return err == nil && baseErr == nil && now == base
}
