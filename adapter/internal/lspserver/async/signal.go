// Package async has the two ways in which the LSP face waits: for a condition, and for its goroutines.
package async

import (
	"context"
	"sync"
)

// A Signal is a condition variable whose waits end with a context. Its owner's mutex guards it.
type Signal struct{ raised chan struct{} }

// Raise wakes the waiters. The caller holds the mutex.
func (s *Signal) Raise() {
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}

// Await waits until cond holds or ctx ends, and reports whether cond held. It takes mu for each test of cond.
func (s *Signal) Await(ctx context.Context, mu *sync.Mutex, cond func() bool) bool {
	for {
		raised := s.unless(mu, cond)
		if raised == nil || ctx.Err() != nil {
			return raised == nil
		}
		select {
		case <-raised:
		case <-ctx.Done():
		}
	}
}

func (s *Signal) unless(mu *sync.Mutex, cond func() bool) <-chan struct{} {
	mu.Lock()
	defer mu.Unlock()
	if cond() {
		return nil
	}
	return s.Next()
}

// Next returns a channel that is closed when the signal is next raised. The caller holds the mutex.
func (s *Signal) Next() <-chan struct{} {
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}
