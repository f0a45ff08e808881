package acp

import (
	"context"
	"fmt"
	"io"
	"sync"
)

const (
	maxUnreadBytes    = 2 * MaxMessage
	maxUnreadMessages = 16 << 10
)

// An outbox queues lines for the agent, so that no sender waits for it to read.
type outbox struct {
	ready chan struct{} // holds a token when lines may be waiting

	mu    sync.Mutex
	lines [][]byte
	bytes int // of lines, and of the one being written
}

// put takes ownership of line.
func (o *outbox) put(line []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes+len(line) > maxUnreadBytes || len(o.lines) >= maxUnreadMessages {
		return fmt.Errorf("%w: it has stopped reading its input", ErrUnresponsive)
	}
	o.lines = append(o.lines, line)
	o.bytes += len(line)
	select {
	case o.ready <- struct{}{}:
	default:
	}
	return nil
}

// next accounts for the line just written and returns the following one, or nil.
func (o *outbox) next(written []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= len(written)
	if len(o.lines) == 0 {
		return nil
	}
	line := o.lines[0]
	o.lines[0], o.lines = nil, o.lines[1:]
	return line
}

// drain writes lines to w until that fails or ctx ends.
func (o *outbox) drain(ctx context.Context, w io.Writer) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.ready:
		}
		for line := o.next(nil); line != nil; line = o.next(line) {
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
	}
}
