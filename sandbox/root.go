package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// The reasons for which a [Root] refuses a path. They come wrapped in an
// [fs.PathError].
var (
	ErrOutside    = errors.New("outside the workspace")
	ErrHidden     = errors.New("hidden from agents")
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("file too large")
)

// A Root gives access to the files below one directory, and to no others.
//
// Its methods take absolute paths and paths relative to the directory. They
// follow links that stay inside, absolute ones too. Files are opened through an
// [os.Root], so a link that is swapped in meanwhile cannot lead outside either.
// A Root is safe for concurrent use.
type Root struct {
	dir    string
	given  string // dir by the name that it was opened with
	files  *os.Root
	hidden func(rel string) bool
}

// OpenRoot opens a directory. If hidden is not nil, it is asked about
// slash-separated relative paths, and those that it accepts are refused.
func OpenRoot(dir string, hidden func(rel string) bool) (*Root, error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if dir, err = RealPath(dir); err != nil {
		return nil, err
	}
	files, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Root{dir: dir, given: given, files: files, hidden: hidden}, nil
}

// Close releases the directory.
func (r *Root) Close() error { return r.files.Close() }

// Resolve returns the slash-separated path, relative to the directory and free
// of links, that path leads to. The file need not exist. It is hidden if either
// that path or the given one is.
func (r *Root) Resolve(path string) (string, error) {
	named := from(r.dir, path)
	target, err := RealPath(named)
	if err != nil {
		return "", pathError("resolve", path, err)
	}
	rel, ok := within(r.dir, target)
	if !ok {
		return "", pathError("resolve", path, ErrOutside)
	}
	if r.hides(r.dir, target) || named != target && (r.hides(r.dir, named) || r.hides(r.given, named)) {
		return "", pathError("resolve", path, ErrHidden)
	}
	return filepath.ToSlash(rel), nil
}

func (r *Root) hides(dir, path string) bool {
	rel, ok := within(dir, path)
	return ok && rel != "." && r.hidden != nil && r.hidden(filepath.ToSlash(rel))
}

// ReadFile returns the contents of a regular file of at most limit bytes.
func (r *Root) ReadFile(path string, limit int64) ([]byte, error) {
	rel, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	data, err := r.read(rel, limit)
	return data, pathError("read", path, err)
}

func (r *Root) read(rel string, limit int64) ([]byte, error) {
	// Look before opening, which for a device has effects of its own.
	info, err := r.files.Stat(rel)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, ErrNotRegular
	case info.Size() > limit:
		return nil, tooLarge(limit)
	}
	f, err := r.files.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !opened.Mode().IsRegular() {
		return nil, ErrNotRegular
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(f, limit)); err != nil {
		return nil, err
	}
	if n, _ := f.Read(make([]byte, 1)); n > 0 && int64(buf.Len()) == limit {
		return nil, tooLarge(limit)
	}
	return buf.Bytes(), nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
}

// pathError makes err name the path that the caller gave, and no other.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if len(path) > maxPath {
		path = path[:64] + "..."
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
