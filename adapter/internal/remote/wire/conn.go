// Package wire is what the near end and the far end say to each other over one pair of pipes:
// a greeting, and then calls, each in a stream of its own.
package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/sourcegraph/conc"
)

// Silence is how long an end waits for any byte before it takes the connection for lost.
const Silence = 15 * time.Second

const (
	heartbeat    = Silence / 5
	streamWindow = 4 << 20
)

// The reasons for which a connection ends.
var (
	ErrEnded  = errors.New("the other end closed it")
	ErrSilent = errors.New("it went silent")
	ErrClosed = errors.New("it was closed")
)

// A Conn carries streams. It is safe for concurrent use.
type Conn struct {
	session *yamux.Session
	ctx     context.Context
	end     context.CancelCauseFunc
	tasks   conc.WaitGroup
}

// Near returns the end that makes calls.
func Near(r io.Reader, w io.Writer) *Conn { return newConn(r, w, yamux.Client, Silence) }

// Far returns the end that answers them.
func Far(r io.Reader, w io.Writer) *Conn { return newConn(r, w, yamux.Server, Silence) }

func newConn(r io.Reader, w io.Writer, open func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), patience time.Duration) *Conn {
	config := yamux.DefaultConfig()
	// On a slow line an answer may wait behind megabytes, so only silence counts.
	config.EnableKeepAlive, config.ConnectionWriteTimeout = false, time.Hour
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.AcceptBacklog, config.MaxStreamWindowSize, config.LogOutput = 64, streamWindow, io.Discard

	// Unlike a process's standard streams, this pipe can be closed under a blocked call.
	inner, outer := net.Pipe()
	c := &Conn{}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.session, _ = open(inner, config) // which fails only for a bad configuration
	silence := time.AfterFunc(patience, func() { c.end(ErrSilent) })
	c.tasks.Go(func() {
		_, err := io.Copy(outer, Watch(r, func() { silence.Reset(patience) }))
		if err == nil {
			c.end(ErrEnded)
		}
		outer.Close()
		_, _ = io.Copy(io.Discard, r) // so that the other end can finish
	})
	c.tasks.Go(func() {
		if _, err := io.Copy(w, outer); err != nil {
			c.end(ErrEnded)
		}
	})
	c.tasks.Go(func() {
		select {
		case <-c.ctx.Done():
		case <-c.session.CloseChan():
			c.end(errors.New("it carried something that is not this program's"))
		}
		silence.Stop()
		c.session.Close()
	})
	c.tasks.Go(c.beat)
	return c
}

func (c *Conn) beat() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(heartbeat):
			_, _ = c.session.Ping() // A missing answer shows as silence.
		}
	}
}

// Watch returns a reader that calls heard after each read of r.
func Watch(r io.Reader, heard func()) io.Reader { return watchedReader{r, heard} }

type watchedReader struct {
	r     io.Reader
	heard func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.heard()
	return n, err
}

// Context returns a context that ends with the connection, whose cause says why.
func (c *Conn) Context() context.Context { return c.ctx }

// Err returns why the connection has ended, or nil.
func (c *Conn) Err() error {
	if c.session.IsClosed() {
		<-c.ctx.Done()
	}
	return context.Cause(c.ctx)
}

// Close ends every stream.
func (c *Conn) Close() { c.end(ErrClosed) }

// GiveUp is Close for a connection whose other end no longer answers.
func (c *Conn) GiveUp() { c.end(ErrSilent) }

// Wait returns once the connection has ended, and its reader and writer have too.
func (c *Conn) Wait() { c.tasks.Wait() }

// Open starts a call. The stream's reads and writes fail once ctx has ended.
func (c *Conn) Open(ctx context.Context, op Op, request any) (*Stream, error) {
	raw, err := c.session.OpenStream()
	if err != nil {
		return nil, err
	}
	s := &Stream{raw: raw}
	s.release = context.AfterFunc(ctx, s.Interrupt)
	if err := s.writeMessage(byte(op), request); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Accept waits for a call.
func (c *Conn) Accept() (*Stream, error) {
	raw, err := c.session.AcceptStream()
	if err != nil {
		return nil, err
	}
	return &Stream{raw: raw, release: func() bool { return false }}, nil
}
