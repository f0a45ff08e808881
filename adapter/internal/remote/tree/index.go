// Package tree keeps two directory trees equal by sending only what differs. Each side has an
// [Index] of what the two last agreed on. What arrives is untrusted: it is checked and staged
// whole before any of it is put in place. Names are slash-separated and relative to a base directory.
package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// A Kind is a type of entry. It is also the tag of the entry's record in a stream.
type Kind byte

// The kinds.
const (
	File Kind = 'f'
	Dir  Kind = 'd'
	Link Kind = 'l'
)

// An Entry is what both sides have under one name.
type Entry struct {
	Kind   Kind
	Perm   fs.FileMode // of a file
	Chunks []Chunk     // of a file
	Target string      // of a link
	Stamp  disk.Stamp  // of this side's file; zero if only reading it can tell whether it has changed
}

func (e Entry) size() (size int64) {
	for _, c := range e.Chunks {
		size += int64(c.Size)
	}
	return size
}

// An Index is what the two sides last agreed on. If their versions are equal, so are their entries.
type Index struct {
	Version string
	Entries map[string]Entry
}

// NewIndex returns the index of an empty tree.
func NewIndex() *Index { return &Index{Entries: map[string]Entry{}} }

// Has reports whether the index has an entry of that name.
func (x *Index) Has(name string) bool { return x.Entries[name].Kind != 0 }

// A Delta is what one transfer did to an index.
type Delta struct {
	Version string
	Removed []string
	Changed map[string]Entry
}

// IsEmpty reports whether the transfer left the tree as it was.
func (d Delta) IsEmpty() bool { return len(d.Removed)+len(d.Changed) == 0 }

// After returns the index that follows from a transfer.
func (x *Index) After(d Delta) *Index {
	if d.IsEmpty() {
		return x
	}
	next := &Index{Version: d.Version, Entries: maps.Clone(x.Entries)}
	for _, name := range d.Removed {
		delete(next.Entries, name)
	}
	maps.Copy(next.Entries, d.Changed)
	return next
}

// Save writes the index to a file, which appears whole.
func (x *Index) Save(name string) error {
	var data bytes.Buffer
	e := newEncoder(&data)
	x.encode(e, true)
	if err := errors.Join(e.Flush(), os.WriteFile(name+".new", data.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// LoadIndex returns what Save wrote, or an empty index if that cannot be read.
func LoadIndex(name string) *Index {
	data, _ := os.ReadFile(name)
	x, err := decodeIndex(newDecoder(bytes.NewReader(data)))
	if err != nil {
		return NewIndex()
	}
	return x
}

// Send writes the index for the other side.
func (x *Index) Send(w io.Writer) error {
	return compress(w, func(e encoder) error {
		x.encode(e, false)
		return nil
	})
}

// ReceiveIndex reads what [Index.Send] wrote.
func ReceiveIndex(r io.Reader) (x *Index, err error) {
	err = decompress(r, func(d *decoder) error {
		if x, err = decodeIndex(d); err != nil {
			return err
		}
		for name, entry := range x.Entries {
			entry.Stamp = disk.Stamp{}
			x.Entries[name] = entry
		}
		return nil
	})
	return x, err
}

func (x *Index) encode(e encoder, withStamps bool) {
	e.text(x.Version)
	for _, name := range slices.Sorted(maps.Keys(x.Entries)) {
		entry := x.Entries[name]
		e.record(byte(entry.Kind), name)
		switch entry.Kind {
		case Dir:
		case Link:
			e.text(entry.Target)
		case File:
			e.number(int64(entry.Perm))
			for _, c := range entry.Chunks {
				e.chunk(c)
			}
			e.number(0)
			if !withStamps {
				entry.Stamp = disk.Stamp{}
			}
			s := entry.Stamp
			for _, n := range []int64{int64(s.Mode), s.Size, s.Modified, s.Changed, int64(s.Inode)} {
				e.number(n)
			}
		}
	}
	e.tag(tagEnd)
}

func decodeIndex(d *decoder) (*Index, error) {
	x := NewIndex()
	x.Version = d.text()
	for tag := d.tag(); tag != tagEnd && d.err == nil; tag = d.tag() {
		name, entry := d.name(), Entry{Kind: Kind(tag)}
		switch entry.Kind {
		case Dir:
		case Link:
			entry.Target = d.text()
		case File:
			entry.Perm = fs.FileMode(d.number()).Perm()
			for size := d.number(); size != 0; size = d.number() {
				entry.Chunks = append(entry.Chunks, d.chunk(size))
			}
			entry.Stamp = disk.Stamp{Mode: fs.FileMode(d.number()), Size: d.number(), Modified: d.number(), Changed: d.number(), Inode: uint64(d.number())}
		default:
			d.refuse("a record of an unknown kind")
		}
		x.Entries[name] = entry
	}
	return x, d.err
}
