package tree

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// A Plan is how a tree differs from an index.
type Plan struct {
	Removed []string // each directory after its entries
	Changed []Item   // each directory before its entries
	Skipped []string // what cannot be carried

	index    *Index
	files    *folders
	splitter splitter
}

// Compare finds what has changed. It reads only the files whose stamps leave that open, and
// gives the index the new stamps of those that prove to be the same.
func (x *Index) Compare(base *os.Root, items []Item) *Plan {
	p := &Plan{index: x, files: &folders{base: base}, splitter: newSplitter()}
	defer p.files.close()
	present := make(map[string]bool, len(items))
	for _, item := range items {
		present[item.Name] = true
		switch {
		case item.Kind == 0:
			p.Skipped = append(p.Skipped, item.Name)
		case !p.isSame(item):
			p.Changed = append(p.Changed, item)
		}
	}
	for name := range x.Entries {
		if !present[name] && !slices.ContainsFunc(p.Skipped, func(dir string) bool { return Within(dir, name) }) {
			p.Removed = append(p.Removed, name)
		}
	}
	slices.Sort(p.Removed)
	slices.Reverse(p.Removed)
	return p
}

// IsEmpty reports whether there is nothing to send.
func (p *Plan) IsEmpty() bool { return len(p.Removed)+len(p.Changed) == 0 }

func (p *Plan) isSame(item Item) bool {
	known := p.index.Entries[item.Name]
	switch {
	case known.Kind != item.Kind:
		return false
	case item.Kind != File:
		return known.Target == item.Target
	case known.Stamp == item.Stamp:
		return true
	case known.Perm != p.perm(item) || known.size() != item.Stamp.Size:
		return false
	}
	f, err := p.open(item)
	if err != nil {
		return false
	}
	defer f.Close()
	if chunks, err := p.splitter.split(f, nil); err != nil || !slices.Equal(chunks, known.Chunks) {
		return false
	}
	known.Stamp = item.settledStamp()
	p.index.Entries[item.Name] = known
	return true
}

// perm returns a file's mode. Windows has none, so there the other side's stands.
func (p *Plan) perm(item Item) fs.FileMode {
	switch {
	case runtime.GOOS != "windows":
		return item.Stamp.Mode.Perm()
	case p.index.Entries[item.Name].Kind == File:
		return p.index.Entries[item.Name].Perm
	}
	return 0o644
}

func (item Item) settledStamp() disk.Stamp {
	if item.racy {
		return disk.Stamp{}
	}
	return item.Stamp
}

func (p *Plan) open(item Item) (io.ReadCloser, error) {
	if item.Open != nil {
		return item.Open()
	}
	dir, err := p.files.open(path.Dir(item.Name))
	if err != nil {
		return nil, err
	}
	return disk.Open(dir, path.Base(item.Name))
}

// Send writes the changes. Unless whole is set, it leaves out the chunks that the other side's
// version of a file has. A file that may not be read is added to Skipped.
func (p *Plan) Send(w io.Writer, whole bool) (Delta, error) {
	defer p.files.close()
	delta := Delta{Version: rand.Text(), Removed: p.Removed, Changed: make(map[string]Entry, len(p.Changed))}
	err := compress(w, func(e encoder) error {
		e.text(delta.Version)
		for _, name := range p.Removed {
			e.record(tagRemoved, name)
		}
		for _, item := range p.Changed {
			if item.Kind != File {
				delta.Changed[item.Name] = sendPlain(e, item)
				continue
			}
			f, err := p.open(item)
			switch {
			case errors.Is(err, fs.ErrPermission):
				p.Skipped = append(p.Skipped, item.Name)
			case err == nil:
				delta.Changed[item.Name], err = p.sendFile(e, item, f, whole)
				if f.Close(); err != nil {
					return err
				}
			case !errors.Is(err, fs.ErrNotExist):
				return err
			}
		}
		e.tag(tagEnd)
		return nil
	})
	return delta, err
}

func sendPlain(e encoder, item Item) Entry {
	if e.record(byte(item.Kind), item.Name); item.Kind == Link {
		e.text(item.Target)
	}
	return Entry{Kind: item.Kind, Target: item.Target}
}

func (p *Plan) sendFile(e encoder, item Item, f io.Reader, whole bool) (entry Entry, err error) {
	entry = Entry{Kind: File, Perm: p.perm(item), Stamp: item.settledStamp()}
	e.record(byte(File), item.Name)
	e.number(int64(entry.Perm))
	e.number(item.Stamp.Modified)
	known := map[Chunk]int64{}
	if !whole {
		for i, c := range p.index.Entries[item.Name].Chunks {
			known[c] = int64(i) + 1
		}
	}
	entry.Chunks, err = p.splitter.split(io.LimitReader(f, item.Stamp.Size), func(c Chunk, data []byte) error {
		if n := known[c]; n > 0 {
			e.number(-n)
			return nil
		}
		e.chunk(c)
		_, err := e.Write(data)
		return err
	})
	e.number(0)
	return entry, err
}

// folders keeps the last directory open, since opening one costs a call for each of its parents.
type folders struct {
	base *os.Root
	name string
	dir  *os.Root
}

func (f *folders) open(name string) (dir *os.Root, err error) {
	if f.dir == nil || f.name != name {
		f.close()
		f.name = name
		f.dir, err = f.base.OpenRoot(name)
	}
	return f.dir, err
}

func (f *folders) close() {
	if f.dir != nil {
		f.dir.Close()
		f.dir = nil
	}
}
