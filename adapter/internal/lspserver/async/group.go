package async

import (
	"log/slog"
	"sync"

	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"
)

// A Group owns goroutines. A panic ends only the one that it is in.
type Group struct {
	Log   *slog.Logger
	mu    sync.Mutex
	ended bool
	group conc.WaitGroup
}

// Go runs f in the background, unless Wait has been called.
func (g *Group) Go(f func()) (started bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ended {
		return false
	}
	g.group.Go(func() {
		if p := panics.Try(f); p != nil {
			g.Log.Error("panic", "error", p.AsError())
		}
	})
	return true
}

// Wait waits for the goroutines, and lets no more start.
func (g *Group) Wait() {
	g.mu.Lock()
	g.ended = true
	g.mu.Unlock()
	g.group.Wait()
}
