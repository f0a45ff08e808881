package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// A Buffer is an open file, as a turn treats it.
type Buffer struct {
	editor.Buffer
	OverridesDisk bool
	Host          bool // the host holds it, and applies changes to it itself
	Unlisted      bool // open, though the editor does not list it
}

// Buffers are open files, by their real paths.
type Buffers map[string]Buffer

// Files reads the real workspace. Its paths are real.
type Files struct {
	top  string
	root *os.Root // nil if top does not exist, as for an untitled buffer
	near *disk.Sweep
}

// OpenFiles opens the workspace. The caller closes it.
func (l *Ledger) OpenFiles() (Files, error) {
	root, err := os.OpenRoot(l.top)
	return Files{top: l.top, root: root}, disk.IgnoreMissing(err)
}

// Close releases the workspace.
func (f Files) Close() {
	if f.root != nil {
		f.root.Close()
	}
}

func (f Files) name(abs string) string {
	name, _ := paths.Rel(f.top, abs)
	return name
}

// sweep makes f quick for paths that come in order, until done is called. It must not span a wait,
// in which a directory could be replaced.
func (f *Files) sweep() (done func()) {
	outer := f.near
	f.near = disk.NewSweep(f.root)
	return func() {
		f.near.Close()
		f.near = outer
	}
}

// find returns the way to a name below the top.
func (f Files) find(name string) (*os.Root, string) {
	if f.near == nil {
		return f.root, name
	}
	return f.near.Find(name)
}

// Spelling returns a path as the disk spells it.
func (f Files) Spelling(abs string) string {
	return filepath.Join(f.top, disk.Spelling(f.top, f.name(abs)))
}

// Read returns what the disk has at a path.
func (f Files) Read(abs string) (disk.Content, error) { return f.readLike(abs, "") }

func (f Files) readLike(abs string, likely disk.Raw) (disk.Content, error) {
	if f.root == nil {
		return disk.Content{}, nil
	}
	dir, name := f.find(f.name(abs))
	return disk.ReadLike(dir, name, likely)
}

// Visible returns the file or link that the user sees at a path, if there is one.
func (f Files) Visible(abs string, b Buffer) disk.Content {
	c, _ := f.Read(abs)
	if c.Type == disk.Dir || c.Type == disk.Blocked {
		c = disk.Content{}
	}
	switch {
	case !b.OverridesDisk || c.Type == disk.File && !b.Host && text.Same(c.Text(), b.Text):
		return c
	case strings.HasPrefix(c.Text(), text.BOM) && !b.Host: // editors leave it out
		return c.WithText(text.BOM + strings.TrimPrefix(b.Text, text.BOM))
	}
	return c.WithText(b.Text)
}

// Stamp returns the zero Stamp for a file that is missing.
func (f Files) Stamp(abs string) (stamp disk.Stamp) {
	if f.root != nil {
		stamp, _ = disk.Lstat(f.root, f.name(abs))
	}
	return stamp
}

// Cause strips the paths from an error, since they may be of temporary files.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return Cause(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
