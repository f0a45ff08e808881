package conversation

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session"
)

const (
	// pollPause is how often the pool is asked about changes that are held or shown, which another process may act on.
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
			l.refreshThose(func(c *Conversation) bool {
				return !c.Held.IsEmpty() || c.stored.IsZero() || time.Now().Before(c.recheck) || l.observer.Shows(c.ID)
			})
		}
	}
}

// Refresh brings what is known of the changes up to date with the pool.
func (l *List) Refresh() { l.refreshThose(func(*Conversation) bool { return true }) }

func (l *List) refreshThose(wanted func(*Conversation) bool) {
	ctx, cancel := context.WithTimeout(l.client.Context(), searchPatience)
	defer cancel()
	l.searched.Await(ctx, &l.mu, func() bool { return l.searching == 0 })
	for _, c := range l.Snapshot().Conversations {
		if c.Phase == Idle && wanted(c) {
			l.refresh(c)
		}
	}
}

// refresh takes in what another process has done to a snapshot's conversation.
func (l *List) refresh(was *Conversation) {
	now := l.reload(was.ID, Idle, nil)
	if now == nil {
		return
	}
	if was.Held.IsEmpty() && !now.Held.IsEmpty() {
		l.client.Tell(client.Warning, markup.Label(was.Agent)+": later changes held; see code actions", heldButtons(was.ID)...)
	}
	if !was.stored.IsZero() && !reflect.DeepEqual(was.Applied.files(), now.Applied.files()) {
		l.announceFiles(now, slices.Concat(was.Applied.files(), now.Applied.files()))
	}
	if was.Held.Count() != now.Held.Count() || !reflect.DeepEqual(was.Applied.files(), now.Applied.files()) {
		l.sendStatus(l.status(now.Last))
	}
}

// reload reads the changes of a conversation that is in a phase, and tells the observer. With no cause it does so only if
// the session was stored since the last time. It returns the conversation then, or nil; what cannot be read now is left for later.
func (l *List) reload(id string, in Phase, cause *Cause) *Conversation {
	l.reloading.Lock()
	defer l.reloading.Unlock()
	was := l.Snapshot().Conversation(id)
	if was == nil || was.Phase != in {
		return nil
	}
	var changes Changes
	stored, err := l.pool.Summary(id)
	switch {
	case errors.Is(err, session.ErrUnknownSession) && (!was.Held.IsEmpty() || was.Applied != nil):
		stored.Updated = time.Now()
	case err != nil || !stored.Status.Ended() || cause == nil && stored.Updated.Equal(was.stored) && stored.Held == was.Held.Count():
		return nil
	default:
		if changes, err = ReadChanges(l.pool, id); err != nil {
			return nil
		}
	}
	u := Update{Changes: changes}
	if cause != nil {
		u.Cause = *cause
	} else if !was.stored.IsZero() && changes.Applied.Turn > was.Applied.sessionTurn() {
		u.Cause = Made
	}
	l.update(func() {
		if c := l.state.Conversation(id); c != nil && c.revision == was.revision {
			c.stored = stored.Updated
			c.recordStored(u)
			u.Conversation = new(*c)
		}
	})
	if u.Conversation != nil {
		l.observer.Changed(u)
	}
	return u.Conversation
}

// afterTurn takes in the changes of a turn that has ended.
func (l *List) afterTurn(t *Turn) {
	c := l.Snapshot().Conversation(t.Session)
	if c == nil {
		return
	}
	cause, made := Other, only(c.Editor.Result.Report(), change.Applied, change.Unconfirmed)
	if c.Editor.Number == t.Number && !made.IsEmpty() {
		cause = Made
		l.announceFiles(c, made.Changes)
	}
	l.reload(c.ID, Idle, &cause)
}
