package mirror

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

const (
	// A smaller file is read once and written twice. A larger one is copied
	// by the system, which shares its blocks where the file system can.
	largeFile = 128 << 10
	blockSize = 4096
)

// bases is a file to which the bytes of each copied file are appended. One file
// costs far less to write than a second tree, and needs no help from git.
type bases struct {
	slot    *os.Root
	file    *os.File
	end     atomic.Int64
	buffers sync.Pool
}

func openBases(slot *os.Root) (*bases, error) {
	f, err := slot.OpenFile(basesFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	b := &bases{slot: slot, file: f, buffers: sync.Pool{New: func() any { return new([largeFile]byte) }}}
	size, err := f.Seek(0, io.SeekEnd)
	b.end.Store(size)
	return b, err
}

func (b *bases) read(offset, size int64) (string, error) {
	var data strings.Builder // whose text is no second copy
	data.Grow(int(size))
	_, err := io.CopyN(&data, io.NewSectionReader(b.file, offset, size), size)
	return data.String(), err
}

func (b *bases) add(data []byte) (offset int64, err error) {
	size := int64(len(data))
	offset = b.end.Add(size) - size
	_, err = b.file.WriteAt(data, offset)
	return offset, err
}

// addFile appends a file: a large one at the start of a block, so that it can be shared.
func (b *bases) addFile(dir *os.Root, name string) (offset int64, err error) {
	src, err := disk.Open(dir, name)
	if err != nil {
		return 0, err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() < largeFile {
		data, err := io.ReadAll(src)
		if err != nil {
			return 0, err
		}
		return b.add(data)
	}
	dst, err := b.slot.OpenFile(basesFile, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	offset = (b.end.Add(info.Size()+blockSize) - info.Size()) &^ (blockSize - 1)
	if _, err = dst.Seek(offset, io.SeekStart); err == nil {
		_, err = io.CopyN(dst, src, info.Size())
	}
	return offset, errors.Join(err, dst.Close())
}

// copyFile makes e in dir a copy of src, which gets the given time, and completes e. If the file with
// the old stamp has the same bytes, it stays, since a command that is still running may have it open.
func (m *Mirror) copyFile(e *entry, src *os.File, dir *os.Root, old disk.Stamp, modified int64) (err error) {
	perm := e.Source.Mode.Perm() | 0o400
	switch {
	case old != (disk.Stamp{}) && old.Mode.IsRegular() && old.Size == e.Source.Size && m.hasBytesOf(src, dir, e):
		if modified = e.Source.Modified; !e.Class.IsIgnored() {
			e.Offset, err = m.bases.addFile(dir, e.Name)
		}
	case old != (disk.Stamp{}):
		if err := disk.RemoveAll(dir, e.Name); err != nil {
			return err
		}
		return m.copyFile(e, src, dir, disk.Stamp{}, modified)
	case e.Class.IsIgnored():
		err = m.copyIgnored(src, dir, e.Name, perm)
	default:
		err = m.bases.copySource(e, src, dir, perm)
	}
	if e.Racy && e.Class.IsIgnored() { // A write in this tick of the clock would leave the same time, but not this one.
		modified += int64(disk.FinestTime)
	}
	if err == nil {
		e.Copy, err = settle(dir, e.Name, perm, modified)
	}
	return err
}

func (m *Mirror) hasBytesOf(src *os.File, dir *os.Root, e *entry) bool {
	f, err := disk.Open(dir, e.Name)
	if err != nil {
		return false
	}
	defer f.Close()
	if e.Class.IsIgnored() && !m.Contained {
		if s, _, _ := readIfText(src); paths.Mentions(s, m.Source) {
			return false // it has to be translated
		}
	}
	return disk.SameBytes(io.NewSectionReader(src, 0, math.MaxInt64), f)
}

// settle gives a new copy its time and mode, and returns its stamp.
func settle(dir *os.Root, name string, perm fs.FileMode, modified int64) (disk.Stamp, error) {
	if err := dir.Chtimes(name, time.Time{}, time.Unix(0, modified)); err != nil {
		return disk.Stamp{}, err
	}
	stamp, err := disk.Lstat(dir, name)
	if err != nil || stamp.Mode.Perm() == perm {
		return stamp, err
	}
	if err := dir.Chmod(name, perm); err != nil { // the umask took some bits
		return stamp, err
	}
	return disk.Lstat(dir, name)
}

// copyIgnored copies src to a new file. Without containment, a text that names the workspace is made to name the copy.
func (m *Mirror) copyIgnored(src *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	if !m.Contained {
		s, isText, err := readIfText(src)
		if err != nil {
			return err
		}
		if isText && (len(s) < largeFile || paths.Mentions(s, m.Source)) {
			return create(dir, name, perm, func(dst *os.File) error {
				_, err := dst.WriteString(paths.Replace(s, m.Source, m.Dir()))
				return err
			})
		}
	}
	return clone(src, dir, name, perm, math.MaxInt64)
}

// clone has the system copy src to a new file, with shared blocks where the file system has them.
func clone(src *os.File, dir *os.Root, name string, perm fs.FileMode, limit int64) error {
	if disk.Clone(src, dir, name) {
		return nil
	}
	return create(dir, name, perm, func(dst *os.File) error {
		_, err := io.Copy(dst, io.LimitReader(src, limit))
		return err
	})
}

// copySource copies src to a new file in dir and to the bases.
func (b *bases) copySource(e *entry, src *os.File, dir *os.Root, perm fs.FileMode) (err error) {
	if e.Source.Size < largeFile {
		if large, err := b.copySmall(e, src, dir, perm); !large {
			return err
		}
	}
	if err := clone(src, dir, e.Name, perm, disk.MaxFile); err != nil {
		return err
	}
	e.Offset, err = b.addFile(dir, e.Name)
	return err
}

// copySmall does nothing if the file has grown large since it was surveyed.
func (b *bases) copySmall(e *entry, src *os.File, dir *os.Root, perm fs.FileMode) (large bool, err error) {
	buffer := b.buffers.Get().(*[largeFile]byte)
	defer b.buffers.Put(buffer)
	n, err := src.ReadAt(buffer[:], 0)
	if !errors.Is(err, io.EOF) {
		return err == nil, err
	}
	if e.Offset, err = b.add(buffer[:n]); err != nil {
		return false, err
	}
	return false, create(dir, e.Name, perm, func(dst *os.File) error {
		_, err := dst.Write(buffer[:n])
		return err
	})
}

func create(dir *os.Root, name string, perm fs.FileMode, write func(*os.File) error) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|disk.NonBlock, perm)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}
