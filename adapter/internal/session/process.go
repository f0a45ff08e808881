package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/sandbox"
)

const (
	closePatience    = time.Second     // for the answer to session/close
	exitPatience     = time.Second     // for an agent to exit once its output has ended
	shutdownPatience = 3 * time.Second // for an agent to stop once the pool closes
	maxStderrLines   = 20
)

// A launch says how to start an agent.
type launch struct {
	agent      config.Agent
	peer       string // names the process in logs and traces
	dir        string
	generation int                // of the placement
	env        []string           // besides the agent's own
	container  *sandbox.Container // may be nil
	client     acp.Client
	stderr     io.Writer // also gets the agent's; may be nil
}

// A process is a running agent, and the connection to it.
type process struct {
	name     string
	program  string
	log      *slog.Logger
	child    *sandbox.Process
	conn     *acp.Conn
	env      []string
	withheld []string

	launch        launch
	snapshot      *sandbox.Snapshot
	replacedAtEnd atomic.Pointer[[]string] // what the snapshot said before it was closed

	conversation *acp.Session
	configured   bool // the conversation has the session's settings
	cancelled    bool // its last turn was
	terminals    *sandbox.Terminals
	current      atomic.Pointer[run] // the turn that the agent's requests belong to

	cleanUp sync.Once
	gone    func() // called once the tree has ended; may be nil
}

// environment returns the agent's command line, its environment, and the names withheld from that.
func environment(agent config.Agent) (args, env, withheld []string, err error) {
	args, path, err := agent.Locate()
	if err != nil {
		return nil, nil, nil, err
	}
	env, withheld = sandbox.FilterEnv(os.Environ(), agent.PassEnv)
	if len(path) > 0 {
		env = append(env, "PATH="+strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator)))
	}
	return args, append(env, pairs(agent.Env)...), withheld, nil
}

func pairs(env map[string]string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// start runs the agent and initializes it. On success the caller must stop or kill it.
func (p *Pool) start(ctx context.Context, proc *process, l launch) error {
	args, env, withheld, err := environment(l.agent)
	if err != nil {
		return err
	}
	proc.name, proc.program, proc.log = l.agent.Name, args[0], p.opts.Log.With("agent", l.peer)
	proc.env, proc.withheld = slices.Concat(env, l.env, []string{"PWD=" + l.dir}), withheld
	command := proc.command(l)
	command.Args, command.Stderr = args, io.MultiWriter(stderrLog{proc.log}, cmp.Or(l.stderr, io.Discard))
	proc.launch = l
	if proc.snapshot, err = command.Snapshot(); err == nil {
		proc.child, err = sandbox.Start(command)
	}
	if err != nil {
		proc.kill()
		return fmt.Errorf("cannot start %s: %w", proc.name, err)
	}
	proc.log.Info("agent started", "program", args[0], "pid", proc.child.PID(), "contained", l.container != nil, "withheld", withheld)

	stdout, stdin := proc.child.Stdout, proc.child.Stdin
	if p.opts.Tap != nil {
		r, w := p.opts.Tap(l.peer, stdout, stdin)
		stdout, stdin = tappedReader{r, stdout}, tappedWriter{w, stdin}
	}
	l.client.Name, l.client.Version, l.client.TerminalAuth = "acp-bridge", p.opts.Version, true
	if l.client.Noise == nil {
		l.client.Noise = func(line string) { proc.log.Debug("agent printed", "line", line) }
	}
	ctx, cancel := p.startDeadline(ctx)
	defer cancel()
	if proc.conn, err = acp.Connect(ctx, stdout, stdin, l.client); err != nil {
		return p.startFailure(proc, l.agent, err)
	}
	p.tasks.Go(func() { proc.killAtShutdown(p.leaving) })
	return nil
}

// command places the process as l says.
func (proc *process) command(l launch) sandbox.Command {
	return sandbox.Command{Dir: l.dir, Env: proc.env, Container: l.container}
}

// startDeadline bounds one step of an agent's start.
func (p *Pool) startDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := p.opts.Config.StartTimeout
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("start_timeout (%v) ran out", timeout))
}

// killAtShutdown keeps an agent that will not stop from delaying the bridge's exit.
func (proc *process) killAtShutdown(pool context.Context) {
	select {
	case <-proc.conn.Done():
		return
	case <-pool.Done():
	}
	select {
	case <-proc.conn.Done():
	case <-time.After(shutdownPatience):
		proc.child.Kill()
	}
}

func (proc *process) ended() bool { return proc.conn.Err() != nil }

// stop lets the agent save its state and exit, then ends whatever is left.
func (proc *process) stop() {
	if proc.ended() {
		proc.kill()
		return
	}
	if proc.conversation != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closePatience)
		if err := proc.conversation.Close(ctx); err != nil {
			proc.log.Debug("session/close failed", "error", err)
		}
		cancel()
	}
	proc.log.Info("agent stopped", "exit", proc.child.Stop())
	proc.kill()
}

// kill ends the agent, its commands and its terminals, and returns when all are gone.
func (proc *process) kill() {
	proc.cleanUp.Do(func() {
		if proc.child != nil {
			proc.child.Kill()
		}
		if proc.conn != nil {
			proc.conn.Close()
		}
		if proc.terminals != nil {
			proc.terminals.Close()
		}
		if proc.snapshot != nil {
			proc.replacedAtEnd.Store(new(proc.snapshot.Replaced()))
			proc.snapshot.Close()
		}
		if proc.gone != nil {
			proc.gone()
		}
	})
}

// explain adds to a call's error, which may be nil, how the agent ended if it has.
func (proc *process) explain(err error) error {
	if err != nil && proc.ended() {
		return proc.failure(err)
	}
	return err
}

// failure kills the agent, and returns err with what the process has to tell about it.
func (proc *process) failure(err error) error {
	// An agent also exits when we hang up on it, and then our reason is the one that counts.
	hungUp := errors.Is(err, acp.ErrTooLarge) || errors.Is(err, acp.ErrUnresponsive) || errors.Is(err, acp.ErrMalformed)
	if errors.Is(err, acp.ErrClosed) && !hungUp {
		select {
		case <-proc.child.Done():
			err = exitError{proc.child.Wait()}
		case <-time.After(exitPatience):
		}
	}
	proc.kill()
	lines := strings.Split(strings.TrimSpace(proc.child.Stderr()), "\n")
	if tail := strings.Join(lines[max(0, len(lines)-maxStderrLines):], "\n"); tail != "" {
		return fmt.Errorf("%w\nIts last output on stderr:\n%s", err, strings.ToValidUTF8(tail, "\uFFFD"))
	}
	return err
}

// startFailure kills an agent that did not get as far as a conversation, and says why.
func (p *Pool) startFailure(proc *process, agent config.Agent, err error) error {
	if errors.Is(err, acp.ErrAuthRequired) {
		proc.kill()
		var said string
		if refusal, ok := errors.AsType[*acp.Error](err); ok && !strings.EqualFold(refusal.Message, "Authentication required") {
			said = "\nIt said: " + oneLine(refusal.Message) // Some agents use the code for other faults.
		}
		return fmt.Errorf("%s %w: %s%s%s", agent.Name, ErrLogin, p.loginHint(agent), said, proc.withheldHint())
	}
	return fmt.Errorf("%s did not start: %w%s", agent.Name, proc.failure(err), proc.withheldHint())
}

func (proc *process) withheldHint() string {
	if len(proc.withheld) == 0 {
		return ""
	}
	return fmt.Sprintf("\nThese variables look like secrets and were withheld from it: %s. To let one through, list it in pass_env under [agents.%s].",
		strings.Join(proc.withheld, ", "), proc.name)
}

// An exitError is a connection that ended because the agent did.
type exitError struct{ exit sandbox.Exit }

func (e exitError) Error() string { return "it ended unexpectedly (" + e.exit.String() + ")" }
func (e exitError) Unwrap() error { return acp.ErrClosed }

type tappedReader struct {
	io.Reader
	io.Closer
}

type tappedWriter struct {
	io.Writer
	io.Closer
}

type stderrLog struct{ log *slog.Logger }

func (w stderrLog) Write(data []byte) (int, error) {
	if w.log.Enabled(context.Background(), slog.LevelDebug) {
		w.log.Debug("agent's stderr", "text", string(data))
	}
	return len(data), nil
}
