// Package disk reads and replaces the entries of a directory tree as they are,
// without following links, and tells when they have changed. Paths are
// slash-separated and relative to an [os.Root].
package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"unicode/utf8"
)

// MaxFile is the size of the largest file that is mirrored or changed.
const MaxFile = 64 << 20

// A Type says what is at a path.
type Type string

// The types of content. None is the zero value.
const (
	None    Type = ""
	File    Type = "file"
	Link    Type = "link"
	Dir     Type = "directory"
	Special Type = "special" // a device, socket or pipe, or a file over MaxFile
	Blocked Type = "blocked" // nothing, and a parent is a file or a link
)

// Content is what a path holds. Values can be compared with ==.
type Content struct {
	Type Type        `json:"type,omitempty"`
	Perm fs.FileMode `json:"perm,omitempty"` // of a file
	Data Raw         `json:"data,omitempty"` // a file's bytes or a link's target
}

// Text returns the data as a string.
func (c Content) Text() string { return string(c.Data) }

// WithText returns c as a file that holds s.
func (c Content) WithText(s string) Content {
	if c.Type != File {
		c.Type, c.Perm = File, FilePerm
	}
	c.Data = Raw(s)
	return c
}

// Raw is a string that JSON carries exactly: as {"base64": ...} if it is not UTF-8.
type Raw string

type encoded struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (r Raw) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(r)) {
		return json.Marshal(string(r))
	}
	return json.Marshal(encoded{[]byte(r)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Raw) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(r))
	}
	var e encoded
	err := json.Unmarshal(data, &e)
	*r = Raw(e.Base64)
	return err
}

// Read returns the content at name. A missing entry is no error.
func Read(root *os.Root, name string) (Content, error) { return ReadLike(root, name, "") }

// ReadLike is Read for a file that probably has the given data. If so, it takes no memory.
func ReadLike(root *os.Root, name string, likely Raw) (Content, error) {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if info, err := root.Lstat(name[:i]); err != nil {
			return Content{}, IgnoreMissing(err)
		} else if !info.IsDir() {
			return Content{Type: Blocked}, nil
		}
	}
	stamp, err := Lstat(root, name)
	switch {
	case err != nil:
		return Content{}, IgnoreMissing(err)
	case stamp.Mode.IsDir():
		return Content{Type: Dir}, nil
	case stamp.IsLink():
		target, err := root.Readlink(name)
		return Content{Type: Link, Data: Raw(target)}, err
	case !stamp.Mode.IsRegular() || stamp.Size > MaxFile:
		return Content{Type: Special}, nil
	}
	f, err := Open(root, name)
	if err != nil {
		return Content{}, IgnoreMissing(err) // the status may have come from a cache of another spelling
	}
	defer f.Close()
	if stamp.Size == int64(len(likely)) && SameBytes(io.NewSectionReader(f, 0, MaxFile+1), strings.NewReader(string(likely))) {
		return Content{Type: File, Perm: stamp.Mode.Perm(), Data: likely}, nil
	}
	buffer := buffers.Get().(*buffer)
	defer buffers.Put(buffer)
	var data strings.Builder
	data.Grow(int(stamp.Size))
	if n, err := io.CopyBuffer(&data, io.LimitReader(f, MaxFile+1), buffer[:]); err != nil || n > MaxFile {
		return Content{Type: Special}, err
	}
	return Content{Type: File, Perm: stamp.Mode.Perm(), Data: Raw(data.String())}, nil
}

// A buffer is reused, since most files are smaller than it is.
type buffer [32 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Open opens a file for reading, and does not wait if a pipe has taken its place.
func Open(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|NonBlock, 0)
}

// IgnoreMissing returns err, or nil if it says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Create writes a file or a link at name, where nothing may be yet. It calls
// flush, if there is one, with a file that it has written.
func Create(root *os.Root, name string, c Content, flush func(*os.File) error) error {
	if c.Type == Link {
		return MakeLink(root, name, c.Text(), 0)
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.Perm)
	if err != nil {
		return err
	}
	_ = f.Chmod(c.Perm) // undoes the umask, where the file system has modes
	if _, err = f.WriteString(c.Text()); err == nil && flush != nil {
		err = flush(f)
	}
	return errors.Join(err, f.Close())
}

// NearestDir returns the deepest ancestor of name that is a directory.
func NearestDir(root *os.Root, name string) string {
	dir := path.Dir(name)
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && info.IsDir() {
			break
		}
	}
	return dir
}

// SameBytes reports whether two streams can be read to their ends, and are equal.
func SameBytes(a, b io.Reader) bool {
	both := buffers.Get().(*buffer)
	defer buffers.Put(both)
	x, y := both[:len(both)/2], both[len(both)/2:]
	for {
		n, errA := io.ReadFull(a, x)
		m, errB := io.ReadFull(b, y)
		if same := bytes.Equal(x[:n], y[:m]); !same || errA != nil || errB != nil {
			return same && isEnd(errA) && isEnd(errB)
		}
	}
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
