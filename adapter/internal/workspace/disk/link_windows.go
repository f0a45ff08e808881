package disk

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/robustio"
	"golang.org/x/sys/windows"
)

// directoryLink is the mode of a junction, or of a symbolic link of the kind for directories.
const directoryLink = fs.ModeSymlink | 0o777

// MakeLink makes name a link to target. A link is either for files or for directories, so
// while the target is missing it takes the kind from like, the mode of the entry that it stands for.
//
// A symbolic link needs Developer Mode or an administrator. A junction needs
// neither, but leads only to a directory, by an absolute path with a drive.
func MakeLink(root *os.Root, name, target string, like fs.FileMode) (err error) {
	link, target := filepath.Join(root.Name(), name), filepath.FromSlash(target)
	toDir, reached := like&0o100 != 0, target
	if !filepath.IsAbs(target) {
		reached = filepath.Join(filepath.Dir(link), target)
	}
	if info, err := os.Stat(reached); err == nil {
		toDir = info.IsDir()
	}
	if toDir && filepath.IsAbs(target) && target[1] == ':' {
		err = makeJunction(link, target)
	} else {
		err = makeSymlink(link, target, toDir)
	}
	if errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		err = errors.New("making a symbolic link needs Developer Mode, in the settings of Windows")
	}
	if err != nil {
		return &os.LinkError{Op: "link", Old: target, New: name, Err: err}
	}
	return nil
}

func makeSymlink(link, target string, toDir bool) error {
	flags := uint32(2) // SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE
	if toDir {
		flags |= windows.SYMBOLIC_LINK_FLAG_DIRECTORY
	}
	return windows.CreateSymbolicLink(windows.StringToUTF16Ptr(link), windows.StringToUTF16Ptr(target), flags)
}

func makeJunction(link, target string) error {
	if err := os.Mkdir(link, 0o777); err != nil {
		return err
	}
	dir, err := windows.CreateFile(windows.StringToUTF16Ptr(link), windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err == nil {
		data := junctionData(target)
		err = windows.DeviceIoControl(dir, windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, new(uint32), nil)
		_ = windows.CloseHandle(dir)
	}
	if err != nil {
		_ = os.Remove(link) // the first error is the one to report
	}
	return err
}

// junctionData returns a REPARSE_DATA_BUFFER: the tag, the length of the rest, where in bytes
// the path for the system and the one for people start and how long they are, and those two with a NUL each.
func junctionData(target string) []byte {
	system, shown := utf16.Encode([]rune(`\??\`+target)), utf16.Encode([]rune(target))
	a, b := uint16(2*len(system)), uint16(2*len(shown))
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	for _, part := range [][]uint16{{8 + a + 2 + b + 2, 0}, {0, a, a + 2, b}, system, {0}, shown, {0}} {
		data, _ = binary.Append(data, binary.LittleEndian, part) // its size is fixed
	}
	return data
}

// Replace renames an entry, over a file or a link if there is one. It waits a little for a reader or a scanner to
// let go. A link for directories can neither replace an entry nor be replaced, so then the old entry is removed first.
func Replace(from, to string) error {
	for _, name := range []string{from, to} {
		if info, err := os.Lstat(name); err == nil && modeOf(info) == directoryLink {
			_ = os.Remove(to) // or else the rename fails
		}
	}
	return robustio.Rename(from, to)
}
