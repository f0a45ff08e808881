package lspserver

import (
	"log/slog"
	"sync"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"
)

// workers owns the server's goroutines. A panic ends only the one that it is in.
type workers struct {
	log   *slog.Logger
	mu    sync.Mutex
	ended bool
	group conc.WaitGroup
}

// start runs f in the background, unless the server has ended.
func (w *workers) start(f func()) (started bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return false
	}
	w.group.Go(func() {
		if p := panics.Try(f); p != nil {
			w.log.Error("panic", "error", p.AsError())
		}
	})
	return true
}

func (w *workers) wait() {
	w.mu.Lock()
	w.ended = true
	w.mu.Unlock()
	w.group.Wait()
}
