package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	// NonBlock is zero, since a directory here holds no pipes.
	NonBlock = 0
	// FilePerm is the mode of an ordinary new file. Here every file that can be written has it.
	FilePerm = 0o666
)

// IsBusy reports whether an error may pass once another program lets go of the file.
func IsBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// CopyOwner does nothing: a new file inherits its access from its directory.
func CopyOwner(*os.Root, string, string) {}

// identity has less to go by than [Lstat], so the stamps of the two differ here.
func identity(info fs.FileInfo) (changed int64, inode uint64) {
	return info.ModTime().UnixNano(), 0
}

// modeOf takes a junction for a link, which package os does not.
func modeOf(info fs.FileInfo) fs.FileMode {
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok && data.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 && !info.IsDir() {
		return directoryLink
	}
	return info.Mode()
}

// Clone reports false: files do not share blocks here.
func Clone(*os.File, *os.Root, string) bool { return false }

// isOddName reports whether ordinary programs would take a name for a device, as they do "nul",
// or for another name, as they do "a.". The shell that comes with Git makes such files.
func isOddName(name string) bool {
	return name != "." && (!filepath.IsLocal(name) || strings.TrimRight(name, ". ") != name)
}

func removeAll(root *os.Root, name string) error {
	if !isOddName(filepath.Base(name)) || !filepath.IsLocal(filepath.Dir(name)) {
		return root.RemoveAll(name)
	}
	exact := filepath.Join(root.Name(), name)
	if share, ok := strings.CutPrefix(exact, `\\`); ok {
		exact = `UNC\` + share
	}
	return os.RemoveAll(`\\?\` + exact)
}

func lstat(root *os.Root, name string) (Stamp, error) {
	dir, err := root.Open(filepath.Dir(name) + `\`)
	if err != nil {
		return Stamp{}, err
	}
	defer dir.Close()
	return handle{dir}.Lstat(filepath.Base(name))
}

// A handle is an open directory. Its methods take single names.
type handle struct{ dir *os.File }

func openHandle(root *os.Root) (handle, error) {
	dir, err := root.Open(".")
	return handle{dir}, err
}

// open opens an entry itself, and keeps no other program from doing anything to it.
func (h handle) open(name string, access, options uint32) (opened windows.Handle, err error) {
	object := windows.OBJECT_ATTRIBUTES{RootDirectory: windows.Handle(h.dir.Fd()), Attributes: windows.OBJ_CASE_INSENSITIVE}
	object.Length = uint32(unsafe.Sizeof(object))
	relative := name
	if name == "." {
		relative = ""
	}
	if object.ObjectName, err = windows.NewNTUnicodeString(relative); err == nil {
		err = windows.NtCreateFile(&opened, access|windows.SYNCHRONIZE, &object, &windows.IO_STATUS_BLOCK{}, nil, 0,
			windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, windows.FILE_OPEN,
			options|windows.FILE_OPEN_FOR_BACKUP_INTENT|windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	}
	switch status, isStatus := errors.AsType[windows.NTStatus](err); {
	case err == nil:
		return opened, nil
	case status == windows.STATUS_DELETE_PENDING, status == windows.STATUS_NOT_A_DIRECTORY:
		err = windows.ERROR_PATH_NOT_FOUND
	case isStatus:
		err = status.Errno()
	}
	return 0, &fs.PathError{Op: "open", Path: name, Err: err}
}

func (h handle) enter(name string) (handle, error) {
	dir, err := h.open(name, windows.FILE_GENERIC_READ, windows.FILE_DIRECTORY_FILE|windows.FILE_OPEN_REPARSE_POINT)
	if err != nil {
		return handle{}, err
	}
	return handle{os.NewFile(uintptr(dir), filepath.Join(h.dir.Name(), name))}, nil
}

// Close releases the directory.
func (h handle) Close() { _ = h.dir.Close() }

// Names returns the sorted names in the directory. It may be called once.
func (h handle) Names() ([]string, error) {
	names, err := h.dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Lstat returns the stamp of the entry called name. Unlike [os.Root.Lstat] it asks for no right
// to read, which fails while another program has the file to itself, and makes scanners read it.
func (h handle) Lstat(name string) (Stamp, error) {
	entry, err := h.open(name, windows.FILE_READ_ATTRIBUTES, windows.FILE_OPEN_REPARSE_POINT)
	if err != nil {
		return Stamp{}, err
	}
	defer windows.CloseHandle(entry)
	var info windows.ByHandleFileInformation
	var times struct { // FILE_BASIC_INFO
		_, _, _, changed windows.Filetime
		_                int64
	}
	var reparse struct{ _, tag uint32 } // FILE_ATTRIBUTE_TAG_INFO
	err = cmp.Or(windows.GetFileInformationByHandle(entry, &info),
		windows.GetFileInformationByHandleEx(entry, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))))
	if err == nil && info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		err = windows.GetFileInformationByHandleEx(entry, windows.FileAttributeTagInfo, (*byte)(unsafe.Pointer(&reparse)), uint32(unsafe.Sizeof(reparse)))
	}
	if err != nil {
		return Stamp{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	s := Stamp{
		Mode:     modeFor(name, info.FileAttributes, reparse.tag),
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: info.LastWriteTime.Nanoseconds(),
		Changed:  times.changed.Nanoseconds(),
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
	}
	if times.changed == (windows.Filetime{}) { // FAT keeps none
		s.Changed = s.Modified
	}
	return s, nil
}

// Inspect is Lstat. It does not look for hard links, which matter only to a watcher.
func (h handle) Inspect(name string) (stamp Stamp, hardLinked bool, err error) {
	stamp, err = h.Lstat(name)
	return stamp, false, err
}

func modeFor(name string, attributes, reparseTag uint32) fs.FileMode {
	const standsForAnother, socketTag = 0x20000000, 0x80000023
	isDir := attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0
	isLink := reparseTag == windows.IO_REPARSE_TAG_SYMLINK || reparseTag == windows.IO_REPARSE_TAG_MOUNT_POINT
	switch {
	case isOddName(name), !isLink && reparseTag&standsForAnother != 0, reparseTag == socketTag:
		return fs.ModeIrregular | FilePerm
	case isLink && isDir:
		return directoryLink
	case isLink:
		return fs.ModeSymlink | FilePerm
	case isDir: // on which "read-only" only tells Explorer to look for an icon
		return fs.ModeDir | 0o777
	case attributes&windows.FILE_ATTRIBUTE_READONLY != 0:
		return 0o444
	}
	return FilePerm
}
