package mirror

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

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

func (b *bases) read(offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := b.file.ReadAt(data, offset)
	return data, err
}

func (b *bases) add(data []byte) (offset int64, err error) {
	size := int64(len(data))
	offset = b.end.Add(size) - size
	_, err = b.file.WriteAt(data, offset)
	return offset, err
}

// addFile appends a large file, at the start of a block so that it can be shared.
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

// copyFile copies src to a new file in dir and to the bases, and completes e.
func (b *bases) copyFile(e *entry, src *os.File, dir *os.Root) error {
	perm := e.Source.Mode.Perm() | 0o400
	large := e.Source.Size >= largeFile
	var err error
	if !large {
		large, err = b.copySmall(e, src, dir, perm)
	}
	if large && !disk.Clone(src, dir, e.Name) {
		err = create(dir, e.Name, perm, func(dst *os.File) error {
			_, err := io.Copy(dst, io.LimitReader(src, disk.MaxFile))
			return err
		})
	}
	if large && err == nil {
		e.Offset, err = b.addFile(dir, e.Name)
	}
	if err == nil {
		err = dir.Chtimes(e.Name, time.Time{}, time.Unix(0, e.Source.Modified))
	}
	if err == nil {
		e.Copy, err = disk.Lstat(dir, e.Name)
	}
	if err == nil && e.Copy.Mode.Perm() != perm { // the umask took some bits
		if err = dir.Chmod(e.Name, perm); err == nil {
			e.Copy, err = disk.Lstat(dir, e.Name)
		}
	}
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
