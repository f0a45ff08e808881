package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// hold opens a file of any type without reading it, or returns nil.
func hold(path string) *os.File {
	file, _ := os.OpenFile(path, unix.O_PATH, 0)
	return file
}
