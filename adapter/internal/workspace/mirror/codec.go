package mirror

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
)

// A manifest is stored as magic, then the fields as varints, then a checksum. A patch is the same without
// the magic, and has only the name of an entry that is as it was. Its checksum continues the one before it.
const magic = "acp-bridge manifest 1\n"

var errBadManifest = errors.New("damaged manifest, or one of another version")

func (m *manifest) encode(room int) (data []byte, sum uint32) {
	c := codec{data: append(make([]byte, 0, room), magic...)}
	c.head(m)
	c.entry(&m.Root)
	return seal(c.data, 0)
}

// encodePatch encodes the entries that have changed since a manifest or a patch with the given checksum.
func (m *manifest) encodePatch(changed *watch.Changes, before uint32) (data []byte, sum uint32) {
	var c codec
	c.head(m)
	c.patch(&m.Root, changed)
	return seal(c.data, before)
}

func seal(data []byte, before uint32) (sealed []byte, sum uint32) {
	sum = crc32.Update(before, crc32.IEEETable, data)
	return binary.LittleEndian.AppendUint32(data, sum), sum
}

func unseal(sealed []byte, before uint32) (data []byte, sum uint32, ok bool) {
	end := len(sealed) - crc32.Size
	if end < 0 {
		return nil, 0, false
	}
	sum = crc32.Update(before, crc32.IEEETable, sealed[:end])
	return sealed[:end], sum, sum == binary.LittleEndian.Uint32(sealed[end:])
}

// decode reads a manifest and its patches, each of which comes after its length. It returns the last checksum.
func (m *manifest) decode(whole, patches []byte) (sum uint32, err error) {
	data, sum, ok := unseal(whole, 0)
	data, hasMagic := bytes.CutPrefix(data, []byte(magic))
	if !ok || !hasMagic {
		return 0, errBadManifest
	}
	c, rest := codec{data: data, reading: true}, codec{data: patches, reading: true}
	c.head(m)
	c.entry(&m.Root)
	for len(rest.data) > 0 && !c.bad {
		size := rest.length(0)
		if c.data, sum, ok = unseal(rest.data[:size], sum); !ok {
			return 0, errBadManifest
		}
		c.head(m)
		c.patch(&m.Root, nil)
		rest.data = rest.data[size:]
	}
	if c.bad {
		return 0, errBadManifest
	}
	return sum, nil
}

// A codec either appends values to data or reads them from it, so that one list
// of fields serves both.
type codec struct {
	data         []byte
	reading, bad bool
}

func (c *codec) head(m *manifest) {
	synced := m.Synced.UnixNano()
	if number(c, &synced); c.reading {
		m.Synced = time.Unix(0, synced)
	}
	number(c, &m.Bases)
}

func (c *codec) entry(e *entry) {
	c.string(&e.Name)
	c.fields(e)
	if n := c.length(len(e.Children)); c.reading && n > 0 {
		e.Children = make([]entry, n)
	}
	for i := range e.Children {
		c.entry(&e.Children[i])
	}
	c.flag(&e.Racy)
}

// patch is entry for one that has changed in part. In reading, e is as it was before.
func (c *codec) patch(e *entry, changed *watch.Changes) {
	c.fields(e)
	c.flag(&e.Racy)
	before := entry{Children: e.Children}
	if n := c.length(len(e.Children)); c.reading {
		e.Children = make([]entry, n)
	}
	for i := range e.Children {
		child := &e.Children[i]
		if c.string(&child.Name); c.reading && before.child(child.Name) != nil {
			*child = *before.child(child.Name)
		}
		below := changed.In(child.Name)
		hasChanged := below != nil
		if c.flag(&hasChanged); hasChanged {
			c.patch(child, below)
		}
	}
}

func (c *codec) fields(e *entry) {
	c.string(&e.Link)
	c.string(&e.Shown)
	c.stamp(&e.Source)
	c.stamp(&e.Copy)
	number(c, &e.Class)
	number(c, &e.Offset)
}

func (c *codec) flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	number(c, &n)
	*b = n == 1
}

func (c *codec) stamp(s *disk.Stamp) {
	number(c, &s.Mode)
	number(c, &s.Size)
	number(c, &s.Modified)
	number(c, &s.Changed)
	number(c, &s.Inode)
}

func (c *codec) string(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

// length reads no length that is more than the data could hold.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.bad = true
		return 0
	}
	return n
}

func number[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *codec, v *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.data)
	*v, c.data, c.bad = T(value), c.data[max(n, 0):], c.bad || n <= 0
}
