package client

import (
	"context"
	"errors"
	"io"
	"sync"

	"acpbridge/adapter/internal/lspserver/async"
)

const (
	// BehindBytes is the backlog past which the editor is behind.
	BehindBytes = 256 << 10
	// MaxBacklog is where it is given up. Only its own requests can pile up so much.
	MaxBacklog = 32 << 20
)

// ErrNotReading ends a connection whose backlog is too long.
var ErrNotReading = errors.New("the editor has stopped reading")

// An outbox is a writer that never blocks, so that nobody waits on an editor that has stopped reading.
type outbox struct {
	failed func(error) // called when nothing more can be written

	mu      sync.Mutex
	queue   []byte
	backlog int // queued, or being written
	closed  bool
	err     error
	changed async.Signal
}

func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.changed.Raise()
	if o.err == nil && o.backlog > MaxBacklog {
		o.fail(ErrNotReading)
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
	o.changed.Raise()
	return nil
}

// pump writes the queue to w, until the outbox is closed and empty or has failed.
func (o *outbox) pump(w io.Writer) {
	for {
		var batch []byte
		o.changed.Await(context.Background(), &o.mu, func() bool {
			batch, o.queue = o.queue, nil
			return len(batch) > 0 || o.closed || o.err != nil
		})
		if len(batch) == 0 {
			return
		}
		_, err := w.Write(batch)
		o.mu.Lock()
		o.backlog -= len(batch)
		if err != nil {
			o.fail(err)
		}
		o.changed.Raise()
		o.mu.Unlock()
	}
}

func (o *outbox) unread() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}
