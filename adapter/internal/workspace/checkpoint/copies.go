package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"acpbridge/adapter/internal/workspace/disk"
)

// copiesFile is the one file that all copies are appended to, which is quicker than a file for each.
func (c *Checkpoint) copiesFile() string { return filepath.Join(c.Dir, "copies") }

// isWasteful reports whether most of the copies are of versions that are no longer needed.
func (c *Checkpoint) isWasteful() bool {
	const slack = 64 << 20
	info, err := os.Stat(c.copiesFile())
	return err != nil || info.Size() > slack && info.Size() > slack+2*totalSize(c.tree.filesIn(inCopies))
}

// keep finds a place for the bytes of each file that has none yet.
func (c *Checkpoint) keep(ctx context.Context, root *os.Root) error {
	files := c.tree.filesIn(undecided)
	if len(files) > c.limits.fewFiles || totalSize(files) > c.limits.fewBytes {
		c.leaveToGit(ctx, files)
		files = slices.DeleteFunc(files, func(f file) bool { return f.Place == inGit })
	}
	copies, err := os.OpenFile(c.copiesFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	end, err := copies.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, copies.Close())
	}
	// Small files go first, since they are the ones that people write.
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.Stamp.Size, b.Stamp.Size) })
	room := c.limits.copied - totalSize(c.tree.filesIn(inCopies))
	for _, f := range files {
		f.Place = nowhere
		if size := f.Stamp.Size; size <= min(room, disk.MaxFile) {
			f.Place, f.Offset = inCopies, end
			room, end = room-size, end+size
		}
	}
	failures := iter.Map(files, func(f *file) error {
		if f.Place != inCopies || ctx.Err() != nil {
			return ctx.Err()
		}
		return f.copy(root, copies)
	})
	return cmp.Or(append(failures, copies.Close())...)
}

// copy writes the file's bytes at its offset. Only a failure to write is an error.
func (f file) copy(root *os.Root, copies *os.File) error {
	data := make([]byte, f.Stamp.Size)
	in, err := disk.Open(root, f.path)
	if err == nil {
		_, err = io.ReadFull(in, data)
		in.Close()
	}
	if err != nil {
		f.Place = nowhere
		return nil
	}
	f.Sum = crc32.ChecksumIEEE(data)
	_, err = copies.WriteAt(data, f.Offset)
	return err
}

// readCopies calls found for each of the files whose copy is whole.
func (c *Checkpoint) readCopies(files []file, found func(file, []byte)) {
	copies, err := os.Open(c.copiesFile())
	if err != nil {
		return
	}
	defer copies.Close()
	for _, f := range files {
		data := make([]byte, f.Stamp.Size)
		if _, err := copies.ReadAt(data, f.Offset); err == nil && crc32.ChecksumIEEE(data) == f.Sum {
			found(f, data)
		}
	}
}
