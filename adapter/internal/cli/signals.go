package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sourcegraph/conc"
)

// watchSignals returns a context that the first signal ends, and one that a Ctrl-C after it ends.
// A further Ctrl-C ends the process at once, and leaves the agents to their supervisors.
func watchSignals() (first, again context.Context, stop func()) {
	// Without this, a write to a closed stdout would end the process in the middle of its work.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	received := make(chan os.Signal, 2)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(received, syscall.SIGHUP)
	}
	first, endFirst := context.WithCancel(context.Background())
	again, endAgain := context.WithCancel(context.Background())
	var watcher conc.WaitGroup
	watcher.Go(func() {
		defer endAgain()
		defer endFirst()
		for sig := range received {
			if first.Err() != nil && sig == os.Interrupt {
				signal.Reset(os.Interrupt)
				endAgain()
			}
			endFirst()
		}
	})
	return first, again, func() {
		signal.Stop(received)
		close(received)
		watcher.Wait()
	}
}
