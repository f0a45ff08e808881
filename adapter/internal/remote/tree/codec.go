package tree

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A stream is a version, then records, then tagEnd, all compressed. A record is a tag, a name,
// and what its kind needs. A file's bytes are a series of numbers that ends in 0: a positive one
// is the size of a chunk that follows, and -n stands for chunk n of the file as last agreed.
const (
	tagRemoved = 'r'
	tagEnd     = 'e'
)

const (
	maxText   = 4096
	window    = 1 << 20
	maxMemory = 256 << 20 // for the names and chunks of one stream
	entryCost = 128       // what a record takes of that, beside its name
	chunkCost = 20
)

// ErrRefused marks a stream that is malformed, leaves its directories or passes a limit.
var ErrRefused = errors.New("refused")

// An encoder's first error comes from Flush.
type encoder struct{ *bufio.Writer }

func newEncoder(w io.Writer) encoder { return encoder{bufio.NewWriterSize(w, maxChunk)} }

func compress(w io.Writer, write func(encoder) error) error {
	z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return err
	}
	e := newEncoder(z)
	if err := write(e); err != nil {
		return err
	}
	if err := e.Flush(); err != nil {
		return err
	}
	return z.Close()
}

func (e encoder) tag(tag byte) { _ = e.WriteByte(tag) }

func (e encoder) number(n int64) { _, _ = e.Write(binary.AppendVarint(e.AvailableBuffer(), n)) }

func (e encoder) text(s string) {
	e.number(int64(len(s)))
	_, _ = e.WriteString(s)
}

func (e encoder) record(tag byte, name string) {
	e.tag(tag)
	e.text(name)
}

func (e encoder) chunk(c Chunk) {
	e.number(int64(c.Size))
	_, _ = e.Write(c.Sum[:])
}

// A decoder keeps its first error, and from then on returns zero values.
type decoder struct {
	r      *bufio.Reader
	memory int // what is left
	err    error
}

func newDecoder(r io.Reader) *decoder { return &decoder{r: bufio.NewReader(r), memory: maxMemory} }

// A source remembers why its reader ended, which tells a cut stream from a malformed one.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (n int, err error) {
	n, s.err = s.Reader.Read(p)
	return n, s.err
}

// decompress calls read, and then checks that the stream ends there, with the right checksum.
func decompress(r io.Reader, read func(*decoder) error) error {
	in := &source{Reader: r}
	z, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer z.Close()
	d := newDecoder(z)
	if err = read(d); err == nil {
		if _, end := d.r.ReadByte(); !errors.Is(end, io.EOF) {
			d.refuse("a stream that is damaged at its end")
		}
		err = d.err
	}
	switch {
	case err == nil || d.err == nil || in.err == nil:
		return err
	case errors.Is(in.err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return in.err
}

func (d *decoder) refuse(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w %s", ErrRefused, fmt.Sprintf(format, args...))
	}
}

func (d *decoder) check(err error) {
	if err != nil {
		d.refuse("a stream that cannot be read (%v)", err)
	}
}

func (d *decoder) spend(memory int) {
	if d.memory -= memory; d.memory < 0 {
		d.refuse("a list of files that would take over %d MiB", maxMemory>>20)
	}
}

func (d *decoder) fill(p []byte) {
	if d.err == nil {
		_, err := io.ReadFull(d.r, p)
		d.check(err)
	}
}

func (d *decoder) tag() byte {
	var tag [1]byte
	d.fill(tag[:])
	d.spend(entryCost)
	return tag[0]
}

func (d *decoder) number() int64 {
	if d.err != nil {
		return 0
	}
	n, err := binary.ReadVarint(d.r)
	if d.check(err); err != nil {
		return 0
	}
	return n
}

func (d *decoder) text() string {
	size := d.number()
	if size < 0 || size > maxText {
		d.refuse("a name of over %d bytes", maxText)
		return ""
	}
	text := make([]byte, size)
	d.fill(text)
	d.spend(len(text))
	return string(text)
}

func (d *decoder) name() string {
	name := d.text()
	if !IsLocal(name) {
		d.refuse("the path %q, which lies outside the workspace or is no name on this system", name)
	}
	return name
}

func (d *decoder) chunk(size int64) (c Chunk) {
	if size < 0 || size > maxChunk {
		d.refuse("a part of a file with the size %d", size)
		return c
	}
	c.Size = uint32(size)
	d.fill(c.Sum[:])
	d.spend(chunkCost)
	return c
}

// IsLocal reports whether name is clean, and names something below a directory on this system.
func IsLocal(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return filepath.IsLocal(name) && !strings.Contains(name, "\x00") && (runtime.GOOS != "windows" || !strings.Contains(name, `\`))
}

// Within reports whether name is dir or lies in it.
func Within(dir, name string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/')
}
