package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote"
	"acpbridge/sandbox"
)

// A Placement says where an agent runs.
type Placement struct {
	Dir        string // its working directory, as it sees it
	Root       string // where its terminals start
	Generation int    // changes when the directories were replaced
	Contained  bool
	Mounts     []sandbox.Mount
	Link       *remote.Link // to the machine that it runs on; nil for this one
}

// A ClientFunc returns what serves the requests of a process with these terminals.
type ClientFunc func(Terminals) acp.Client

// A launch says how to start an agent.
type launch struct {
	agent  config.Agent
	place  Placement
	peer   string     // names the process in logs and traces
	login  bool       // it may open a browser, and write wherever it keeps its keys
	env    []string   // besides the agent's own
	client ClientFunc // may be nil
	stderr io.Writer  // also gets the agent's; may be nil
	gone   func()     // called once the tree has ended, or has failed to start; may be nil
}

// start runs the agent and initializes it. On success the caller must stop or kill it.
func (l *Launcher) start(ctx context.Context, how launch) (_ *process, err error) {
	proc := &process{launch: how, log: l.opts.Log.With("agent", how.peer), loginHint: l.loginHint(how.agent)}
	defer func() {
		if err != nil {
			proc.kill()
		}
	}()
	if how.place.Link != nil {
		err = l.spawnRemote(ctx, proc)
	} else {
		err = l.spawn(ctx, proc)
	}
	if err != nil {
		return nil, err
	}
	stdout, stdin := proc.stdout, proc.stdin
	if l.opts.Tap != nil {
		r, w := l.opts.Tap(how.peer, stdout, stdin)
		stdout, stdin = tappedReader{r, stdout}, tappedWriter{w, stdin}
	}
	var client acp.Client
	if how.client != nil {
		client = how.client(proc.terminals)
	}
	client.Name, client.Version, client.TerminalAuth = "acp-bridge", l.opts.Version, true
	client.Protocol, client.QuoteFiles, client.Unadvertised = how.agent.Protocol, how.agent.QuoteFiles, !how.agent.ClientFS
	if client.Noise == nil {
		client.Noise = func(line string) { proc.log.Debug("agent printed", "line", line) }
	}
	ctx, cancel := l.startDeadline(ctx)
	defer cancel()
	if proc.conn, err = acp.Connect(ctx, stdout, stdin, client); err != nil {
		return nil, proc.startFailure(err)
	}
	l.tasks.Go(func() { proc.killAtShutdown(l.leaving, l.overdue) })
	return proc, nil
}

// spawn creates the process. Only this and spawnRemote start one that speaks ACP.
func (l *Launcher) spawn(ctx context.Context, proc *process) error {
	how := proc.launch
	args, env, withheld, err := how.agent.Prepare()
	if err != nil {
		return err
	}
	proc.program, proc.withheld = args[0], withheld
	proc.env = slices.Concat(env, how.env, []string{"PWD=" + how.place.Dir})
	proc.passKey(ctx)
	command, err := l.command(how, proc.env)
	if err != nil {
		return err
	}
	command.Args, command.Stderr = args, io.MultiWriter(stderrLog{proc.log}, cmp.Or(how.stderr, io.Discard))
	var child *sandbox.Process
	if proc.snapshot, err = command.Snapshot(); err == nil {
		child, err = sandbox.Start(command)
	}
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", how.agent.Name, err)
	}
	proc.child, proc.stdin, proc.stdout = child, child.Stdin, child.Stdout
	proc.terminals = sandbox.NewTerminals(sandbox.TerminalOptions{Dir: how.place.Root, Env: proc.env, Container: command.Container})
	proc.log.Info("agent started", "program", args[0], "pid", child.PID(), "contained", how.place.Contained, "withheld", withheld)
	return nil
}

// command says what the agent may see and write.
func (l *Launcher) command(how launch, env []string) (sandbox.Command, error) {
	command := sandbox.Command{Dir: how.place.Dir, Env: env}
	if !how.place.Contained {
		return command, nil
	}
	dirs := l.opts.Config.Dirs
	covered := []string{dirs.State, dirs.Cache, dirs.Link}
	for _, dir := range covered {
		// Only what exists can be covered, and these may come into use while the agent runs.
		// Where the link's directory cannot be made, as in a read-only home, no editor listens.
		if err := os.MkdirAll(dir, 0o700); err != nil && dir != dirs.Link {
			return command, fmt.Errorf("cannot contain %s: %w", how.agent.Name, err)
		}
	}
	command.Container = &sandbox.Container{
		Home: dirs.Home, Mounts: how.place.Mounts, Writable: how.agent.Writable, Readable: how.agent.Readable,
		Covered: append(covered, dirs.Config),
	}
	return command, nil
}

// startAside starts an agent outside any session, in an empty directory. Only for a login may
// it open a browser and write wherever it keeps its keys.
func (l *Launcher) startAside(ctx context.Context, cfg *config.Config, how launch, login bool) (proc *process, err error) {
	if l.nested() {
		return nil, ErrNested
	}
	how.peer, how.login = how.agent.Name, login
	if how.place.Link, err = l.NewLink(cfg, how.agent); err != nil {
		return nil, err
	} else if how.place.Link != nil {
		how.gone = how.place.Link.Close
		return l.start(ctx, how)
	}
	// Always the same directory, since agents keep a history for each one that they see.
	dir := filepath.Join(l.opts.Config.Dirs.Cache, "empty")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	how.place = Placement{Dir: dir, Root: dir, Mounts: []sandbox.Mount{{Source: dir, Target: dir}}}
	if !login {
		how.env = []string{"BROWSER=false"}
		if how.place.Contained, _, err = l.Contains(cfg, how.agent, false); err != nil {
			return nil, err
		}
	}
	return l.start(ctx, how)
}

func pairs(env map[string]string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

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
