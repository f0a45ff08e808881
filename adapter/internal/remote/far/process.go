package far

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

const (
	setupOutput = 4 << 10
	stderrQueue = 64 // writes, beyond which an agent's standard error is dropped
)

// processes starts agents and their commands. It is safe for concurrent use.
type processes struct {
	dirs        config.Dirs
	containment config.Containment

	mu      sync.Mutex
	running map[int]*process
	lastID  int
}

type process struct {
	child     *sandbox.Process
	terminals *sandbox.Terminals
}

func (p *processes) inspect(ctx context.Context, _ wire.None) (found wire.Inspection, _ error) {
	if out, err := exec.CommandContext(ctx, "git", "--version").Output(); err == nil {
		found.Git = strings.TrimPrefix(strings.TrimSpace(string(out)), "git version ")
	}
	if err := p.containment.For(config.Agent{}); err != nil {
		found.ContainmentProblem = err.Error()
	}
	if guard, err := slotsIn(p.dirs.Cache).lock(); err != nil {
		found.CacheProblem = err.Error()
	} else {
		guard.Close()
	}
	return found, nil
}

// A launch is how an agent is started.
type launch struct {
	sandbox.Command
	top      string // of the directories that its commands may start in
	withheld []string
	keys     []string
}

func (l launch) terminals() *sandbox.Terminals {
	return sandbox.NewTerminals(sandbox.TerminalOptions{Dir: l.top, Env: l.Env, Container: l.Container})
}

func (p *processes) prepare(how wire.Launch, s *slot) (l launch, err error) {
	agent, err := how.Agent.On(p.dirs)
	if err != nil {
		return l, err
	}
	if l.Args, l.Env, l.withheld, err = agent.Prepare(); err != nil {
		return l, err
	}
	l.keys = slices.DeleteFunc(slices.Clone(agent.KeyLogin.Variables), func(name string) bool {
		return cmp.Or(agent.Env[name], os.Getenv(name)) == ""
	})
	var writable []string
	switch {
	case how.Dir == "":
		l.top = filepath.Join(p.dirs.Cache, "empty")
		l.Dir, writable = l.top, []string{l.top}
	case s == nil || !paths.Within(s.inBase(s.layout.Tree), filepath.Clean(how.Dir)):
		return l, errNoMirror
	default:
		l.top = s.inBase(s.layout.Tree)
		l.Dir, writable = filepath.Clean(how.Dir), []string{l.top, s.inBase(s.layout.Git)}
	}
	if l.Env = append(l.Env, "PWD="+l.Dir); how.NoBrowser {
		l.Env = append(l.Env, "BROWSER=false")
	}
	switch {
	case how.Contain == config.ContainRequire && p.containment.For(agent) != nil:
		return l, fmt.Errorf(`contain = "require", but agents cannot be contained there: %w`, p.containment.For(agent))
	case how.Contain == config.ContainOff || p.containment.For(agent) != nil:
		return l, os.MkdirAll(l.top, 0o700)
	}
	l.Container, err = p.container(agent, writable)
	return l, err
}

func (p *processes) container(agent config.Agent, writable []string) (c *sandbox.Container, err error) {
	covered := []string{p.dirs.State, p.dirs.Cache, p.dirs.Link}
	c = &sandbox.Container{Home: p.dirs.Home, Writable: agent.Writable, Readable: agent.Readable, Covered: append(covered, p.dirs.Config)}
	for _, dir := range writable {
		c.Mounts = append(c.Mounts, sandbox.Mount{Source: dir, Target: dir})
	}
	for _, dir := range slices.Concat(writable, covered) { // Only what exists can be covered.
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	return c, err
}

// run starts the agent, and carries its traffic until it has ended.
func (p *processes) run(ctx context.Context, stream *wire.Stream, how wire.Launch, s *slot) error {
	command, err := p.prepare(how, s)
	if err != nil {
		return err
	}
	out := &output{stream: stream}
	stderr := make(queue, stderrQueue)
	command.Stderr = stderr
	child, err := sandbox.Start(command.Command)
	if err != nil {
		return err
	}
	proc := &process{child, command.terminals()}
	id := p.add(proc)
	defer p.remove(id)
	_ = stream.Reply(wire.Started{
		ID: id, Program: command.Args[0], Dir: filepath.ToSlash(command.Dir), Contained: command.Container != nil,
		Home: p.dirs.Home, Withheld: command.withheld, Keys: command.keys,
	}, nil)

	var input, outputs conc.WaitGroup
	input.Go(func() {
		_, _ = io.Copy(child.Stdin, stream)
		child.Stdin.Close()
	})
	outputs.Go(func() { _, _ = io.Copy(out.frames(wire.TagStdout), child.Stdout) })
	outputs.Go(func() {
		for data := range stderr {
			_, _ = out.frames(wire.TagStderr).Write(data)
		}
	})
	select {
	case <-child.Done():
	case <-ctx.Done():
		proc.terminals.Close()
		child.Stop() // which lets it save the conversation
	}
	close(stderr)
	outputs.Wait()
	exit := child.Kill()
	proc.terminals.Close()
	_ = stream.Reply(exit, nil)
	stream.Interrupt()
	input.Wait()
	return nil
}

// An output lets several goroutines write frames.
type output struct {
	mu     sync.Mutex
	stream *wire.Stream
}

type frameWriter struct {
	*output
	tag byte
}

func (o *output) frames(tag byte) io.Writer { return frameWriter{o, tag} }

func (w frameWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(data), w.stream.WriteFrame(w.tag, data)
}

// A queue is a writer that never blocks.
type queue chan []byte

func (q queue) Write(data []byte) (int, error) {
	select {
	case q <- append([]byte(nil), data...):
	default:
	}
	return len(data), nil
}

func (p *processes) add(proc *process) (id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastID++; p.running == nil {
		p.running = map[int]*process{}
	}
	p.running[p.lastID] = proc
	return p.lastID
}

func (p *processes) remove(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, id)
}

func (p *processes) find(id int) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running[id]
}

func (p *processes) stop(_ context.Context, request wire.Stop) (wire.None, error) {
	switch proc := p.find(request.ID); {
	case proc == nil:
	case request.AtOnce:
		proc.child.Kill()
	default:
		proc.child.Stop()
	}
	return wire.None{}, nil
}

func (p *processes) terminal(ctx context.Context, op wire.Op, t wire.Terminal) (any, error) {
	proc := p.find(t.Process)
	switch {
	case proc == nil:
		return nil, errors.New("the agent has ended")
	case op == wire.OpTerminalCreate:
		return proc.terminals.Create(t.Command)
	case op == wire.OpTerminalOutput:
		out, err := proc.terminals.Output(t.ID)
		return wire.TerminalOutput{Text: []byte(out.Text), Truncated: out.Truncated, Exit: out.Exit}, err
	case op == wire.OpTerminalWait:
		return proc.terminals.Wait(ctx, t.ID)
	case op == wire.OpTerminalKill:
		return wire.None{}, proc.terminals.Kill(t.ID)
	case op == wire.OpTerminalRelease:
		return wire.None{}, proc.terminals.Release(t.ID)
	}
	proc.terminals.KillAll()
	return wire.None{}, nil
}

// runLine runs a line of shell as one of the agent's commands would run.
func (p *processes) runLine(ctx context.Context, request wire.Setup, s *slot) (sandbox.TerminalOutput, error) {
	command, err := p.prepare(request.Launch, s)
	if err != nil {
		return sandbox.TerminalOutput{}, err
	}
	terminals := command.terminals()
	defer terminals.Close()
	id, err := terminals.Create(sandbox.TerminalCommand{Command: request.Command, Dir: command.Dir, OutputLimit: setupOutput})
	if err == nil {
		_, err = terminals.Wait(ctx, id)
	}
	if err != nil {
		return sandbox.TerminalOutput{}, err
	}
	return terminals.Output(id)
}
