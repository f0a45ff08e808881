// Package ignored keeps a turn's changes to ignored files, and applies and reverses them.
//
// Dependencies and build output are too large for a record, and are not merged. So their bytes
// stay in files, which are moved in and out of the workspace, and a file that the user has
// changed too is left as the user has it.
package ignored

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sourcegraph/conc/iter"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
)

// A Set is one turn's changes to ignored files, as a record names them.
type Set struct {
	ID   string   `json:"id"`
	Root disk.Raw `json:"root"` // the real directory that the names start from
	Tops []Top    `json:"tops,omitempty"`
	// Older is a time before any source became different from what the files were built from.
	Older int64 `json:"older"`
	// Current, if set, says that the workspace has the sources that the agent left.
	Current *Current `json:"-"`

	State  change.State  `json:"state,omitempty"`
	Reason change.Reason `json:"reason,omitzero"`
	Left   []string      `json:"-"` // the real paths that the last move left alone, since the user has changed them
}

// A Top sums up the changes to one ignored file or outermost ignored directory.
type Top struct {
	Name  disk.Raw    `json:"name"`
	Kind  change.Kind `json:"kind"`
	Files int         `json:"files,omitempty"` // in a directory
}

// An Entry is the change to one file, link or directory. A nil version stands for none.
type Entry struct {
	Name       disk.Raw `json:"name"`
	Base       *Version `json:"base,omitempty"`
	Result     *Version `json:"result,omitempty"`
	Dependency bool     `json:"dependency,omitempty"`
	Applied    bool     `json:"applied,omitempty"`
	Top        disk.Raw `json:"top"` // the outermost ignored entry that it is, or lies in
}

// A Version is what is known of an entry without its bytes.
type Version struct {
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
	Link     disk.Raw    `json:"link,omitempty"`
}

// VersionOf returns the version of an entry with this stamp, or nil for the zero stamp.
func VersionOf(s disk.Stamp, link string) *Version {
	if s == (disk.Stamp{}) {
		return nil
	}
	return &Version{s.Mode, s.Size, s.Modified, disk.Raw(link)}
}

// Look returns the version of what is at a real path, or nil.
func Look(path string) *Version {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	stamp, link := disk.StampOf(info), ""
	if stamp.IsLink() {
		link, _ = os.Readlink(path)
	}
	return VersionOf(stamp, link)
}

// Is reports whether two versions, which may be nil, are of the same content.
func (v *Version) Is(other *Version) bool {
	switch {
	case v == nil || other == nil:
		return v == other
	case v.isFile():
		return other.isFile() && v.Size == other.Size && v.Modified == other.Modified
	}
	return v.Mode.Type() == other.Mode.Type() && v.Link == other.Link
}

func (v *Version) isFile() bool { return v != nil && v.Mode.IsRegular() }
func (v *Version) isDir() bool  { return v != nil && v.Mode.IsDir() }

// A Store is the directory with a session's sets. Each has its entries, and a numbered
// file for each version that is not in the workspace.
type Store string

const (
	entriesFile = "entries.json"
	baseSide    = "base"
	resultSide  = "result"
)

func (s Store) file(set *Set, side string, entry int) string {
	return filepath.Join(string(s), set.ID, side, strconv.Itoa(entry))
}

// Keep stores entries, which are in the order of their names, with the bytes that open gives.
func (s Store) Keep(root string, entries []Entry, open func(name string) (io.ReadCloser, error)) (*Set, error) {
	set := &Set{ID: rand.Text(), Root: disk.Raw(root), Tops: Tops(entries)}
	dir := filepath.Join(string(s), set.ID)
	err := cmp.Or(os.MkdirAll(filepath.Join(dir, resultSide), 0o700), os.Mkdir(filepath.Join(dir, baseSide), 0o700))
	if err == nil {
		failures := make([]error, len(entries))
		iter.ForEachIdx(entries, func(i int, e *Entry) {
			if e.Result.isFile() {
				e.Result.Size, failures[i] = copyTo(s.file(set, resultSide, i), e.Result.Mode, func() (io.ReadCloser, error) { return open(string(e.Name)) })
			}
			if errors.Is(failures[i], fs.ErrNotExist) { // a running command has removed it
				e.Result, failures[i] = nil, nil
			}
		})
		err = cmp.Or(cmp.Or(failures...), s.save(set, entries))
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return set, nil
}

func copyTo(path string, mode fs.FileMode, open func() (io.ReadCloser, error)) (size int64, err error) {
	src, err := open()
	if err != nil {
		return 0, err
	}
	defer src.Close()
	dst, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	_ = dst.Chmod(mode.Perm() | 0o400) // not every file system has modes
	size, err = io.Copy(dst, src)
	return size, errors.Join(err, dst.Close())
}

// Tops sums up entries. A directory that was only emptied is no change to tell of.
func Tops(entries []Entry) []Top {
	tops := map[disk.Raw]*Top{}
	for _, e := range entries {
		if e.Base.isDir() && e.Result.isDir() {
			continue
		}
		top, known := tops[e.Top]
		if !known {
			top = &Top{Name: e.Top, Kind: change.Modified}
			tops[e.Top] = top
		}
		switch {
		case e.Name != e.Top && !e.Base.isDir() && !e.Result.isDir():
			top.Files++
		case e.Name != e.Top:
		case known: // it has become another type of entry
			top.Kind = change.Modified
		case e.Base == nil:
			top.Kind = change.Created
		case e.Result == nil:
			top.Kind = change.Deleted
		}
	}
	var list []Top
	for _, top := range tops {
		list = append(list, *top)
	}
	slices.SortFunc(list, func(a, b Top) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func (s Store) save(set *Set, entries []Entry) error {
	data, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	name := filepath.Join(string(s), set.ID, entriesFile)
	if err := os.WriteFile(name+".new", data, 0o600); err != nil {
		return err
	}
	return disk.Replace(name+".new", name)
}

// Entries returns the entries of a set.
func (s Store) Entries(set *Set) (entries []Entry, err error) {
	data, err := os.ReadFile(filepath.Join(string(s), set.ID, entriesFile))
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	if err != nil {
		return nil, fmt.Errorf("the list of its ignored files is damaged: %w", err)
	}
	return entries, nil
}

// OpenResult opens the result of an entry, by its index, while the set is not applied.
func (s Store) OpenResult(set *Set, entry int) (*os.File, error) {
	return os.Open(s.file(set, resultSide, entry))
}

// IDs lists the stored sets.
func (s Store) IDs() (ids []string) {
	dirs, _ := os.ReadDir(string(s))
	for _, dir := range dirs {
		ids = append(ids, dir.Name())
	}
	return ids
}

// Remove deletes a set that no record names any more.
func (s Store) Remove(id string) error { return os.RemoveAll(filepath.Join(string(s), id)) }
