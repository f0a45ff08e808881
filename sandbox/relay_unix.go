//go:build linux || darwin

package sandbox

import (
	"io"
	"os"
	"syscall"
	"time"
)

// relay returns a descriptor whose bytes go to fd for as long as the bridge reads them. Without
// it, a command with a grace period would die of its first write after the bridge has.
func relay(fd int, done chan<- struct{}) int {
	var ends [2]int
	if syscall.Pipe(ends[:]) != nil {
		close(done)
		return fd
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	go func() {
		from, to := os.NewFile(uintptr(ends[0]), "command"), os.NewFile(uintptr(fd), "bridge")
		_, _ = io.Copy(to, from)
		to.Close()
		close(done)
		_, _ = io.Copy(io.Discard, from)
	}()
	return ends[1]
}

// awaitRelays lets the last output of a command through, unless a child of it holds the pipes.
func awaitRelays(relays []chan struct{}) {
	timeout := time.After(termGrace)
	for _, done := range relays {
		select {
		case <-done:
		case <-timeout:
			return
		}
	}
}
