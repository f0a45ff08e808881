package disk

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	st := info.Sys().(*syscall.Stat_t)
	return st.Ctimespec.Nano(), st.Ino
}

// Clone makes name in dir a copy of src that shares its blocks, if it can.
func Clone(src *os.File, dir *os.Root, name string) bool {
	d, err := dir.Open(".")
	if err != nil {
		return false
	}
	defer d.Close()
	return unix.Fclonefileat(int(src.Fd()), int(d.Fd()), name, 0) == nil
}
