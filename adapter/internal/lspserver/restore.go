package lspserver

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
)

// The server of a window that was reloaded may still be stopping its turn. It is looked for again, so often and so long.
const (
	handOverPoll     = 500 * time.Millisecond
	handOverPatience = 15 * time.Second
)

// visit looks, once for each place, for changes that were held there before this server knew it.
func (s *server) visit(at place) {
	if s.opts.Pool == nil || s.visited[at] {
		return
	}
	s.visited[at] = true
	began := time.Now()
	s.restoring++
	s.workers.start(func() {
		_, running := s.restore(at, func(stored session.Summary) bool { return stored.Updated.Before(began) })
		s.locked(func() {
			s.restoring--
			s.changed.raise()
		})
		for len(running) > 0 && time.Since(began) < handOverPatience {
			select {
			case <-s.ctx.Done():
				return
			case <-time.After(handOverPoll):
				_, running = s.restore(at, func(stored session.Summary) bool { return slices.Contains(running, stored.ID) })
			}
		}
	})
}

// restore takes on and announces the stored sessions of a place that hold changes.
// It returns how many it took on, and those whose turn is still running.
func (s *server) restore(at place, wanted func(session.Summary) bool) (restored int, running []string) {
	sessions, _ := s.opts.Pool.List()
	var last *run
	for _, stored := range slices.Backward(sessions) {
		switch {
		case !at.covers(stored.Dir) || !wanted(stored):
		case !stored.Status.Ended():
			running = append(running, stored.ID)
		case stored.Held > 0:
			if r := s.restoreSession(at, stored); r != nil {
				last = r
				restored++
			}
		}
	}
	if last != nil {
		s.tell(protocol.MessageTypeWarning, label(last.agent)+": changes held from earlier; see code actions")
	}
	return restored, running
}

func (s *server) restoreSession(at place, stored session.Summary) *run {
	isKnown := func() bool {
		return slices.ContainsFunc(s.conversations, func(c *conversation) bool { return c.id == stored.ID })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if isKnown() || at.dir != "" && s.placeOf(&buffer{path: filepath.Join(stored.Dir, "file")}) != at {
		return nil
	}
	var turn *turn.Turn
	var report change.Report
	var err error
	s.unlocked(func() {
		if _, report, err = s.opts.Pool.Diff(stored.ID); err == nil {
			turn, err = s.opts.Pool.Turn(stored.ID)
		}
	})
	if err != nil {
		s.log.Warn("cannot read a session's held changes", "session", stored.ID, "error", err)
		return nil
	}
	held := inState(report.Changes, change.Held, change.Conflict)
	if len(held) == 0 || isKnown() || !turn.Result().Status.Ended() {
		return nil
	}
	first := filepath.Join(stored.Dir, held[0].Path)
	if at.dir == "" && first != at.file {
		return nil
	}
	// It is retired, since the next action would build on changes that the user has not asked for again.
	c := &conversation{id: stored.ID, agent: stored.Agent, place: at, held: held, restored: true, retired: true}
	s.count++
	r := &run{
		number: s.count, agent: stored.Agent, title: oneLine(stored.Title, maxTitle), action: config.Action{Result: config.ResultEdit},
		conversation: c, place: at, turn: turn, result: turn.Result(), asked: spot{document: documentID(uri.File(first))},
	}
	c.last, c.editor = r, r
	s.touch(c)
	s.remember(r)
	s.publish()
	s.sendStatus(r.status())
	return r
}

// awaitRestored delays a request that comes while a place is being searched, so that it sees what is held there.
func (s *server) awaitRestored(ctx context.Context) {
	if s.restoring > 0 {
		detach(ctx)
		s.awaitFor(s.ctx, s.timing.answer, func() bool { return s.restoring == 0 })
	}
}

// restoreNow searches a scope again for a command that found nothing held, and reports whether there is something now.
func (s *server) restoreNow(ctx context.Context, sc scope) (found bool) {
	at := sc.place
	if at == (place{}) {
		at, _ = s.onlyProject()
	}
	if at == (place{}) || sc.conversation != nil {
		return false
	}
	detach(ctx)
	s.unlocked(func() {
		restored, _ := s.restore(at, func(session.Summary) bool { return true })
		found = restored > 0
	})
	return found
}

// opened notes a document that the editor has opened.
func (s *server) opened(p *struct{ TextDocument documentRef }) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch b := s.buffers[p.TextDocument.id()]; {
	case b == nil || b.untitled:
	case !s.isShown(b):
		s.visit(s.placeOf(b))
	case s.pages[b.path] != nil:
		s.pages[b.path].buffer, s.pages[b.path].opened = b, b.doc.Text()
	}
}
