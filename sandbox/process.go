package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sourcegraph/conc"
)

const (
	stopGrace  = 2 * time.Second        // from the end of input to SIGTERM
	termGrace  = time.Second            // from SIGTERM to SIGKILL
	killGrace  = 2 * time.Second        // from SIGKILL to giving up on a process that cannot be killed
	drainGrace = 200 * time.Millisecond // from an exit to the end of waiting for its pipes

	pollInterval = 10 * time.Millisecond
	stderrTail   = 8 << 10
)

// An Exit says how a command ended. Bubblewrap reports a signal as a shell
// does, by a Code of 128 plus its number.
type Exit struct {
	Code   int    // -1 if a signal ended it
	Signal string // such as "SIGKILL"; else empty
}

// String returns "exit status 3" or "signal SIGKILL".
func (e Exit) String() string {
	if e.Signal != "" {
		return "signal " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// A Process is a running command and all that it starts. That whole tree ends
// when the command exits, when it is stopped, and when this process dies.
//
// The caller must call [Process.Stop] or [Process.Kill] in the end. All methods
// are safe for concurrent use.
type Process struct {
	// Stdin is the command's input. A blocked write returns when Stdin is
	// closed or the tree ends.
	Stdin io.WriteCloser
	// Stdout gives all that the command wrote, and then io.EOF soon after its
	// exit, even if another process holds the pipe open.
	Stdout io.ReadCloser

	tree    *tree
	stderr  *tail
	exit    Exit // valid once done is closed
	done    chan struct{}
	watcher conc.WaitGroup
}

// Start runs a command. If its program is missing, the error wraps
// [os/exec.ErrNotFound] or [io/fs.ErrNotExist].
func Start(c Command) (*Process, error) {
	return start(c, &tail{limit: stderrTail}, false)
}

// start runs c with its standard error in log, and its standard output too if
// merge is set.
func start(c Command, log *tail, merge bool) (*Process, error) {
	l, err := c.launch()
	if err != nil {
		return nil, err
	}
	r, w, err := pipes(3)
	if err != nil {
		return nil, err
	}
	l.stdio = []*os.File{r[0], w[1], w[2]}
	if merge {
		l.stdio[1] = w[2]
	}
	t, err := startTree(l)
	closeAll(r[0], w[1], w[2])
	if err != nil {
		closeAll(w[0], r[1], r[2])
		return nil, fmt.Errorf("start %s: %w", c.Args[0], err)
	}

	stdout, stderr := output{r[1]}, output{r[2]}
	p := &Process{Stdin: w[0], Stdout: stdout, tree: t, stderr: log, done: make(chan struct{})}
	p.watcher.Go(func() {
		var copier conc.WaitGroup
		copier.Go(func() { _, _ = io.Copy(tee{log, c.Stderr}, stderr) })
		p.exit = t.wait()
		stdout.drain()
		stderr.drain()
		copier.Wait()
		stderr.Close()
		close(p.done)
		t.release()
	})
	return p, nil
}

// PID returns the id of the command's process, or of bubblewrap around it.
func (p *Process) PID() int { return p.tree.pid }

// Done is closed once the command has exited and [Process.Stderr] is complete.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for [Process.Done] and says how the command ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Stderr returns the last 8 KiB of the command's standard error so far.
func (p *Process) Stderr() string {
	text, _ := p.stderr.text(true)
	return text
}

// Stop ends the tree in stages: it closes Stdin, sends SIGTERM two seconds
// later, and SIGKILL a second after that. Windows has no middle stage. Stop
// returns when the tree is gone, and drops what is unread of Stdout.
func (p *Process) Stop() Exit {
	p.Stdin.Close()
	select {
	case <-p.done:
	case <-time.After(stopGrace):
	}
	p.tree.terminate()
	return p.finish()
}

// Kill is like [Process.Stop], but ends the tree at once.
func (p *Process) Kill() Exit {
	p.tree.kill()
	return p.finish()
}

func (p *Process) finish() Exit {
	p.watcher.Wait()
	p.Stdin.Close()
	p.Stdout.Close()
	return p.exit
}

// An output is the reading end of a pipe from a command.
type output struct{ file *os.File }

// drain makes reads stop waiting for more, a moment from now. Windows has no
// deadlines on pipes and needs none, as no process outlasts its job.
func (o output) drain() { _ = o.file.SetReadDeadline(time.Now().Add(drainGrace)) }

func (o output) Read(p []byte) (int, error) {
	n, err := o.file.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return readBuffered(o.file, p) // a slow reader still gets everything
	case errors.Is(err, os.ErrClosed):
		return n, io.EOF
	}
	return n, err
}

func (o output) Close() error { return o.file.Close() }

// A tee writes to a tail and to an optional copy, whose errors do not count.
type tee struct {
	tail *tail
	copy io.Writer
}

func (t tee) Write(p []byte) (int, error) {
	t.tail.add(p)
	if t.copy != nil {
		_, _ = t.copy.Write(p)
	}
	return len(p), nil
}

// pipes makes n pipes, or none.
func pipes(n int) (r, w []*os.File, err error) {
	r, w = make([]*os.File, n), make([]*os.File, n)
	for i := range n {
		if r[i], w[i], err = os.Pipe(); err != nil {
			closeAll(append(r[:i], w[:i]...)...)
			return nil, nil, err
		}
	}
	return r, w, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}
