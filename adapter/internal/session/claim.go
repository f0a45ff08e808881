package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace"
)

const (
	claimLock   = "claim.lock"   // held for a turn, or for an action on the session's changes
	processLock = "process.lock" // held while a bridge has the session's agent running

	// lockPatience outlasts another bridge's look at a lock, but not its turn.
	lockPatience = 500 * time.Millisecond
)

// A session is the part of a conversation that lives in this process.
type session struct {
	id                     string
	claimLock, processLock *flock.Flock

	// Guarded by Pool.mu.
	claimed   bool
	turn      *Turn // running, or ended without being stored
	seated    bool  // counts toward max_agents
	idleSince time.Time
	idleTimer *time.Timer
	retiring  chan struct{} // closed when the previous process and view are gone

	// Owned by the claim's holder; while there is none, guarded by Pool.mu.
	view    *view
	process *process
}

// A view is a session's workspace, and how its agent is placed in it.
type view struct {
	*workspace.Workspace
	options           workspace.Options
	direct, contained bool
	placement         workspace.Placement
}

func (v *view) name() string {
	switch {
	case v.direct:
		return "direct"
	case v.contained:
		return "contained"
	}
	return "mirror"
}

// claim gives the caller sole use of a stored session, until release.
func (p *Pool) claim(id string) (*session, error) {
	if err := p.store.find(id); err != nil {
		return nil, err
	}
	if err := p.enter(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	s := p.sessions[id]
	if s == nil {
		s = &session{
			id:          id,
			claimLock:   flock.New(p.store.path(id, claimLock)),
			processLock: flock.New(p.store.path(id, processLock)),
		}
		p.sessions[id] = s
	}
	taken := s.claimed
	s.claimed = true
	p.mu.Unlock()

	if taken {
		p.callers.Done()
		return nil, fmt.Errorf("session %s is %w: wait for its turn to end, cancel it, or start a new session", id, ErrBusy)
	}
	if err := lock(s.claimLock, id, "another bridge is running a turn in it; follow it there, or try again once it has ended"); err != nil {
		p.release(s, nil)
		return nil, err
	}
	return s, nil
}

// lock takes a lock between processes, or returns ErrBusy with the given reason.
func lock(l *flock.Flock, id, reason string) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	_, err := l.TryLockContext(ctx, lockPatience/50)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("session %s is %w: %s", id, ErrElsewhere, reason)
	case err != nil:
		return fmt.Errorf("cannot lock session %s: %w", id, err)
	}
	return nil
}

// release ends a claim. If last is not nil, it runs in the same step, under p.mu.
func (p *Pool) release(s *session, last func()) {
	defer p.callers.Done()
	p.unlock(s.claimLock)

	p.mu.Lock()
	defer p.mu.Unlock()
	s.claimed = false
	if last != nil {
		last()
	}
	if s.process == nil || s.process.ended() {
		p.retire(s)
	} else {
		p.markIdle(s)
	}
}

func (p *Pool) unlock(l *flock.Flock) {
	if err := l.Unlock(); err != nil {
		p.opts.Log.Warn("cannot release a lock", "error", err)
	}
}

// awaitRetirement returns once the session's previous process and view are gone.
func (p *Pool) awaitRetirement(s *session) {
	p.mu.Lock()
	retiring := s.retiring
	p.mu.Unlock()
	if retiring != nil {
		<-retiring
	}
}
