package console

import (
	"bytes"
	"io"
	"os"
	"time"
)

// writeGrace is how long a write may still block once the program is to end.
const writeGrace = 500 * time.Millisecond

// An abortableWriter waits for its reader, such as a pager, until it is hurried. A write to
// a standard stream cannot be interrupted, so one that it gives up on ends with the program.
type abortableWriter struct {
	w       io.Writer
	hurried chan struct{}
	gaveUp  bool
}

func (w *abortableWriter) Write(p []byte) (int, error) {
	if w.gaveUp {
		return 0, os.ErrDeadlineExceeded
	}
	var n int
	var err error
	own, done := bytes.Clone(p), make(chan struct{})
	go func() {
		defer close(done)
		n, err = w.w.Write(own)
	}()
	select {
	case <-done:
		return n, err
	case <-w.hurried:
	}
	select {
	case <-done:
		return n, err
	case <-time.After(writeGrace):
		w.gaveUp = true
		return 0, os.ErrDeadlineExceeded
	}
}
