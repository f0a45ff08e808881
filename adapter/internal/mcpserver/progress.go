package mcpserver

import (
	"context"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/phrase"
)

const (
	progressInterval = 500 * time.Millisecond
	// heartbeat is the longest silence; some hosts time a call out without progress.
	heartbeat = 10 * time.Second
)

// reportProgress tells the host what the turns are doing. Once the returned
// function has been called nothing more is sent, so none follows the result.
func (c *call) reportProgress(w *watch) (stop func()) {
	if c.token == nil {
		return func() {}
	}
	var reporter conc.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	reporter.Go(func() {
		tick := time.NewTicker(progressInterval)
		defer tick.Stop()
		var (
			last   string
			lastAt time.Time
		)
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-tick.C:
				if doing := w.activity(); doing != last || now.Sub(lastAt) >= heartbeat {
					last, lastAt = doing, now
					c.reported++
					c.conn.Notify("notifications/progress", map[string]any{"progressToken": c.token, "progress": c.reported, "message": doing})
				}
			}
		}
	})
	return func() { cancel(); reporter.Wait() }
}

func (w *watch) activity() string {
	parts := make([]string, len(w.turns))
	for i, t := range w.turns {
		r := t.Result()
		doing := r.Activity
		switch {
		case r.Question != nil:
			doing = "asks: " + r.Question.Title
		case doing == "" || r.Status.Ended():
			doing = string(r.Status)
		}
		parts[i] = r.Agent + ": " + phrase.Clip(doing, 120)
	}
	return strings.Join(parts, "; ")
}
