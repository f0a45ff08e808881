package disk

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A Flush brings many files to their devices with one wait for each file system.
// Its zero value is ready, and Add may be called concurrently.
type Flush struct {
	mu    sync.Mutex
	files map[unix.Fsid]*os.File // one for each file system
}

// Add takes a file that has been written. It has reached the device once Wait has returned.
func (fl *Flush) Add(f *os.File) error {
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(f.Fd()), &system); err != nil {
		return err
	}
	switch uint32(system.Type) { // Others, such as FUSE, may take syncfs and do nothing.
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
	default:
		return f.Sync()
	}
	fl.mu.Lock()
	defer fl.mu.Unlock()
	if fl.files[system.Fsid] != nil {
		return nil
	}
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if fl.files == nil {
		fl.files = map[unix.Fsid]*os.File{}
	}
	fl.files[system.Fsid] = os.NewFile(uintptr(fd), f.Name())
	return nil
}

// Wait flushes what was added, and with it all else that waits on those file systems.
func (fl *Flush) Wait() (err error) {
	fl.mu.Lock()
	defer fl.mu.Unlock()
	for _, f := range fl.files {
		err = errors.Join(err, unix.Syncfs(int(f.Fd())), f.Close())
	}
	clear(fl.files)
	return err
}
