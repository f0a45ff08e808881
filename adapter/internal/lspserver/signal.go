package lspserver

import (
	"context"
	"sync"
	"time"
)

// A signal is a condition variable whose waits end with a context. Its owner's mutex guards it.
type signal struct{ raised chan struct{} }

func (s *signal) raise() {
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}

// await releases mu until cond holds or ctx ends, and reports whether cond holds.
func (s *signal) await(ctx context.Context, mu *sync.Mutex, cond func() bool) bool {
	for !cond() {
		if ctx.Err() != nil {
			return false
		}
		if s.raised == nil {
			s.raised = make(chan struct{})
		}
		raised := s.raised
		mu.Unlock()
		select {
		case <-raised:
		case <-ctx.Done():
		}
		mu.Lock()
	}
	return true
}

// awaitFor releases s.mu until cond holds, for some time at most.
func (s *server) awaitFor(ctx context.Context, limit time.Duration, cond func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.changed.await(ctx, &s.mu, cond)
}

// unlocked runs slow work without s.mu, which the caller holds.
func (s *server) unlocked(work func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	work()
}

// locked runs work with s.mu.
func (s *server) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}
