package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/sandbox"
)

const (
	closePatience    = time.Second     // for the answer to session/close
	exitPatience     = time.Second     // for an agent to exit once its output has ended
	shutdownPatience = 3 * time.Second // for an agent to stop once the pool closes
	maxStderrLines   = 20
)

// A conversationState says what a process's conversation needs before its next prompt.
type conversationState int

const (
	unconfigured conversationState = iota // the session's settings
	ready                                 // nothing
	cancelled                             // perhaps a restore, since its last turn was cancelled
)

// A child is a process and its tree, on this machine or another.
type child interface {
	Done() <-chan struct{}
	Wait() sandbox.Exit
	Stderr() string
	Stop() sandbox.Exit
	Kill() sandbox.Exit
}

// Terminals runs a process's commands where it runs itself. See [sandbox.Terminals].
type Terminals interface {
	Create(sandbox.TerminalCommand) (id string, err error)
	Output(id string) (sandbox.TerminalOutput, error)
	Wait(ctx context.Context, id string) (sandbox.Exit, error)
	Kill(id string) error
	Release(id string) error
	KillAll()
	Close()
}

// A process is a running agent, and the connection to it.
type process struct {
	launch    launch
	log       *slog.Logger
	loginHint string
	program   string
	env       []string
	withheld  []string

	child     child
	stdin     io.WriteCloser
	stdout    io.ReadCloser
	snapshot  *sandbox.Snapshot // nil on another machine
	terminals Terminals
	conn      *acp.Conn

	conversation *acp.Session
	state        conversationState
	watched      atomic.Pointer[acp.Session] // the conversation, except while the bridge itself changes its settings
	warmed       atomic.Pointer[acp.Session] // the conversation, if it was opened ahead of a prompt

	cleanUp       sync.Once
	replacedAtEnd atomic.Pointer[[]string] // what the snapshot said before it was closed
}

// endTurn leaves the process as the next turn expects it.
func (proc *process) endTurn(wasCancelled bool) {
	if proc.snapshot != nil {
		proc.snapshot.AcceptNewEntries()
	}
	if wasCancelled {
		proc.terminals.KillAll()
	}
	switch {
	case proc.state == unconfigured:
	case wasCancelled:
		proc.state = cancelled
	default:
		proc.state = ready
	}
}

// replaced lists what was replaced under the process while it ran.
func (proc *process) replaced() []string {
	if paths := proc.replacedAtEnd.Load(); paths != nil {
		return *paths
	}
	if proc.snapshot == nil {
		return nil
	}
	return proc.snapshot.Replaced()
}

// killAtShutdown keeps an agent that will not stop from delaying the bridge's exit.
func (proc *process) killAtShutdown(pool, overdue context.Context) {
	select {
	case <-proc.conn.Done():
		return
	case <-pool.Done():
	}
	select {
	case <-proc.conn.Done():
	case <-overdue.Done():
		proc.child.Kill()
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
		if proc.launch.gone != nil {
			proc.launch.gone()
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
	lost := proc.lost()
	if proc.kill(); lost != nil && errors.Is(err, acp.ErrClosed) {
		return lostError{lost}
	}
	lines := strings.Split(strings.TrimSpace(proc.child.Stderr()), "\n")
	if tail := strings.Join(lines[max(0, len(lines)-maxStderrLines):], "\n"); tail != "" {
		return fmt.Errorf("%w\nIts last output on stderr:\n%s", err, strings.ToValidUTF8(tail, "\uFFFD"))
	}
	return err
}

// startFailure kills an agent that did not get as far as a conversation, and says why.
func (proc *process) startFailure(err error) error {
	if errors.Is(err, acp.ErrAuthRequired) {
		proc.kill()
		var said string
		if refusal, ok := errors.AsType[*acp.Error](err); ok && !strings.EqualFold(refusal.Message, "Authentication required") {
			said = "\nIt said: " + phrase.Title(refusal.Message) // Some agents use the code for other faults.
		}
		return fmt.Errorf("%s %w: %s%s", proc.launch.agent.Name, ErrLogin, proc.loginHint, said+proc.withheldHint()+proc.keyringHint())
	}
	return fmt.Errorf("%s did not start: %w%s", proc.launch.agent.Name, proc.hintAtWritable(proc.failure(err), true), proc.withheldHint())
}

// hintAtWritable adds what may help a contained agent: always if it did not start, else if the
// error speaks of a write that was refused.
func (proc *process) hintAtWritable(err error, starting bool) error {
	text := strings.ToLower(err.Error())
	refused := slices.ContainsFunc([]string{"erofs", "read-only file", "readonly database", "eacces", "permission denied"},
		func(sign string) bool { return strings.Contains(text, sign) })
	if !proc.launch.place.Contained || !starting && !refused {
		return err
	}
	return fmt.Errorf("%w\nIt ran contained, where most of the disk is read-only. If it works with contain = \"off\", "+
		"list the directory that it writes to in writable under [agents.%s]", err, proc.launch.agent.Name)
}

func (proc *process) withheldHint() string {
	if len(proc.withheld) == 0 {
		return ""
	}
	return fmt.Sprintf("\nThese variables look like secrets and were withheld from it: %s. To let one through, list it in pass_env under [agents.%s].",
		strings.Join(proc.withheld, ", "), proc.launch.agent.Name)
}

// An exitError is a connection that ended because the agent did.
type exitError struct{ exit sandbox.Exit }

func (e exitError) Error() string { return "it ended unexpectedly (" + e.exit.String() + ")" }
func (e exitError) Unwrap() error { return acp.ErrClosed }
