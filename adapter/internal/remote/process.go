package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

const (
	// stopPatience is more than the far end needs to end a tree in stages.
	stopPatience = 10 * time.Second
	stderrTail   = 8 << 10
)

// A Launch says where an agent starts.
type Launch struct {
	Dir    string    // in the far mirror; "" is an empty directory outside any session
	Login  bool      // it may open a browser, and is not contained
	Stderr io.Writer // gets a copy of its standard error, and must not block
}

// A Process is an agent at the far end. It behaves as a [sandbox.Process] does.
type Process struct {
	wire.Started
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	conn   *connection
	stderr tail
	reader conc.WaitGroup
	done   chan struct{}
	exit   sandbox.Exit // valid once done is closed, as is err
	err    error
}

// Start runs the agent. In a mirror, it does so on the connection that Push has used.
func (l *Link) Start(ctx context.Context, how Launch) (*Process, error) {
	c, err := l.current()
	if how.Dir == "" {
		c, err = l.connectAside(ctx)
	}
	if err != nil {
		return nil, err
	}
	request := wire.Launch{Agent: l.opts.Agent, Contain: l.opts.Contain, Dir: how.Dir, NoBrowser: how.Dir == "" && !how.Login}
	if how.Login {
		request.Contain = config.ContainOff
	}
	stream, err := c.Open(context.WithoutCancel(ctx), wire.OpStart, request)
	if err != nil {
		return nil, c.failure(ctx, err)
	}
	p := &Process{conn: c, Stdin: input{stream}, done: make(chan struct{})}
	keep := context.AfterFunc(ctx, c.Close) // Nothing else would end a process whose id is unknown.
	err = wire.ReadReply(stream, &p.Started)
	if keep(); err != nil {
		stream.Close()
		return nil, l.there(c.failure(ctx, err))
	}
	stdout, writer := io.Pipe()
	p.Stdout, p.stderr.copy = stdout, how.Stderr
	p.reader.Go(func() {
		body := &wire.Body{From: stream, Reply: &p.exit, Stderr: &p.stderr}
		_, _ = io.Copy(writer, body)
		if _, err := io.Copy(io.Discard, body); err != nil { // What is left if Stdout was closed.
			p.exit, p.err = sandbox.Exit{Code: -1}, c.failure(context.Background(), err)
			c.Close() // That ends the process, if the fault was in what it sent.
		}
		close(p.done)
		writer.Close()
		stream.Interrupt()
		stream.Close()
	})
	l.agent.Store(p)
	return p, nil
}

// Contained reports whether the process that was last started is in a container of the far end's.
func (l *Link) Contained() bool {
	p := l.agent.Load()
	return p != nil && p.Contained
}

// there says where the far end's own failure happened.
func (l *Link) there(err error) error {
	if _, isAnswer := errors.AsType[*wire.Error](err); isAnswer {
		return fmt.Errorf("on %s: %w", l.Name(), err)
	}
	return err
}

type input struct{ stream *wire.Stream }

func (in input) Write(p []byte) (int, error) { return in.stream.Write(p) }
func (in input) Close() error                { return in.stream.CloseWrite() }

// Done is closed once the process has ended, or the connection has.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for Done, and says how the process ended.
func (p *Process) Wait() sandbox.Exit {
	<-p.done
	return p.exit
}

// Lost returns the error of a connection that has ended under the process, or else nil.
func (p *Process) Lost() error {
	select {
	case <-p.done:
		return p.err
	default:
		return p.conn.lost()
	}
}

// Stderr returns the end of the process's standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Stop ends the tree in stages, and returns when it is gone.
func (p *Process) Stop() sandbox.Exit { return p.end(false) }

// Kill is like Stop, but ends the tree at once.
func (p *Process) Kill() sandbox.Exit { return p.end(true) }

func (p *Process) end(atOnce bool) sandbox.Exit {
	p.Stdout.Close()
	// If the far end does not answer, the end of the connection does the same.
	defer time.AfterFunc(stopPatience, p.conn.GiveUp).Stop()
	select {
	case <-p.done:
	default:
		_, _ = call[wire.None](context.Background(), p.conn, wire.OpStop, wire.Stop{ID: p.ID, AtOnce: atOnce})
	}
	p.reader.Wait()
	return p.exit
}

// A tail keeps the end of what is written to it.
type tail struct {
	copy io.Writer // may be nil
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	if t.copy != nil {
		_, _ = t.copy.Write(p)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-stderrTail):]...)
	t.data = t.data[max(0, len(t.data)-stderrTail):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
