package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/mcpserver/stdio"
	"acpbridge/adapter/internal/session/turn"
)

// A watch is the turns that a call waits for: one, or a comparison's.
type watch struct {
	turns   []*turn.Turn
	refused map[int]turn.Result // a comparison's agents that did not start, by their place in it; nil for one turn
	started bool                // by this call, so the host has no handle on them yet
	queued  bool                // the one turn began in its session's queue
	notes   []string            // for the result

	unanswered *turn.Turn // whose question the host's dialog left open
}

// follow waits until the turns end, one asks something that the user cannot be
// asked directly, or the call's time is up.
func (c *call) follow(ctx context.Context, w *watch) (*mcp.CallToolResult, error) {
	if w.started {
		for _, t := range w.turns {
			c.starters.add(ctx, t)
		}
		defer c.release(ctx, w)
	}
	waiting, stop := context.WithDeadline(ctx, c.deadline)
	defer stop()
	for waiting.Err() == nil && !w.ended() {
		active := c.active(w)
		for _, t := range active {
			switch r := t.Result(); {
			case r.Question != nil && t != w.unanswered && c.host.canAsk(r.Question):
				return c.askUser(ctx, w, t, r)
			case r.Question != nil && !slices.Contains(w.turns, t):
				return toolResult(render.Turn(withNotes(w.resultOf(t), queuedNote))), nil
			case r.Question != nil:
				return w.result(), nil
			}
		}
		stopProgress := c.reportProgress(w)
		turn.Await(waiting, active...)
		stopProgress()
	}
	return w.result(), nil
}

const queuedNote = "This is the running turn, behind which your prompt is queued. Do not send it again."

// active returns the watched turns, or in place of a queued one the turn that it waits for,
// whose questions would otherwise hold up both.
func (c *call) active(w *watch) []*turn.Turn {
	if w.queued {
		if ahead, err := c.Pool.Turn(w.turns[0].Session()); err == nil && w.turns[0].Result().Turn == 0 && !ahead.Result().Status.Ended() {
			return []*turn.Turn{ahead}
		}
	}
	return w.turns
}

func (w *watch) ended() bool {
	return !slices.ContainsFunc(w.turns, func(t *turn.Turn) bool { return !t.Result().Status.Ended() })
}

// release ends a call's hold on the turns that it started. If the host has
// cancelled the call they are cancelled too, since nobody has their handles.
func (c *call) release(ctx context.Context, w *watch) {
	if stdio.Cancelled(ctx) {
		for _, t := range w.turns {
			t.Cancel()
		}
		for _, t := range w.turns {
			select {
			case <-t.Done():
			case <-c.conn.Done():
			}
		}
	}
	for _, t := range w.turns {
		c.starters.remove(t)
	}
}

// askUser shows a turn's question in the host's dialog, then follows on. The
// dialog is withdrawn if the question goes away or the call's time is up.
func (c *call) askUser(ctx context.Context, w *watch, t *turn.Turn, r turn.Result) (*mcp.CallToolResult, error) {
	q := r.Question
	inTime, stopClock := context.WithDeadline(ctx, c.deadline)
	defer stopClock()
	waiting, withdraw := q.While(inTime)
	defer withdraw()
	stopProgress := c.reportProgress(w)
	defer stopProgress()
	return c.ask(ctx, waiting, questionDialog(r), func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		stopProgress()
		if answer, ok := readAnswer(q, reply); ok {
			answer.By = "the user, in the host's dialog"
			if err := t.Respond(q.ID, answer); err != nil {
				c.Log.Info("mcp: the dialog's answer was not used", "session", r.Session, "error", err)
			}
		}
		if q.Open.Err() == nil {
			w.unanswered = t
		}
		return c.follow(ctx, w)
	})
}

func (w *watch) resultOf(t *turn.Turn) turn.Result {
	r := withNotes(t.Result(), w.notes...)
	if t == w.unanswered && r.Question != nil {
		r = withNotes(r, "The host's dialog about this was declined, dismissed or not answered, by the user or by the host itself. Ask the user before you allow it.")
	}
	return r
}

func (w *watch) result() *mcp.CallToolResult {
	var results []turn.Result
	for _, t := range w.turns {
		results = append(results, w.resultOf(t))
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

// withNotes puts notes before those of r, whose own list belongs to the turn.
func withNotes(r turn.Result, notes ...string) turn.Result {
	r.Notes = slices.Concat(notes, r.Notes)
	return r
}
