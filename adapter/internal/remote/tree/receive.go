package tree

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
)

// stageDir is where in the base directory a transfer waits until it is complete. It has only
// directories and files, so no name in it can lead elsewhere.
const stageDir = "incoming"

// ErrStale means that a stream builds on a file that has changed here. Send it again, whole.
var ErrStale = errors.New("a file has changed on both sides")

// Limits bound a transfer. The zero value of each is no limit.
type Limits struct {
	Entries   int
	Bytes     int64
	FileBytes int64 // for a file that is not git's
}

// A Receiver takes changes to some directories of Base.
type Receiver struct {
	Base   *os.Root
	Layout Layout
	Index  *Index
	Limits Limits
}

// A Layout says which directories of a base directory are kept equal.
type Layout struct {
	Tree string // the copy of the workspace
	Git  string // holds the git directories that lie outside it
}

// Dirs returns both directories.
func (l Layout) Dirs() []string { return []string{l.Tree, l.Git} }

// IsGit reports whether name is a .git, or lies in a git directory.
func (l Layout) IsGit(name string) bool {
	return Within(l.Git, name) || Within(l.Tree, name) && strings.Contains(name[len(l.Tree):]+"/", "/.git/")
}

// A Stage is a whole transfer that has not yet touched the tree. The caller must close it.
type Stage struct {
	Receiver
	Delta   Delta
	order   []string          // of Delta.Changed
	targets map[string]string // of the links that were rewritten
	bytes   int64
	dirs    folders
	out     *bufio.Writer
	buffer  []byte
}

// Receive reads what [Plan.Send] wrote.
func (r Receiver) Receive(in io.Reader) (*Stage, error) {
	s := &Stage{
		Receiver: r, Delta: Delta{Changed: map[string]Entry{}}, targets: map[string]string{},
		dirs: folders{base: r.Base}, out: bufio.NewWriterSize(nil, maxChunk), buffer: make([]byte, maxChunk),
	}
	err := disk.RemoveAll(r.Base, stageDir)
	if err == nil {
		err = decompress(in, s.read)
	}
	if s.dirs.close(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close removes what is left of the transfer. If that fails, the next one does it.
func (s *Stage) Close() { _ = disk.RemoveAll(s.Base, stageDir) }

func staged(name string) string { return stageDir + "/" + name }

func (s *Stage) read(d *decoder) error {
	s.Delta.Version = d.text()
	for tag := d.tag(); tag != tagEnd && d.err == nil; tag = d.tag() {
		name := d.name()
		if s.checkRecord(d, tag, name); d.err != nil {
			break
		}
		if tag == tagRemoved {
			s.Delta.Removed = append(s.Delta.Removed, name)
			continue
		}
		entry, err := s.readEntry(d, Kind(tag), name)
		if err != nil {
			return err
		}
		s.Delta.Changed[name], s.order = entry, append(s.order, name)
	}
	for _, name := range s.order {
		s.checkParents(d, name)
	}
	return d.err
}

func (s *Stage) checkRecord(d *decoder, tag byte, name string) {
	dirs := s.Layout.Dirs()
	switch {
	case !slices.ContainsFunc(dirs, func(dir string) bool { return Within(dir, name) }):
		d.refuse("the path %q, which lies outside the workspace", name)
	case slices.Contains(dirs, name) && Kind(tag) != Dir && (tag != tagRemoved || name == s.Layout.Tree):
		d.refuse("a change to the workspace's own directory")
	case s.Delta.Changed[name].Kind != 0:
		d.refuse("the path %q, which came twice", name)
	case tag == tagRemoved && !s.Index.Has(name):
		d.refuse("the removal of %q, which was never sent", name)
	case s.Limits.Entries > 0 && len(s.order)+len(s.Delta.Removed) >= s.Limits.Entries:
		d.refuse("changes to over %d files", s.Limits.Entries)
	}
}

// checkParents refuses an entry that would lie below a file or a link.
func (s *Stage) checkParents(d *decoder, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		entry, ok := s.Delta.Changed[dir]
		if !ok {
			entry = s.Index.Entries[dir]
		}
		if entry.Kind != Dir && entry.Kind != 0 {
			d.refuse("the path %q, which leads through a link or a file", name)
		}
	}
}

func (s *Stage) readEntry(d *decoder, kind Kind, name string) (entry Entry, err error) {
	entry.Kind = kind
	switch kind {
	case Dir:
		err = s.Base.MkdirAll(staged(name), 0o755)
	case Link:
		if entry.Target = d.text(); entry.Target == "" || strings.Contains(entry.Target, "\x00") {
			d.refuse("the link %q, which has no target", name)
		}
	case File:
		err = s.readFile(d, name, &entry)
	default:
		d.refuse("a record of an unknown kind")
	}
	if errors.Is(err, fs.ErrExist) {
		d.refuse("the path %q, which this file system takes for another of the changes", name)
		return entry, nil
	}
	return entry, err
}

func (s *Stage) readFile(d *decoder, name string, entry *Entry) error {
	entry.Perm = fs.FileMode(d.number()).Perm()
	modified := time.Unix(0, d.number())
	parent, base := staged(path.Dir(name)), path.Base(name)
	dir, err := s.dirs.open(parent)
	if err != nil {
		if err = s.Base.MkdirAll(parent, 0o755); err == nil {
			dir, err = s.dirs.open(parent)
		}
	}
	if err != nil {
		return err
	}
	f, err := dir.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL|disk.NonBlock, 0o600)
	if err != nil {
		return err
	}
	s.out.Reset(f)
	entry.Chunks, err = s.readChunks(d, name)
	if err == nil {
		err = s.out.Flush()
	}
	_ = f.Chmod(entry.Perm) // where the file system has modes
	if closeErr := f.Close(); err != nil || closeErr != nil {
		return errors.Join(err, closeErr)
	}
	// Git's index vouches for a file by its time. One that replaces another must look new to make.
	if !s.Index.Has(name) || s.Layout.IsGit(name) {
		_ = dir.Chtimes(base, time.Time{}, modified)
	}
	entry.Stamp, err = disk.Lstat(dir, base)
	return err
}

func (s *Stage) readChunks(d *decoder, name string) (chunks []Chunk, err error) {
	old := basis{base: s.Base, name: name, chunks: s.Index.Entries[name].Chunks}
	defer old.close()
	var size int64
	for n := d.number(); n != 0; n = d.number() {
		var c Chunk
		switch {
		case n > 0:
			c = d.chunk(n)
			d.fill(s.buffer[:c.Size])
		case n < -int64(len(old.chunks)):
			d.refuse("a part of %q that was never sent", name)
		default:
			d.spend(chunkCost)
			if c, err = old.read(int(-n-1), s.buffer); err != nil {
				return nil, err
			}
		}
		size, s.bytes = size+int64(c.Size), s.bytes+int64(c.Size)
		if limit := s.Limits.FileBytes; limit > 0 && size > limit && !s.Layout.IsGit(name) {
			d.refuse("the file %q, which is over %d MiB", name, limit>>20)
		}
		if limit := s.Limits.Bytes; limit > 0 && s.bytes > limit {
			d.refuse("changes of over %d MiB", limit>>20)
		}
		if d.err != nil {
			break
		}
		if _, err := s.out.Write(s.buffer[:c.Size]); err != nil {
			return nil, err
		}
		chunks = append(chunks, c)
	}
	return chunks, nil
}

// A basis is this side's version of a file, from which a stream takes chunks.
type basis struct {
	base    *os.Root
	name    string
	chunks  []Chunk
	file    *os.File
	offsets []int64
}

func (b *basis) read(i int, buffer []byte) (c Chunk, err error) {
	if b.file == nil {
		if b.file, err = disk.Open(b.base, b.name); err != nil {
			return c, ErrStale
		}
		var offset int64
		for _, c := range b.chunks {
			b.offsets, offset = append(b.offsets, offset), offset+int64(c.Size)
		}
	}
	c = b.chunks[i]
	if _, err := b.file.ReadAt(buffer[:c.Size], b.offsets[i]); err != nil || chunkOf(buffer[:c.Size]) != c {
		return c, ErrStale
	}
	return c, nil
}

func (b *basis) close() {
	if b.file != nil {
		b.file.Close()
	}
}
