package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// NonBlock is zero, since a directory here holds no pipes.
const NonBlock = 0

// IsBusy reports whether an error may pass once another program lets go of the file.
func IsBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// CopyOwner does nothing: a new file inherits its access from its directory.
func CopyOwner(*os.Root, string, string) {}

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	return info.ModTime().UnixNano(), 0
}

// Clone reports false: files do not share blocks here.
func Clone(*os.File, *os.Root, string) bool { return false }

// A handle is an open directory. Its methods take single names.
type handle struct{ root *os.Root }

func openHandle(root *os.Root) (handle, error) { return handle{root}.enter(".") }

func (h handle) enter(name string) (handle, error) {
	root, err := h.root.OpenRoot(name)
	return handle{root}, err
}

// Close releases the directory.
func (h handle) Close() { _ = h.root.Close() }

// Names returns the sorted names in the directory.
func (h handle) Names() ([]string, error) { return Names(h.root, ".") }

// Lstat returns the stamp of the entry called name.
func (h handle) Lstat(name string) (Stamp, error) { return Lstat(h.root, name) }
