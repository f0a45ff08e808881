// Package lspserver is the editor face: a language server whose code actions and commands run an agent's turns.
//
// Messages are handled in order on the goroutine that reads them, which never waits for an agent or for
// the editor. One mutex guards all state, and what is sent is queued, so it may be sent with that mutex held.
package lspserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/sourcegraph/conc/panics"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

// Options are what [Serve] needs from the rest of the program.
type Options struct {
	Pool    *session.Pool
	Config  *config.Config
	Log     *slog.Logger
	Version string
	// Share, if set, is given the editor's buffers at initialize, for other processes to use.
	// What it returns is closed when the server ends. If it fails, the server goes on.
	Share func(editor.Editor) (io.Closer, error)
}

// Serve speaks LSP until the editor exits or goes away, or ctx ends. Then it stops its turns, whose work
// is held, and waits for them. It closes in and out if it can, and does not wait for a read or a write
// that closing does not interrupt.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	return newServer(opts).serve(ctx, in, out)
}

type server struct {
	opts    Options
	log     *slog.Logger
	timing  timing
	scratch string // this server's own directory in the cache

	conn     jsonrpc2.Conn
	out      *outbox
	hangUp   func(cause error) // ends the connection
	ctx      context.Context   // ends at shutdown, or with the connection
	shutDown func()
	workers  workers
	popup    chan struct{} // holds a token while a question is in a pop-up

	// These are set at initialize, before any worker starts.
	initialized bool
	profile     profile
	encoding    text.Encoding
	settings    settings

	mu            sync.Mutex
	changed       signal // a buffer has changed or closed, or an edit is over
	folders       []string
	buffers       map[documentID]*buffer
	cursor        spot   // where the user last was
	agent         string // the one chosen with acp.use
	projects      map[string]*project
	conversations []*conversation  // the latest to start or end a turn is last
	runs          []*run           // the recent turns, oldest first
	pages         map[string]*page // by path
	visited       map[place]bool
	restoring     int  // places that are being searched for held changes
	count         int  // numbers turns and untitled buffers
	catchingUp    bool // diagnostics wait for the editor to read
}

func newServer(opts Options) *server {
	return &server{
		opts:     opts,
		log:      cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		timing:   timing{quiet: 750 * time.Millisecond, patience: 2 * time.Minute, answer: 10 * time.Second, confirm: 3 * time.Second},
		scratch:  filepath.Join(realPath(opts.Config.Dirs.Cache), "editor", rand.Text()[:8]),
		out:      &outbox{limit: maxBacklog},
		popup:    make(chan struct{}, 1),
		buffers:  map[documentID]*buffer{},
		projects: map[string]*project{},
		pages:    map[string]*page{},
		visited:  map[place]bool{},
	}
}

// errNoShutdown is an error because the protocol wants the exit status 1 for it.
var errNoShutdown = errors.New("the editor sent exit without shutdown")

// lastWords is how long the editor has to read what was sent before the end.
const lastWords = time.Second

func (s *server) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	connected, end := context.WithCancelCause(ctx)
	s.hangUp = end
	s.ctx, s.shutDown = context.WithCancel(connected)
	s.workers.log = s.log
	s.out.failed = end
	s.conn = jsonrpc2.NewConn(newStream(in, s.out, s.skipped), jsonrpc2.WithCodec(codec{}))

	written := make(chan struct{})
	go func() {
		defer close(written)
		s.out.pump(out)
	}()
	s.conn.Go(connected, s.handle)
	select {
	case <-s.conn.Done():
	case <-connected.Done():
	}
	s.hangUp(nil)
	s.workers.wait()
	s.removeScratch()

	s.out.Close()
	select {
	case <-written:
	case <-time.After(lastWords):
	}
	for _, pipe := range []any{in, out} {
		if closer, ok := pipe.(io.Closer); ok {
			closer.Close()
		}
	}
	if err := context.Cause(connected); errors.Is(err, errNotReading) || errors.Is(err, errNoShutdown) {
		return err
	}
	return nil
}

// handle keeps the connection alive: the library ends it at a panic, or at any error from a notification.
func (s *server) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	detachable := context.WithValue(ctx, detachKey{}, sync.OnceFunc(func() { jsonrpc2.Async(ctx) }))
	if p := panics.Try(func() { result, err = s.dispatch(detachable, req) }); p != nil {
		s.log.Error("panic", "method", req.Method(), "error", p.AsError())
		s.doubtAll()
		err = jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v", p.Value)
	}
	if err != nil && !req.IsCall() {
		s.log.Debug("ignored a notification", "method", req.Method(), "error", err)
		return nil, nil
	}
	return result, err
}

type detachKey struct{}

// detach lets the next messages be read while this request waits. Unlike jsonrpc2.Async it may be repeated.
func detach(ctx context.Context) { ctx.Value(detachKey{}).(func())() }

func (s *server) dispatch(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	method, params := req.Method(), req.Params()
	switch {
	case method == protocol.MethodExit && s.ctx.Err() == nil:
		s.hangUp(errNoShutdown)
		return nil, nil
	case method == protocol.MethodExit:
		s.hangUp(nil)
		return nil, nil
	case s.ctx.Err() != nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "the server has shut down")
	case method == protocol.MethodInitialize:
		return request(params, s.initialize)
	case !s.initialized:
		return nil, jsonrpc2.Errorf(jsonrpc2.Code(protocol.ErrorCodesServerNotInitialized), "send initialize first")
	}
	switch method {
	case protocol.MethodInitialized:
		s.greet()
		return nil, nil
	case protocol.MethodShutdown:
		s.shutDown()
		jsonrpc2.Async(ctx)
		s.awaitTurns()
		return nil, nil
	case protocol.MethodTextDocumentDidOpen:
		return nil, errors.Join(s.didOpen(params), notification(params, s.opened))
	case protocol.MethodTextDocumentDidChange:
		return nil, s.didChange(params)
	case protocol.MethodTextDocumentDidSave:
		return nil, s.didSave(params)
	case protocol.MethodTextDocumentDidClose:
		return nil, notification(params, s.didClose)
	case protocol.MethodWorkspaceDidRenameFiles:
		return nil, notification(params, s.didRename)
	case protocol.MethodWorkspaceDidChangeWorkspaceFolders:
		return nil, notification(params, s.didChangeFolders)
	case protocol.MethodWindowWorkDoneProgressCancel:
		return nil, notification(params, s.cancelProgress)
	case protocol.MethodTextDocumentCodeAction:
		return request(params, func(p *codeActionParams) (any, error) { return s.codeAction(ctx, p) })
	case protocol.MethodTextDocumentHover:
		return request(params, s.hover)
	case protocol.MethodWorkspaceExecuteCommand:
		return request(params, func(p *commandParams) (any, error) { return nil, s.executeCommand(ctx, p) })
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "unknown method %q", method)
}

// shutdownPatience is below the 2 s for which VS Code waits for the answer to shutdown.
const shutdownPatience = 1500 * time.Millisecond

// awaitTurns gives the stopped turns time to be stored, since Helix kills a server once it has answered shutdown.
func (s *server) awaitTurns() {
	var turns []*turn.Turn
	s.locked(func() {
		for _, r := range s.runs {
			if r.turn != nil {
				turns = append(turns, r.turn)
			}
		}
	})
	deadline := time.After(shutdownPatience)
	for _, turn := range turns {
		select {
		case <-turn.Done():
		case <-deadline:
			return
		}
	}
}

// request decodes the parameters for a handler. A member of the wrong type, such as the [] that
// Lua writes for an empty object, counts as absent.
func request[P any](params []byte, handler func(*P) (any, error)) (any, error) {
	var p P
	err := json.Unmarshal(params, &p)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return nil, fmt.Errorf("%w: %w", jsonrpc2.ErrInvalidParams, err)
	}
	return handler(&p)
}

func notification[P any](params []byte, handler func(*P)) error {
	_, err := request(params, func(p *P) (any, error) {
		handler(p)
		return nil, nil
	})
	return err
}

// skipped is told of a message that could not be read.
func (s *server) skipped(err error, mayBeChange bool) {
	s.log.Warn("cannot read the editor's message", "error", err)
	if mayBeChange {
		s.doubtAll()
	}
	if s.initialized && errors.Is(err, errTooLarge) {
		s.tell(protocol.MessageTypeWarning, "acp: a file over 64 MiB was skipped")
	}
}
