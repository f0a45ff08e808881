package mirror

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// An Ignored is a change to an entry that git does not track: an ignored one, or an empty directory.
// No base is kept for it, and a zero stamp stands for no entry.
type Ignored struct {
	Path       string
	Top        string     // the outermost ignored entry that it is, or lies in
	Was        disk.Stamp // of the original, when it was copied
	Now        disk.Stamp // in the copy
	Dependency bool
}

// isReplaceable reports whether the rest of its directory is of use without it.
func (c Ignored) isReplaceable() bool {
	return c.Dependency || slices.ContainsFunc(strings.Split(path.Dir(c.Path), "/"), isCache)
}

func isCache(name string) bool { return strings.Contains(strings.ToLower(name), "cache") }

// SortOut returns the ignored changes that are worth applying and can be. It also returns the paths
// of those that have to stay in the copy, and leaves them there at the next Sync.
func (m *Mirror) SortOut(changes []Ignored) (wanted []Ignored, ownSide []string) {
	tree, err := m.openTree()
	if err != nil {
		return changes, nil // reading them will tell
	}
	defer tree.Close()
	stays, sizes := map[string]bool{}, map[string]survey.Size{}
	for _, c := range changes {
		size := survey.Size{Files: sizes[c.Top].Files + 1, Bytes: sizes[c.Top].Bytes + c.Now.Size}
		sizes[c.Top] = size
		stays[c.Top] = m.omitted[c.Top] || size.Exceeds(survey.Size{Files: survey.MaxIgnoredFiles, Bytes: survey.MaxIgnoredBytes})
	}
	for _, c := range changes {
		switch {
		case stays[c.Top] || m.isAsItWas(tree, c):
		case !m.namesTheCopy(tree, c):
			wanted = append(wanted, c)
		case !c.isReplaceable():
			stays[c.Top] = true
		case !isCache(c.Path):
			stays[c.Path] = true
		}
	}
	for name, stay := range stays {
		if stay {
			ownSide = append(ownSide, name)
		}
	}
	slices.Sort(ownSide)
	m.ownSide = ownSide
	return slices.DeleteFunc(wanted, func(c Ignored) bool { return stays[c.Top] }), ownSide
}

// isAsItWas reports whether a file was written again with the bytes that it had. For
// build output a new time is a change too, but for a dependency it is none.
func (m *Mirror) isAsItWas(tree *os.Root, c Ignored) bool {
	if c.Was.Mode.IsDir() || c.Was == (disk.Stamp{}) || c.Now.Mode != c.Was.Mode || !c.Dependency && !c.Now.IsLink() && c.Now.Modified != c.Was.Modified {
		return false
	}
	source := filepath.Join(m.Source, c.Path)
	if c.Now.IsLink() {
		was, _ := os.Readlink(source)
		now, _ := m.Readlink(c.Path)
		return was == now
	}
	was, err := os.OpenFile(source, os.O_RDONLY|disk.NonBlock, 0)
	if err != nil {
		return false
	}
	defer was.Close()
	now, err := m.export(tree, c.Path)
	if err != nil {
		return false
	}
	defer now.Close()
	return disk.SameBytes(was, now)
}

// namesTheCopy reports whether a file has the mirror's path where it cannot be replaced, as in a program.
func (m *Mirror) namesTheCopy(tree *os.Root, c Ignored) bool {
	if m.Contained || c.Now == (disk.Stamp{}) || !c.Now.Mode.IsRegular() {
		return false
	}
	f, err := m.export(tree, c.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	spellings, block := paths.Spellings(m.slot.Name()), m.bases.buffers.Get().(*[largeFile]byte)
	defer m.bases.buffers.Put(block)
	for kept := 0; ; kept = copy(block[:], block[largeFile-2*len(m.slot.Name()):]) {
		n, err := io.ReadFull(f, block[kept:])
		found := slices.ContainsFunc(spellings, func(s string) bool { return bytes.Contains(block[:kept+n], []byte(s)) })
		if found || err != nil {
			return found
		}
	}
}

// Open returns a file of the copy as the workspace is to have it: a text has the real paths.
func (m *Mirror) Open(name string) (io.ReadCloser, error) {
	return m.export(m.slot, path.Join(m.tree, name))
}

// Readlink returns a link of the copy as the workspace is to have it.
func (m *Mirror) Readlink(name string) (string, error) {
	target, err := m.slot.Readlink(path.Join(m.tree, name))
	return m.Translation().ToReal(target), err
}

func (m *Mirror) export(dir *os.Root, name string) (io.ReadCloser, error) {
	f, err := disk.Open(dir, name)
	if err != nil || m.Contained {
		return f, err
	}
	s, isText, err := readIfText(f)
	if !isText && err == nil {
		return f, nil
	}
	return io.NopCloser(strings.NewReader(m.Translation().ToReal(s))), errors.Join(err, f.Close())
}

// readIfText reads all of a file if it is a text within the limit. It leaves the file's offset alone.
func readIfText(f *os.File) (s string, isText bool, err error) {
	info, err := f.Stat()
	if err != nil || info.Size() > disk.MaxFile {
		return "", false, err
	}
	const sample = 8 << 10
	read := func(size int64) string {
		data := make([]byte, size)
		n, readErr := f.ReadAt(data, 0)
		if !errors.Is(readErr, io.EOF) {
			err = readErr
		}
		return string(data[:n])
	}
	if s = read(min(info.Size(), sample)); text.IsBinary(s) {
		return "", false, err
	}
	if info.Size() > sample {
		s = read(info.Size())
	}
	return s, true, err
}

// PutIgnored makes the copy show a held change to an ignored entry, as if the agent had just
// made it. A file is read from content, and a zero stamp removes the entry.
func (m *Mirror) PutIgnored(name string, want disk.Stamp, link string, content func() (*os.File, error)) error {
	name = path.Join(m.tree, name)
	now, _ := disk.Lstat(m.slot, name)
	switch {
	case want == (disk.Stamp{}) && now.Mode.IsDir():
		_ = m.slot.Remove(name) // it stays if the user has put something in it
		return nil
	case want.Mode.IsDir():
		return makeDirs(m.slot, name, 0o777)
	case want.Mode == now.Mode && want.Modified == now.Modified:
		return nil
	}
	if err := disk.RemoveAll(m.slot, name); err != nil || want == (disk.Stamp{}) {
		return err
	}
	if err := makeDirs(m.slot, path.Dir(name), 0o777); err != nil {
		return err
	}
	if want.IsLink() {
		return disk.MakeLink(m.slot, name, m.translateLink(link, strings.TrimPrefix(path.Dir(name), m.tree+"/")), want.Mode)
	}
	src, err := content()
	if err != nil {
		return err
	}
	defer src.Close()
	if err := m.copyIgnored(src, m.slot, name, want.Mode.Perm()); err != nil {
		return err
	}
	_, err = settle(m.slot, name, want.Mode.Perm(), want.Modified)
	return err
}

// OriginalLink returns the target that a link had in the workspace when it was copied.
func (m *Mirror) OriginalLink(name string) string {
	if e := m.manifest.Root.find(name); e != nil {
		return e.Link
	}
	return ""
}
