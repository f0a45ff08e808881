package contents

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// The file has a random id, and then batches. A batch has the number of its entries, their
// headers, a checksum of those, and then the entries' own bytes.

const noEntry = -1

// A header is an entry as the file has it.
type header struct {
	Sum  Sum
	Size uint32
	// Like is the earlier entry whose first Head and last Tail bytes this one shares, or noEntry.
	Like       int32
	Head, Tail uint32
}

const headerSize = len(Sum{}) + 16

func (h header) own() int64 { return int64(h.Size) - int64(h.Head) - int64(h.Tail) }

func (h header) appendTo(b []byte) []byte {
	b = append(b, h.Sum[:]...)
	for _, n := range [...]uint32{h.Size, uint32(h.Like), h.Head, h.Tail} {
		b = binary.LittleEndian.AppendUint32(b, n)
	}
	return b
}

func headerIn(b []byte) header {
	number := func(i int) uint32 { return binary.LittleEndian.Uint32(b[len(Sum{})+4*i:]) }
	return header{Sum(b), number(0), int32(number(1)), number(2), number(3)}
}

type entry struct {
	header
	at      int64 // of its own bytes
	depth   int
	checked bool // its bytes are known to be right
}

// An index is what has been read of the file's headers.
type index struct {
	id      [8]byte
	end     int64 // of the last whole batch
	entries []entry
	bySum   map[Sum]int32
}

func (x *index) add(h header) int32 {
	e := entry{header: h}
	if h.Like != noEntry {
		e.depth = x.entries[h.Like].depth + 1
	}
	x.bySum[h.Sum], x.entries = int32(len(x.entries)), append(x.entries, e)
	return x.bySum[h.Sum]
}

// refresh reads the batches that are new. One that a crash has cut short ends the file.
func (x *index) refresh(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var id [8]byte
	if _, err := file.ReadAt(id[:], 0); errors.Is(err, io.EOF) {
		*x = index{bySum: map[Sum]int32{}}
		return nil
	} else if err != nil {
		return err
	}
	if id != x.id || x.end == 0 || info.Size() < x.end {
		*x = index{id: id, end: int64(len(id)), bySum: map[Sum]int32{}}
	}
	for x.end < info.Size() {
		if ok, err := x.readBatch(file, info.Size()); !ok {
			return err
		}
	}
	return nil
}

func (x *index) readBatch(file *os.File, size int64) (ok bool, err error) {
	var start [4]byte
	if _, err := file.ReadAt(start[:], x.end); err != nil {
		return false, ignoreEOF(err)
	}
	count := int64(binary.LittleEndian.Uint32(start[:]))
	length := count*int64(headerSize) + 4
	if count == 0 || x.end+4+length > size {
		return false, nil
	}
	table := make([]byte, length)
	if _, err := file.ReadAt(table, x.end+4); err != nil {
		return false, ignoreEOF(err)
	}
	table, checksum := table[:length-4], table[length-4:]
	end := x.end + 4 + length
	for rest := table; len(rest) > 0; rest = rest[headerSize:] {
		end += headerIn(rest).own()
	}
	if crc32.ChecksumIEEE(table) != binary.LittleEndian.Uint32(checksum) || end > size {
		return false, nil
	}
	for x.end += 4 + length; len(table) > 0; table = table[headerSize:] {
		e := &x.entries[x.add(headerIn(table))]
		e.at, x.end = x.end, x.end+e.own()
	}
	return true, nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// append writes the entries from first on as a batch, with the bytes that own gives for each.
func (x *index) append(file *os.File, first int, own func(w io.Writer, i int) error) (err error) {
	if first == len(x.entries) {
		return nil
	}
	start := x.end
	defer func() {
		if err != nil {
			*x, _ = index{}, file.Truncate(start) // which gives the room back
		}
	}()
	if err := file.Truncate(start); err != nil {
		return err
	}
	var table []byte
	if start == 0 {
		_, _ = rand.Read(x.id[:])
		table = append(table, x.id[:]...)
	}
	table = binary.LittleEndian.AppendUint32(table, uint32(len(x.entries)-first))
	headers := len(table)
	for _, e := range x.entries[first:] {
		table = e.appendTo(table)
	}
	table = binary.LittleEndian.AppendUint32(table, crc32.ChecksumIEEE(table[headers:]))
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, start), 64<<10)
	_, _ = out.Write(table) // Flush reports a failure.
	x.end += int64(len(table))
	for i := first; i < len(x.entries); i++ {
		if err := own(out, i); err != nil {
			return err
		}
		x.entries[i].at, x.end = x.end, x.end+x.entries[i].own()
	}
	return out.Flush()
}

// pieces calls visit, in order, with the places in the file that have a stretch of a version.
func (x *index) pieces(i int32, from, to int64, visit func(at, size int64) error) (err error) {
	e := x.entries[i]
	head, tail := int64(e.Head), int64(e.Size-e.Tail)
	if from < head {
		err = x.pieces(e.Like, from, min(to, head), visit)
	}
	if start, end := max(from, head), min(to, tail); err == nil && start < end {
		err = visit(e.at+start-head, end-start)
	}
	if err == nil && to > tail {
		shift := int64(x.entries[e.Like].Size) - int64(e.Size)
		err = x.pieces(e.Like, max(from, tail)+shift, to+shift, visit)
	}
	return err
}
