package conversation

import (
	"context"
	"errors"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
)

const (
	// pollPause is how often the pool is asked about held changes, which another process may apply, discard or add to.
	pollPause = time.Second
	// searchPatience is how long a request waits to learn what is held from before this server.
	searchPatience = 10 * time.Second
)

func (l *List) poll() {
	for {
		select {
		case <-l.client.Context().Done():
			return
		case <-time.After(pollPause):
			l.Refresh()
		}
	}
}

// Refresh brings what is known to be held up to date with the pool.
func (l *List) Refresh() {
	ctx, cancel := context.WithTimeout(l.client.Context(), searchPatience)
	defer cancel()
	l.searched.Await(ctx, &l.mu, func() bool { return l.searching == 0 })
	for _, c := range l.Snapshot().Conversations {
		if c.AwaitsDecision() || c.Phase == Idle && time.Now().Before(c.recheck) {
			l.refresh(c)
		}
	}
}

// refresh compares a snapshot's conversation with its stored session. What cannot be read now is left for the next time.
func (l *List) refresh(was *Conversation) {
	stored, err := l.pool.Summary(was.ID)
	changed := stored.Held != was.Held.Count() || !was.stored.IsZero() && !stored.Updated.Equal(was.stored)
	var report change.Report
	switch {
	case errors.Is(err, session.ErrUnknownSession):
		changed, err = true, nil
	case err != nil || !stored.Status.Ended():
		return
	case changed && stored.Held > 0:
		_, report, err = l.pool.Diff(was.ID)
	case changed:
		var last *turn.Turn
		if last, err = l.pool.Turn(was.ID); err == nil {
			report = only(last.Result().Report(), change.Applied, change.Unconfirmed)
		}
	}
	var t *Turn
	var appeared bool
	l.update(func() {
		c := l.state.Conversation(was.ID)
		if err != nil || c == nil || c.revision != was.revision || !c.stored.Equal(was.stored) {
			return
		}
		if c.stored = stored.Updated; changed {
			c.record(report)
			t, appeared = c.Last, was.Held.IsEmpty() && !c.Held.IsEmpty()
		}
	})
	if appeared {
		l.client.Tell(client.Warning, markup.Label(was.Agent)+": later changes held; see code actions")
	}
	if t != nil {
		l.sendStatus(l.status(t))
	}
}
