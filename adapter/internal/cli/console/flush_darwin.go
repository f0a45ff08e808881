package console

import (
	"os"

	"golang.org/x/sys/unix"
)

func flushInput(f *os.File) error {
	return unix.IoctlSetPointerInt(int(f.Fd()), unix.TIOCFLUSH, unix.TCIFLUSH)
}
