package lspserver

import (
	"context"
	"errors"
	"io"
	"sync"
)

const (
	// With this many bytes unread the editor is behind, and gets only what cannot wait.
	behindBytes = 256 << 10
	// With this many it is given up. Only its own requests can pile up so much.
	maxBacklog = 32 << 20
)

var errNotReading = errors.New("the editor has stopped reading")

// An outbox is a writer that never blocks, so that nobody waits on an editor that has stopped reading.
type outbox struct {
	limit  int         // of the backlog
	failed func(error) // called when nothing more can be written

	mu      sync.Mutex
	queue   []byte
	backlog int // queued, or being written
	closed  bool
	err     error
	changed signal
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.changed.raise()
	if o.err == nil && o.backlog > o.limit {
		o.fail(errNotReading)
	}
	if o.err != nil {
		return 0, o.err
	}
	o.queue = append(o.queue, p...)
	o.backlog += len(p)
	return len(p), nil
}

func (o *outbox) fail(err error) {
	o.err, o.queue = err, nil
	o.failed(err)
}

// Close lets pump return once the queue is empty.
func (o *outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.raise()
	return nil
}

// pump writes the queue to w, until the outbox is closed and empty or has failed.
func (o *outbox) pump(w io.Writer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for {
		o.changed.await(context.Background(), &o.mu, func() bool { return len(o.queue) > 0 || o.closed || o.err != nil })
		batch := o.queue
		if len(batch) == 0 {
			return
		}
		o.queue = nil
		o.mu.Unlock()
		_, err := w.Write(batch)
		o.mu.Lock()
		o.backlog -= len(batch)
		if err != nil {
			o.fail(err)
		}
		o.changed.raise()
	}
}

func (o *outbox) behind() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog > behindBytes
}

// awaitReader waits until the editor is not behind, and reports whether it came to that.
func (o *outbox) awaitReader(ctx context.Context) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.changed.await(ctx, &o.mu, func() bool { return o.backlog <= behindBytes })
}
