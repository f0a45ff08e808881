package disk

import (
	"os"
	"path"
	"strings"
)

// A Sweep goes through many paths of a tree in order, and keeps the directory of the
// last one open. A Root by itself opens every parent again for each call.
type Sweep struct {
	top  *os.Root
	path string
	dir  *os.Root // nil if path is no directory, or is reached through a link
}

// NewSweep returns a Sweep for one goroutine. The caller closes it.
func NewSweep(top *os.Root) *Sweep { return &Sweep{top: top} }

// Find returns a shorter way to a name below the top, which holds until a name in another directory is asked for.
func (s *Sweep) Find(name string) (*os.Root, string) {
	dir, base := path.Split(name)
	if dir != s.path {
		s.Close()
		s.path, s.dir = dir, openDir(s.top, dir)
	}
	if s.dir == nil {
		return s.top, name
	}
	return s.dir, base
}

// Close releases the directory.
func (s *Sweep) Close() {
	if s.dir != nil {
		s.dir.Close()
	}
	s.path, s.dir = "", nil
}

// openDir follows no link. It returns nil if it fails, or if dir is empty.
func openDir(top *os.Root, dir string) *os.Root {
	name, rest, _ := strings.Cut(dir, "/")
	if stamp, err := Lstat(top, name); name == "" || err != nil || !stamp.Mode.IsDir() {
		return nil
	}
	child, err := top.OpenRoot(name)
	if err != nil || rest == "" {
		return child
	}
	defer child.Close()
	return openDir(child, rest)
}
