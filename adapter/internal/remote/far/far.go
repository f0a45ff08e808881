// Package far is the far end: it keeps a session's mirror on the machine where the agent runs,
// and starts the agent there. All that it starts ends with the connection.
package far

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/sandbox"
)

// greetingPatience gives kubectl time to attach to a new pod, and ends one that nobody attaches to.
const greetingPatience = 25 * time.Second

// Options are the far end's surroundings.
type Options struct {
	Dirs    config.Dirs
	Version string
}

// Serve answers the near end until it goes, falls silent, or ctx ends. It may leave a read of in
// or a write to out waiting, so the process should then exit.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o Options) error {
	r := bufio.NewReader(in)
	if err := awaitGreeting(ctx, r); err != nil {
		return err
	}
	if err := wire.Greet(out, wire.FarEnd, o.Version); err != nil {
		return err
	}
	conn := wire.Far(r, out)
	defer context.AfterFunc(ctx, conn.Close)()
	s := &server{
		conn:      conn,
		processes: &processes{dirs: o.Dirs, containment: config.NewContainment(conn.Context())},
		mirror:    &mirror{cache: o.Dirs.Cache},
	}
	defer s.mirror.close()
	var tasks conc.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { sandbox.Sweep() })
	tasks.Go(s.yieldWhenAsked)
	for {
		call, err := conn.Accept()
		if err != nil {
			conn.Close()
			return nil // The near end has its own account of why.
		}
		tasks.Go(func() { s.answer(call) })
	}
}

func awaitGreeting(ctx context.Context, r *bufio.Reader) error {
	greeted := make(chan error, 1)
	go func() {
		_, err := wire.ReadGreeting(r, wire.NearEnd, io.Discard) // The near end compares the protocols.
		greeted <- err
	}()
	select {
	case err := <-greeted:
		if err == nil {
			return nil
		}
	case <-time.After(greetingPatience):
	case <-ctx.Done():
	}
	return errors.New("no bridge spoke on the far end's standard input; a container's command needs -i")
}

type server struct {
	conn      *wire.Conn
	processes *processes
	mirror    *mirror
}

// yieldWhenAsked ends the connection once a later one of the same session wants the mirror.
func (s *server) yieldWhenAsked() {
	for {
		select {
		case <-s.conn.Context().Done():
			return
		case <-time.After(time.Second):
		}
		if slot := s.mirror.slot.Load(); slot != nil && slot.isWanted() {
			s.conn.Close()
		}
	}
}

// A call is a stream whose request has been read.
type call struct {
	*wire.Stream
	request []byte
}

func (s *server) answer(stream *wire.Stream) {
	defer stream.Close()
	op, request, err := wire.ReadFrame(stream)
	if err != nil {
		return
	}
	ctx, c, m, p := s.conn.Context(), call{stream, request}, s.mirror, s.processes
	switch wire.Op(op) {
	case wire.OpInspect:
		reply(ctx, c, p.inspect)
	case wire.OpOpen:
		converse(ctx, c, m.open)
	case wire.OpPush:
		converse(ctx, c, s.push)
	case wire.OpSetup:
		reply(ctx, c, s.setup)
	case wire.OpPull:
		converse(ctx, c, m.pull)
	case wire.OpWatch:
		reply(ctx, c, m.awaitChange)
	case wire.OpRelease:
		reply(ctx, c, m.release)
	case wire.OpRead:
		reply(ctx, c, m.read)
	case wire.OpWrite:
		reply(ctx, c, m.write)
	case wire.OpStart:
		converse(ctx, c, func(ctx context.Context, stream *wire.Stream, how wire.Launch) error {
			return p.run(ctx, stream, how, m.slot.Load())
		})
	case wire.OpStop:
		reply(ctx, c, p.stop)
	case wire.OpLogin:
		converse(ctx, c, p.login)
	case wire.OpTerminalCreate, wire.OpTerminalOutput, wire.OpTerminalWait, wire.OpTerminalKill, wire.OpTerminalRelease, wire.OpTerminalKillAll:
		reply(ctx, c, func(ctx context.Context, t wire.Terminal) (any, error) { return p.terminal(ctx, wire.Op(op), t) })
	default:
		_ = c.Reply(nil, fmt.Errorf("the far program does not know call %d; install this bridge's version there", op))
	}
}

// converse lets handle use the stream. If that fails, its error is the reply.
func converse[Request any](ctx context.Context, c call, handle func(context.Context, *wire.Stream, Request) error) {
	var request Request
	err := json.Unmarshal(c.request, &request)
	if err == nil {
		err = handle(ctx, c.Stream, request)
	}
	if err != nil {
		_ = c.Reply(nil, err) // The caller may have gone.
	}
}

// reply answers a call that has only a request and a reply. The context ends if the caller gives up.
func reply[Request, Reply any](ctx context.Context, c call, handle func(context.Context, Request) (Reply, error)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var watcher conc.WaitGroup
	defer watcher.Wait()
	defer c.Interrupt()
	watcher.Go(func() {
		_, _ = io.Copy(io.Discard, c)
		cancel()
	})
	converse(ctx, c, func(ctx context.Context, stream *wire.Stream, request Request) error {
		_ = stream.Reply(handle(ctx, request))
		return nil
	})
}

// push has git note the times of the files here. Some commands, such as git merge --abort, take a
// file with another time for one that has changed.
func (s *server) push(ctx context.Context, stream *wire.Stream, t wire.Transfer) error {
	refresh := wire.Setup{Launch: t.Launch, Command: "git update-index -q --unmerged --ignore-missing --ignore-submodules --refresh"}
	_ = stream.Reply(s.mirror.push(stream, t, func(dir string) {
		refresh.Dir = dir
		_, _ = s.processes.runLine(ctx, refresh, s.mirror.slot.Load()) // If not, the agent's git status does it.
	}))
	_, _ = io.Copy(io.Discard, stream) // After a failure the near end may still be sending.
	return nil
}

func (s *server) setup(ctx context.Context, request wire.Setup) (sandbox.TerminalOutput, error) {
	out, err := s.processes.runLine(ctx, request, s.mirror.slot.Load())
	if err != nil {
		return out, err
	}
	return out, s.mirror.afterSetup(ctx, request.Command, *out.Exit == sandbox.Exit{})
}
