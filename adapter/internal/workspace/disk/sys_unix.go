//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// NonBlock is the flag with which opening a pipe does not wait.
	NonBlock = syscall.O_NONBLOCK
	// FilePerm is the mode of an ordinary new file.
	FilePerm = 0o644
)

// IsBusy reports whether an error may pass once another program lets go of the file.
func IsBusy(err error) bool { return errors.Is(err, unix.EBUSY) || errors.Is(err, unix.ETXTBSY) }

// CopyOwner gives name the owner and group of like, as far as that is allowed.
func CopyOwner(root *os.Root, name, like string) {
	if info, err := root.Lstat(like); err == nil {
		st := info.Sys().(*syscall.Stat_t)
		_ = root.Lchown(name, int(st.Uid), int(st.Gid))
	}
}

func modeOf(info fs.FileInfo) fs.FileMode { return info.Mode() }

func removeAll(root *os.Root, name string) error { return root.RemoveAll(name) }

func lstat(root *os.Root, name string) (Stamp, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return Stamp{}, err
	}
	return StampOf(info), nil
}

// A handle is a directory's descriptor. Its methods take single names.
type handle int

func openHandle(root *os.Root) (handle, error) {
	f, err := Open(root, ".")
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return handle(f.Fd()).enter(".")
}

// call repeats a system call that a signal interrupts.
func call(op, name string, f func() error) error {
	for {
		if err := f(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: name, Err: err}
		}
	}
}

func (h handle) enter(name string) (handle, error) {
	var fd int
	err := call("open", name, func() (err error) {
		fd, err = unix.Openat(int(h), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	})
	return handle(fd), err
}

// Close releases the directory.
func (h handle) Close() { _ = unix.Close(int(h)) }

func (h handle) namesByStream() ([]string, error) {
	own, err := h.enter(".")
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(own), ".")
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Names returns the sorted names in the directory. It may be called once.
func (h handle) Names() (names []string, err error) {
	if runtime.GOOS == "darwin" { // where each ReadDirent starts from the first entry again
		return h.namesByStream()
	}
	var buffer [8 << 10]byte
	for n := 1; n > 0 && err == nil; {
		err = call("list", ".", func() (err error) {
			n, err = unix.ReadDirent(int(h), buffer[:])
			return err
		})
		_, _, names = unix.ParseDirent(buffer[:max(n, 0)], -1, names)
	}
	slices.Sort(names)
	return names, err
}

// Lstat returns the stamp of the entry called name.
func (h handle) Lstat(name string) (Stamp, error) {
	stamp, _, err := h.Inspect(name)
	return stamp, err
}

// Inspect is Lstat, and also reports whether the entry is a file with several hard links.
func (h handle) Inspect(name string) (stamp Stamp, hardLinked bool, err error) {
	var st unix.Stat_t
	if err := call("lstat", name, func() error { return unix.Fstatat(int(h), name, &st, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return Stamp{}, false, err
	}
	mode := fs.FileMode(st.Mode).Perm()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	stamp = Stamp{Mode: mode, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino}
	return stamp, st.Nlink > 1 && mode.IsRegular(), nil
}
