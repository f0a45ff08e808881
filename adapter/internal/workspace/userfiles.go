package workspace

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// userFiles reads and writes the real workspace. Its paths are real.
type userFiles struct {
	top  string
	root *os.Root // nil if top does not exist, as for an untitled buffer
}

func (w *Workspace) openFiles() (userFiles, error) {
	root, err := os.OpenRoot(w.top)
	return userFiles{w.top, root}, disk.IgnoreMissing(err)
}

func (f userFiles) close() {
	if f.root != nil {
		f.root.Close()
	}
}

func (f userFiles) name(abs string) string {
	name, _ := paths.Rel(f.top, abs)
	return name
}

func (f userFiles) spelling(abs string) string { return disk.Spelling(f.top, f.name(abs)) }

func (f userFiles) read(abs string) (disk.Content, error) {
	if f.root == nil {
		return disk.Content{}, nil
	}
	return disk.Read(f.root, f.name(abs))
}

// visible returns the file or link that the user sees at a path, if there is one.
func (f userFiles) visible(abs string, b buffer) disk.Content {
	c, _ := f.read(abs)
	if c.Type == disk.Dir || c.Type == disk.Blocked {
		c = disk.Content{}
	}
	switch {
	case !b.wins || c.Type == disk.File && !b.host && text.Same(c.Text(), b.Text):
		return c
	case strings.HasPrefix(c.Text(), text.BOM) && !b.host: // editors leave it out
		return c.WithText(text.BOM + strings.TrimPrefix(b.Text, text.BOM))
	}
	return c.WithText(b.Text)
}

// stamp returns the zero Stamp for a file that is missing.
func (f userFiles) stamp(abs string) (stamp disk.Stamp) {
	if f.root != nil {
		stamp, _ = disk.Lstat(f.root, f.name(abs))
	}
	return stamp
}

// cause strips the paths from an error, since they may be of temporary files.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return cause(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}
