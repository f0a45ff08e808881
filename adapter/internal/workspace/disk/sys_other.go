//go:build !linux && !darwin

package disk

import (
	"io/fs"
	"os"
)

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	return info.ModTime().UnixNano(), 0
}

// Clone reports false: files do not share blocks here.
func Clone(*os.File, *os.Root, string) bool { return false }
