package session

import (
	"context"
	"errors"
	"slices"
	"time"
)

// End stops the session's turns and ends its process. A later turn restores the conversation.
func (p *Pool) End(ctx context.Context, id string) error {
	if err := p.store.Find(id); err != nil {
		return err
	}
	for _, t := range slices.Backward(p.unended(id)) {
		t.Cancel()
		if err := await(ctx, t.Done()); err != nil {
			return err
		}
	}
	stopping, here := p.live.stop(id)
	switch {
	case !here:
		running := p.store.ProcessLock(id)
		defer p.live.unlock(running)
		return take(running, id, closeItThere)
	case stopping == nil:
		return nil
	}
	return await(ctx, stopping)
}

// stop ends the agent of a session that is not leased. It returns a channel that is closed when
// that is done, or nil, and whether the table has the session at all.
func (t *table) stop(id string) (stopping <-chan struct{}, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessions[id]
	if s == nil {
		return nil, false
	}
	t.stopLocked(s)
	return s.stopping, true
}

// stopIdleIn stops the agent that works in a mirror's directory, unless it is busy, and returns its session or nil.
func (t *table) stopIdleIn(dir string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.sessions {
		if s.state != idle || time.Since(s.turns.LastActive()) < handOverQuiet {
			continue
		}
		if own := s.worker.ownDir.Load(); own != nil && *own == dir {
			t.stopLocked(s)
			return s
		}
	}
	return nil
}

// agentExited frees the slot of an agent that ends between turns.
func (t *table) agentExited(s *session, stderr string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.state == idle && !s.worker.agent.Running() {
		t.log.Warn("an idle agent ended; the next prompt starts it again", "session", s.id, "stderr", stderr)
		t.stopLocked(s)
	}
}

// startIdleTimer starts the time after which the session's agent is stopped, unless another bridge
// wishes for that sooner. The caller holds t.mu.
func (t *table) startIdleTimer(s *session) {
	timeout := t.config.IdleTimeout
	s.idleSince = time.Now()
	if s.idleTimer != nil {
		s.idleTimer.Reset(min(timeout, handOverPoll))
		return
	}
	s.idleTimer = time.AfterFunc(min(timeout, handOverPoll), func() {
		wished := t.store.IsWished(s.id)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.ctx.Err() != nil || s.state != idle {
			return
		}
		quiet := time.Since(s.turns.LastActive()) // An agent that goes on by itself is not idle.
		if left := timeout - min(time.Since(s.idleSince), quiet); left > 0 && (!wished || quiet < handOverQuiet) {
			s.idleTimer.Reset(min(max(left, leasePause), handOverPoll))
			return
		}
		t.stopLocked(s)
	})
}

// stopLocked ends a session's worker in the background, and then forgets the session. It leaves
// a leased session alone.
func (t *table) stopLocked(s *session) {
	if s.isLeased() || s.state == closing || t.sessions[s.id] != s {
		return
	}
	s.state = stopped
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	if t.stopWorkerLocked(s); s.stopping == nil {
		t.unlock(s.processLock)
		delete(t.sessions, s.id)
		if s.spare != nil {
			_ = t.store.Remove(s.id) // What cannot be removed now expires.
		}
	}
}

// stopWorker ends a leased session's worker in the background.
func (t *table) stopWorker(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopWorkerLocked(s)
}

func (t *table) stopWorkerLocked(s *session) {
	w, earlier := s.worker, s.stopping
	if w == nil {
		return
	}
	done := make(chan struct{})
	s.worker, s.stopping = nil, done
	t.tasks.Go(func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		w.agent.Stop()
		s.turns.EndInterval()
		if err := t.closeWorkspace(s, w); err != nil {
			t.log.Warn("cannot free a mirror", "session", s.id, "error", err)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if s.stopping == done {
			s.stopping = nil
		}
		if s.state == stopped || s.state == closing {
			s.state = stopped
			t.stopLocked(s)
		}
	})
}

// closeWorkspace holds what the agent wrote after its last turn, and frees the mirror.
func (t *table) closeWorkspace(s *session, w *worker) (err error) {
	defer func() { err = errors.Join(err, w.workspace.Close()) }()
	if _, err := t.store.Load(s.id); err != nil {
		return nil // It was refused and is being removed, so it must not get its lock back.
	}
	// A holder of the lease in this pool waits for the worker to stop, and stores the record itself.
	storing := t.markClosing(s) && s.lease.Take() == nil
	if storing {
		defer t.unlock(s.lease)
	}
	late, err := w.workspace.HoldLateWork(context.WithoutCancel(t.ctx))
	if err != nil || !storing {
		return err
	}
	rec, err := t.store.Load(s.id)
	allowed := w.gate.Allowed()
	if err != nil || late.IsEmpty() && len(late.Notes) == 0 && len(allowed) <= len(rec.Allowed) {
		return err
	}
	if !late.IsEmpty() {
		rec.Held, rec.Last.Changes, rec.Last.Git = late.Count(), late.Changes, late.Git
	}
	rec.Allowed, rec.Last.Notes = allowed, append(rec.Last.Notes, late.Notes...)
	return t.store.Save(rec)
}

// markClosing keeps this pool's callers from a session, unless one has its lease.
func (t *table) markClosing(s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.state == stopped {
		s.state = closing
	}
	return s.state == closing
}

// awaitStopped returns once the session's previous worker is gone.
func (t *table) awaitStopped(s *session) {
	t.mu.Lock()
	stopping := s.stopping
	t.mu.Unlock()
	if stopping != nil {
		<-stopping
	}
}
