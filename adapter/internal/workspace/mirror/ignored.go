package mirror

import (
	"path"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// An IgnoredFile is a file or link that Collect has passed over.
type IgnoredFile struct {
	Path   string
	Size   int64
	Nested bool // in an ignored directory that the agent made
}

// IgnoredFiles lists the ignored and hidden files that the turn may have written: with
// deep, also those in the directories that the agent made.
func (m *Mirror) IgnoredFiles(found *Collected, deep bool) (files []IgnoredFile) {
	var add func(name string, nested bool)
	add = func(name string, nested bool) {
		stamp, err := disk.Lstat(m.slot, path.Join(m.tree, name))
		switch {
		case err != nil:
		case !stamp.Mode.IsDir():
			// A file keeps its stamp when its directory is moved.
			if nested || !stamp.Settled(m.manifest.Synced) {
				files = append(files, IgnoredFile{name, stamp.Size, nested})
			}
		case deep:
			names, _ := disk.Names(m.slot, path.Join(m.tree, name))
			for _, child := range names {
				add(disk.Join(name, child), true)
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(found.Ignored, found.IgnoredOutput)))) {
		add(name, false)
	}
	return files
}

// Compare returns the change to an ignored file, and whether it is one that could be applied.
func (m *Mirror) Compare(name string) (Change, bool) {
	c := Change{Path: name}
	var err error
	if e := m.manifest.Root.find(name); e != nil && e.Class != 0 && !e.isDir() {
		c.Base, err = m.base(e)
	}
	if err == nil {
		c.Result, err = read(m.slot, path.Join(m.tree, name))
	}
	return c, err == nil && (c.Result.Type == disk.File || c.Result.Type == disk.Link)
}
