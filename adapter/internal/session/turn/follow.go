package turn

import (
	"context"
	"iter"
	"time"

	"github.com/sourcegraph/conc"
)

// Follow yields the turn as it stands, and again after its changes, until it has yielded the
// final result. Changes that come within pause of the last result are gathered into one. If
// heartbeat is not zero, it also yields after that long without a change.
func (t *Turn) Follow(pause, heartbeat time.Duration) iter.Seq[Result] {
	return t.FollowWhile(context.Background(), pause, heartbeat)
}

// FollowWhile is Follow, and also ends with ctx. Cancelling does not end an interval.
func (t *Turn) FollowWhile(ctx context.Context, pause, heartbeat time.Duration) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for {
			changed := t.next(&t.changed)
			if res := t.Result(); !yield(res) || res.Status.Ended() || t.interval != nil {
				return
			}
			var beat <-chan time.Time
			if heartbeat > 0 {
				beat = time.After(heartbeat)
			}
			select {
			case <-time.After(pause):
			case <-t.done:
			}
			select {
			case <-changed:
			case <-beat:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Await returns once one of the turns has a question, all of them have ended, or ctx ends.
func Await(ctx context.Context, turns ...*Turn) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var waiters conc.WaitGroup
	defer waiters.Wait()
	for _, t := range turns {
		waiters.Go(func() {
			for {
				asked := t.next(&t.asked)
				if t.Result().Question != nil {
					stop()
				}
				select {
				case <-asked:
				case <-t.done:
					return
				case <-ctx.Done():
					return
				}
			}
		})
	}
}

// next returns a channel that is closed when s next fires. Take it before Result, so that no
// change falls between the two.
func (t *Turn) next(s *signal) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

// A signal wakes whoever waits for the next event. It costs nothing while nobody does.
type signal struct{ waiting chan struct{} }

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
