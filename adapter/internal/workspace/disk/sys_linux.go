package disk

import (
	"io/fs"
	"os"
	"syscall"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	st := info.Sys().(*syscall.Stat_t)
	return st.Ctim.Nano(), st.Ino
}

// Clone reports false, since here io.Copy shares the blocks wherever it can.
func Clone(*os.File, *os.Root, string) bool { return false }
