package conversation

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session/turn"
)

// pace is the least time between two reports on one turn.
const pace = 100 * time.Millisecond

// watch keeps the editor up with a turn once the one ahead of it has ended, reports its end, and goes on to the interval after it.
func (l *List) watch(t *Turn, req *Request, ahead *Turn) {
	defer l.watchInterval(t)
	defer close(t.finished)
	defer context.AfterFunc(l.client.Context(), t.Cancel)()
	if ahead != nil {
		<-ahead.finished
	}
	progressEnded := make(chan struct{})
	l.client.Go(func() {
		defer close(progressEnded)
		l.client.ShowProgress(t.ProgressToken(), markup.Label(t.Agent)+": "+t.Title, t.activities)
	})
	stream := statusStream{list: l, turn: t, source: t.live}
	var asked string
	for result := range t.live.Follow(pace, 0) {
		if result.Status.Ended() {
			break
		}
		l.update(func() { t.Result = result })
		if q := result.Question; q != nil && q.ID != asked {
			asked = q.ID
			l.announce(t, q)
		}
		if !l.client.Behind() {
			stream.update()
		}
	}
	<-t.live.Done()

	// Helix clears its status line when a progress ends, and the summary would go with it.
	select {
	case <-progressEnded:
	case <-l.client.Context().Done():
	case <-time.After(time.Second):
	}
	l.finish(t, req, t.live.Result())
	for more := true; more; {
		more = l.client.AwaitReader() && stream.update()
	}
}

// ProgressToken names the turn in the editor's progress display.
func (t *Turn) ProgressToken() string { return "acp-" + strconv.Itoa(t.Number) }

// activities yields what the turn is doing, until it ends.
func (t *Turn) activities(yield func(string) bool) {
	for result := range t.live.Follow(pace, 0) {
		activity := cmp.Or(result.Activity, "Working")
		if result.Question != nil {
			activity = "asks: " + result.Question.Title
		}
		if result.Status.Ended() || !yield(activity) {
			return
		}
	}
}

// finish records how a turn ended, and tells the user.
func (l *List) finish(t *Turn, req *Request, result turn.Result) {
	findings := l.updateFindings(req, l.Locate(t), result)
	var level client.Level
	var summary string
	var buttons []client.Button
	l.update(func() {
		t.Result = result
		c := l.state.Conversation(t.Session)
		wasHeld := c != nil && !c.Held.IsEmpty()
		if c != nil {
			t.Result.Changes = t.view.Renamed(result.Changes)
			// A turn that only reads, or that fails before its changes are known, leaves what was held as it was.
			if t.Action.Result == config.ResultEdit && result.Turn != 0 && (result.Status != turn.Failed || !result.Report().IsEmpty()) {
				c.recordTurn(t)
			}
			if c.enter(Idle); len(c.Queued) > 0 {
				c.Last, c.Queued = c.Queued[0], c.Queued[1:]
				c.enter(Running)
			}
		}
		l.remember(t, c)
		level, summary = t.summarize(findings)
		if wasHeld && t.HasWords() && result.Status == turn.Done && result.Report().Has(change.Held, change.Conflict) {
			summary += ", and Show answer" // A question about held changes ends like the turn that made them.
		}
		t.summary, buttons = summary, slices.Concat(t.buttons(), c.buttons())
	})
	l.afterTurn(t)
	l.logNotes(t, result.Notes)
	l.client.Tell(level, summary, buttons...)
}

func (l *List) logNotes(t *Turn, notes []string) {
	for _, note := range notes {
		l.client.Record(client.Info, markup.Label(t.Agent)+": "+note)
	}
}
