package console

import (
	"os"

	"golang.org/x/sys/windows"
)

func flushInput(f *os.File) error { return windows.FlushConsoleInputBuffer(windows.Handle(f.Fd())) }

// enableSequences asks the console to interpret escape sequences.
func enableSequences(f *os.File) bool {
	var mode uint32
	handle := windows.Handle(f.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
