package session

import (
	"context"
	"fmt"
	"time"

	"github.com/gofrs/flock"
)

// seat counts a claimed session toward max_agents, retiring the longest idle one to make room.
func (p *Pool) seat(s *session) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.seated {
		return nil
	}
	var seated int
	var oldest *session
	for _, other := range p.sessions {
		if !other.seated {
			continue
		}
		seated++
		if !other.claimed && (oldest == nil || other.idleSince.Before(oldest.idleSince)) {
			oldest = other
		}
	}
	if limit := p.opts.Config.MaxAgents; seated >= limit {
		if oldest == nil {
			return fmt.Errorf("%w: max_agents is %d and none is idle; wait for a turn to end, cancel one, or raise max_agents", ErrFull, limit)
		}
		p.retire(oldest)
	}
	s.seated = true
	return nil
}

// markIdle starts the time after which the session's process is reaped. The caller holds p.mu.
func (p *Pool) markIdle(s *session) {
	timeout := p.opts.Config.IdleTimeout
	s.idleSince = time.Now()
	if s.idleTimer != nil {
		s.idleTimer.Reset(timeout)
		return
	}
	s.idleTimer = time.AfterFunc(timeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.ctx.Err() == nil && time.Since(s.idleSince) >= timeout {
			p.retire(s)
		}
	})
}

// retire ends a session's process and view in the background, and then forgets the session.
// It leaves a claimed session alone. The caller holds p.mu.
func (p *Pool) retire(s *session) {
	if s.claimed || p.sessions[s.id] != s {
		return
	}
	s.seated = false
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	if s.view != nil {
		p.dismiss(s)
	} else if s.retiring == nil {
		p.unlock(s.processLock)
		delete(p.sessions, s.id)
	}
}

// closeView ends a claimed session's process and view in the background.
func (p *Pool) closeView(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.view != nil {
		p.dismiss(s)
	}
}

// dismiss takes the session's view and process, and ends them in the background. The caller holds p.mu.
func (p *Pool) dismiss(s *session) {
	proc, v, earlier := s.process, s.view, s.retiring
	done := make(chan struct{})
	s.process, s.view, s.retiring = nil, nil, done
	p.tasks.Go(func() {
		defer close(done)
		if earlier != nil {
			<-earlier
		}
		if proc != nil {
			proc.stop()
		}
		if err := v.Close(); err != nil {
			p.opts.Log.Warn("cannot free a mirror", "session", s.id, "error", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.retiring == done {
			s.retiring = nil
		}
		if !s.claimed && s.process == nil {
			p.retire(s)
		}
	})
}

const closeItThere = "its agent is running in another bridge; close it there"

// End stops the session's turn and ends its process. A later turn restores the conversation.
func (p *Pool) End(ctx context.Context, id string) error {
	if err := p.store.find(id); err != nil {
		return err
	}
	if t := p.liveTurn(id); t != nil {
		t.Cancel()
		if err := await(ctx, t.Done()); err != nil {
			return err
		}
	}
	var retiring chan struct{}
	p.mu.Lock()
	s := p.sessions[id]
	if s != nil {
		p.retire(s)
		retiring = s.retiring
	}
	p.mu.Unlock()
	switch {
	case s == nil:
		running := flock.New(p.store.path(id, processLock))
		defer p.unlock(running)
		return lock(running, id, closeItThere)
	case retiring == nil:
		return nil
	}
	return await(ctx, retiring)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
