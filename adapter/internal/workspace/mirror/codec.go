package mirror

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// The manifest is written for each turn, which with encoding/gob took a tenth of
// the turn. Its form is magic, then the fields as varints, then a checksum.
const magic = "acp-bridge manifest 1\n"

var errBadManifest = errors.New("damaged manifest, or one of another version")

func (m *manifest) encode(buffer []byte) []byte {
	c := codec{data: append(buffer[:0], magic...)}
	c.manifest(m)
	return binary.LittleEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data))
}

func (m *manifest) decode(data []byte) error {
	end := len(data) - crc32.Size
	if end < len(magic) || string(data[:len(magic)]) != magic || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return errBadManifest
	}
	c := codec{data: data[len(magic):end], reading: true}
	if c.manifest(m); c.bad {
		return errBadManifest
	}
	return nil
}

// A codec either appends values to data or reads them from it, so that one list
// of fields serves both.
type codec struct {
	data         []byte
	reading, bad bool
}

func (c *codec) manifest(m *manifest) {
	synced := m.Synced.UnixNano()
	if number(c, &synced); c.reading {
		m.Synced = time.Unix(0, synced)
	}
	number(c, &m.Bases)
	c.entry(&m.Root)
}

func (c *codec) entry(e *entry) {
	c.string(&e.Name)
	c.string(&e.Link)
	c.string(&e.Shown)
	c.stamp(&e.Source)
	c.stamp(&e.Copy)
	number(c, &e.Class)
	number(c, &e.Offset)
	if n := c.length(len(e.Children)); c.reading && n > 0 {
		e.Children = make([]entry, n)
	}
	for i := range e.Children {
		c.entry(&e.Children[i])
	}
	var racy uint8
	if e.Racy {
		racy = 1
	}
	number(c, &racy)
	e.Racy = racy == 1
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
