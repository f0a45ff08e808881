package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/sourcegraph/conc/pool"
)

// MaxCalls bounds the requests in progress, and so the memory that a host can tie up by not reading.
const MaxCalls = 1000

var errCancelled = errors.New("the host cancelled the call")

// Cancelled reports whether the host has cancelled the call that ctx belongs to.
func Cancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errCancelled) }

// calls runs the host's requests in the background.
type calls struct {
	tasks pool.Pool // reuses goroutines, whose stacks have already grown

	mu      sync.Mutex
	closed  bool
	active  int                                // running, or waiting to send their response
	running map[string]context.CancelCauseFunc // by id
}

// start gives what handle returns to respond, or nil if the host cancels the call. The call is on
// record before the next message is read, since that may be its cancellation.
func (cs *calls) start(ctx context.Context, id json.RawMessage, handle func(context.Context) any, respond func(any)) error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch {
	case cs.closed:
		return errors.New("the server is shutting down")
	case cs.running[string(id)] != nil:
		return errors.New("a request with this id is still in progress; use a new id")
	case cs.active >= MaxCalls:
		return fmt.Errorf("%d requests are in progress; wait for one or cancel it", MaxCalls)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	cs.running[string(id)] = cancel
	cs.active++
	cs.tasks.Go(func() {
		defer cancel(nil)
		response := handle(ctx)
		cs.mu.Lock()
		delete(cs.running, string(id)) // the host may reuse the id once it has the response
		cs.mu.Unlock()
		if Cancelled(ctx) {
			response = nil
		}
		respond(response)
		cs.mu.Lock()
		cs.active--
		cs.mu.Unlock()
	})
	return nil
}

func (cs *calls) cancel(id json.RawMessage) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cancel := cs.running[string(id)]; cancel != nil {
		cancel(errCancelled)
	}
}

// close refuses further calls.
func (cs *calls) close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.closed = true
}
