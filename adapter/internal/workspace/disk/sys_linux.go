package disk

import (
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	st := info.Sys().(*syscall.Stat_t)
	return st.Ctim.Nano(), st.Ino
}

// Clone reports false, since here io.Copy shares the blocks wherever it can.
func Clone(*os.File, *os.Root, string) bool { return false }

// OwnPath returns a path that leads to this very directory for as long as it is open, wherever it has been moved.
func (h handle) OwnPath() string { return "/proc/self/fd/" + strconv.Itoa(int(h)) }
