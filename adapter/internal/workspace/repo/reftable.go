package repo

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Git has no command that lists a reftable's refs and logs as they are, whatever objects they
// name. So the tables are read here, as git's "reftable" document specifies them.

var errBadTable = errors.New("it is cut short or malformed")

// logKey orders the entries of all reflogs.
type logKey struct {
	ref    string
	update uint64
}

// readTables merges the stack of tables, in which a later record replaces an earlier one.
func (r refs) readTables(files dirFiles) error {
	entries := map[logKey]string{}
	for _, name := range split(files["reftable/tables.list"].Data, "\n") {
		t := tableReader{values: r.values, entries: entries}
		if err := t.read([]byte(files["reftable/"+name].Data)); err != nil {
			return fmt.Errorf("git's file reftable/%s cannot be read: %w", name, err)
		}
	}
	lines := map[string][]string{}
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b logKey) int { return cmp.Compare(a.update, b.update) }) {
		lines[key.ref] = append(lines[key.ref], entries[key])
	}
	for ref := range lines {
		r.logs[ref] = terminated(lines[ref], "\n")
	}
	return nil
}

type tableReader struct {
	values   map[string]string
	entries  map[logKey]string
	hashSize uint64
	rest     []byte // of the records of the current block
	failed   bool
}

func (t *tableReader) read(data []byte) error {
	const blockHeader, footerExtra = 4, 44
	header := 24
	if len(data) < 2*header+footerExtra || string(data[:4]) != "REFT" {
		return errBadTable
	}
	if t.hashSize = 20; data[4] == 2 {
		if header += 4; string(data[24:28]) == "s256" {
			t.hashSize = 32
		}
	}
	end := len(data) - header - footerExtra
	// The first block's length counts the header of the file.
	for start, at := 0, header; at+blockHeader <= end && !t.failed; start = at {
		kind, body := data[at], at+blockHeader
		size := start + int(binary.BigEndian.Uint32(data[at:])&0xffffff) - body
		switch {
		case kind == 0: // padding
			at++
		case size < 0 || kind != 'g' && body+size > end:
			return errBadTable
		case kind == 'g':
			packed := bytes.NewReader(data[body:end])
			block, err := inflate(packed, size)
			if err != nil {
				return err
			}
			t.records(block, t.logRecord)
			at = end - packed.Len()
		default:
			if at = body + size; kind == 'r' {
				t.records(data[body:at], t.refRecord)
			}
		}
	}
	if t.failed {
		return errBadTable
	}
	return nil
}

func inflate(packed io.Reader, size int) ([]byte, error) {
	z, err := zlib.NewReader(packed)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(z, int64(size)+1)) // one more, so that the checksum is read too
}

// records calls read for each record of a block, which ends with a list of offsets and their count.
func (t *tableReader) records(block []byte, read func(key string, kind uint64)) {
	end := len(block) - 2
	if end >= 0 {
		end -= 3 * int(binary.BigEndian.Uint16(block[end:]))
	}
	if t.failed = end < 0; t.failed {
		return
	}
	key := ""
	for t.rest = block[:end]; len(t.rest) > 0 && !t.failed; {
		shared, sizeAndKind := t.number(), t.number()
		if shared > uint64(len(key)) {
			t.failed = true
			return
		}
		key = key[:shared] + string(t.take(sizeAndKind>>3))
		read(key, sizeAndKind&7)
	}
}

func (t *tableReader) refRecord(name string, kind uint64) {
	t.number() // of the update
	switch kind {
	case 0:
		delete(t.values, name)
	case 1:
		t.values[name] = t.id()
	case 2:
		t.values[name] = t.id()
		t.id() // what the tag names
	case 3:
		t.values[name] = symbolic + t.text()
	default:
		t.failed = true
	}
}

func (t *tableReader) logRecord(key string, kind uint64) {
	ref, reversed, _ := strings.Cut(key, "\x00")
	if len(reversed) != 8 {
		t.failed = true
		return
	}
	at := logKey{ref, ^binary.BigEndian.Uint64([]byte(reversed))}
	if delete(t.entries, at); kind == 0 {
		return
	}
	from, to, name, address, seconds := t.id(), t.id(), t.text(), t.text(), t.number()
	zone := int16(t.byte())<<8 | int16(t.byte())
	message := strings.ReplaceAll(strings.TrimSuffix(t.text(), "\n"), "\n", " ")
	if strings.Trim(from+to, "0") != "" { // else it only says that there is a log
		t.entries[at] = fmt.Sprintf("%s %s %s <%s> %d %+05d\t%s", from, to, name, address, seconds, zone, message)
	}
}

func (t *tableReader) take(n uint64) []byte {
	if n > uint64(len(t.rest)) {
		t.failed = true
		return nil
	}
	taken := t.rest[:n]
	t.rest = t.rest[n:]
	return taken
}

func (t *tableReader) byte() byte {
	if taken := t.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (t *tableReader) number() uint64 {
	b := t.byte()
	n := uint64(b & 0x7f)
	for b&0x80 != 0 {
		b = t.byte()
		n = (n+1)<<7 | uint64(b&0x7f)
	}
	return n
}

func (t *tableReader) id() string { return hex.EncodeToString(t.take(t.hashSize)) }

func (t *tableReader) text() string { return string(t.take(t.number())) }
