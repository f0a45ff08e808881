//go:build unix

package adapter_test

import (
	"errors"
	"syscall"
)

func hasExited(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// asOnUnix has something to do only on Windows.
func (*world) asOnUnix(text string) string { return text }
