package conversation

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
)

// The server of a window that was reloaded may still be stopping its turn. It is looked for again, so often and so long.
const (
	handOverPoll     = 500 * time.Millisecond
	handOverPatience = 15 * time.Second
)

// Visit looks in the background, once for each place, for changes that were held there before this server knew it.
func (l *List) Visit(at project.Place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pool == nil || l.visited[at] {
		return
	}
	l.visited[at] = true
	l.searching++
	began := time.Now()
	l.client.Go(func() {
		_, running := l.restore(at, func(stored session.Summary) bool { return stored.Updated.Before(began) })
		l.update(func() {
			l.searching--
			l.searched.Raise()
		})
		for len(running) > 0 && time.Since(began) < handOverPatience {
			select {
			case <-l.client.Context().Done():
				return
			case <-time.After(handOverPoll):
				_, running = l.restore(at, func(stored session.Summary) bool { return slices.Contains(running, stored.ID) })
			}
		}
	})
}

// IsSearched reports whether what is held in the visited places is known.
func (l *List) IsSearched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.searching == 0
}

// Restore looks again for held changes in a place, and reports whether it has announced any.
func (l *List) Restore(at project.Place) bool {
	found, _ := l.restore(at, func(session.Summary) bool { return true })
	return found
}

// restore takes on and announces the stored sessions of a place that hold changes. It returns those that are still running.
func (l *List) restore(at project.Place, wanted func(session.Summary) bool) (found bool, running []string) {
	sessions, _ := l.pool.List()
	var latest session.Summary
	for _, stored := range slices.Backward(sessions) {
		switch {
		case stored.Held == 0 && stored.Status.Ended() || !wanted(stored) || l.Snapshot().Conversation(stored.ID) != nil:
		case stored.Dir != filepath.Dir(at.File) && l.projects.PlaceIn(stored.Dir) != at:
		case !stored.Status.Ended():
			running = append(running, stored.ID)
		case l.restoreSession(at, stored):
			found, latest = true, stored
		}
	}
	if found {
		l.client.Tell(client.Warning, markup.Label(latest.Agent)+": changes held from earlier; see code actions", heldButtons(latest.ID)...)
	}
	return found, running
}

func (l *List) restoreSession(at project.Place, stored session.Summary) (added bool) {
	diff, diffErr := l.pool.Changes(stored.ID, change.Selection{})
	live, err := l.pool.Turn(stored.ID)
	if err := errors.Join(diffErr, err); err != nil {
		l.client.Log.Warn("cannot read a session's held changes", "session", stored.ID, "error", err)
		return false
	}
	held := only(diff.Report, change.Held, change.Conflict)
	t := &Turn{
		Session: stored.ID, Agent: stored.Agent, Title: markup.OneLine(stored.Title, MaxTitle),
		Action: config.Action{Result: config.ResultEdit}, Place: at, Result: live.Result(), live: live, view: l.buffers.View(stored.Dir),
	}
	if t.Result.Question = nil; held.IsEmpty() || !t.Ended() {
		return false
	}
	first := stored.Dir
	if len(held.Changes) > 0 {
		first = filepath.Join(stored.Dir, held.Changes[0].Path)
	}
	l.update(func() {
		if added = l.state.Conversation(stored.ID) == nil && (at.File == "" || at.File == first); added {
			t.mark = l.buffers.Mark(buffers.Location{Document: buffers.ID(uri.File(first))}, nil)
			l.remember(t, &Conversation{
				ID: t.Session, Agent: t.Agent, Place: at, Standing: Restored, Last: t, Editor: t, Held: held,
			})
		}
	})
	if added {
		l.sendStatus(l.status(t))
	}
	return added
}
