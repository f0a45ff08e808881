package mcpserver

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
)

// A watch is the turns that a call waits for: one, or a comparison's.
type watch struct {
	turns   []*session.Turn
	refused map[int]session.Result // a comparison's agents that did not start, by their place in it; nil for one turn
	started bool                   // by this call, so the host has no handle on them yet

	unanswered *session.Turn // whose question the host's dialog left open
}

// follow waits until the turns end, one asks something that the user cannot be
// asked directly, or the call's time is up.
func (c *call) follow(ctx context.Context, w *watch) (*mcp.CallToolResult, error) {
	if w.started {
		for _, turn := range w.turns {
			c.starters.add(ctx, turn)
		}
		defer c.release(ctx, w)
	}
	waiting, stop := context.WithDeadline(ctx, c.deadline)
	defer stop()
	for waiting.Err() == nil {
		var events []<-chan struct{}
		for _, turn := range w.turns {
			asked := turn.Asked()
			switch r := turn.Result(); {
			case r.Question != nil && turn != w.unanswered && c.host.canAsk(r.Question):
				return c.askUser(ctx, w, turn, r, asked)
			case r.Question != nil:
				return w.result(), nil
			case !closed(turn.Done()):
				events = append(events, asked, turn.Done())
			}
		}
		if len(events) == 0 {
			break
		}
		quiet := c.reportProgress(w)
		awaitAny(append(events, waiting.Done()))
		quiet()
	}
	return w.result(), nil
}

// release ends a call's hold on the turns that it started. If the host has
// cancelled the call they are cancelled too, since nobody has their handles.
func (c *call) release(ctx context.Context, w *watch) {
	if stdio.Cancelled(ctx) {
		for _, turn := range w.turns {
			turn.Cancel()
		}
		for _, turn := range w.turns {
			awaitAny([]<-chan struct{}{turn.Done(), c.conn.Done()})
		}
	}
	for _, turn := range w.turns {
		c.starters.remove(turn)
	}
}

// askUser shows a turn's question in the host's dialog, then follows on. The
// dialog is withdrawn if the question goes away or the call's time is up.
func (c *call) askUser(ctx context.Context, w *watch, turn *session.Turn, r session.Result, moved <-chan struct{}) (*mcp.CallToolResult, error) {
	q := r.Question
	var watcher conc.WaitGroup
	waiting, withdraw := context.WithDeadline(ctx, c.deadline)
	quiet := c.reportProgress(w)
	finish := func() { withdraw(); watcher.Wait(); quiet() }
	defer finish()
	watcher.Go(func() {
		for waiting.Err() == nil {
			awaitAny([]<-chan struct{}{moved, turn.Done(), waiting.Done()})
			if moved = turn.Asked(); !isOpen(turn, q) {
				withdraw()
			}
		}
	})
	return c.ask(ctx, waiting, questionDialog(r), func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		finish()
		if answer, ok := readAnswer(q, reply); ok {
			if err := turn.Respond(q.ID, answer); err != nil {
				c.Log.Info("mcp: the dialog's answer was not used", "session", r.Session, "error", err)
			}
		}
		if isOpen(turn, q) {
			w.unanswered = turn
		}
		return c.follow(ctx, w)
	})
}

func isOpen(turn *session.Turn, q *session.Question) bool {
	now := turn.Result().Question
	return now != nil && now.ID == q.ID
}

func (w *watch) result() *mcp.CallToolResult {
	var results []session.Result
	for _, turn := range w.turns {
		r := turn.Result()
		if turn == w.unanswered && r.Question != nil {
			r = withNotes(r, "The host's dialog about this was declined, dismissed or not answered, by the user or by the host itself. Ask the user before you allow it.")
		}
		results = append(results, r)
	}
	if w.refused == nil {
		return toolResult(render.Turn(results[0]))
	}
	for i := range len(w.turns) + len(w.refused) {
		if r, ok := w.refused[i]; ok {
			results = slices.Insert(results, i, r)
		}
	}
	return toolResult(render.Comparison(results))
}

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
	for i, turn := range w.turns {
		r := turn.Result()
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

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// awaitAny returns when one of the channels is closed.
func awaitAny(channels []<-chan struct{}) {
	cases := make([]reflect.SelectCase, len(channels))
	for i, ch := range channels {
		cases[i] = reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)}
	}
	reflect.Select(cases)
}

// withNotes puts notes before those of r, whose own list belongs to the turn.
func withNotes(r session.Result, notes ...string) session.Result {
	r.Notes = slices.Concat(notes, r.Notes)
	return r
}
