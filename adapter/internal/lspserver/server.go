// Package lspserver is the editor face: a language server whose code actions and commands run an agent's turns.
//
// Messages are handled in order on the goroutine that reads them, which never waits for an agent, the pool or
// the editor. This package only dispatches; the state is in the packages below it, each under its own lock.
package lspserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/panics"
	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/chat"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/lspserver/review"
)

// A Pool is what is needed of a session pool.
type Pool interface {
	conversation.Pool
	chat.Pool
	review.Pool
}

// Options are what [Serve] needs from the rest of the program.
type Options struct {
	Pool    Pool
	Config  *config.Config
	Log     *slog.Logger
	Version string
	// Share, if set, is given the editor's buffers at initialize, for other processes to use.
	// What it returns is closed when the server ends. If it fails, the server goes on.
	Share func(editor.Editor) (io.Closer, error)
	// WhileAlive, if set, returns a context that ends with a process, and a function that stops watching it.
	WhileAlive func(ctx context.Context, pid int) (context.Context, func())
}

// Serve speaks LSP until the editor exits or goes away, or ctx ends. Then it stops its turns, whose work
// is held, and waits for them. It closes in and out if it can, and does not wait for a read or a write
// that closing does not interrupt.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	return newServer(opts).serve(ctx, in, out)
}

// A server's fields are written only by the goroutine that reads, and but for lastCommand only at initialize.
type server struct {
	opts   Options
	timing buffers.Timing
	client *client.Client
	pages  *pages

	buffers       *buffers.Store // nil until initialize
	projects      *project.Finder
	conversations *conversation.List
	chats         *chat.Set
	review        *review.Tracker
	ignored       []string      // initializationOptions that mean nothing
	lastCommand   chan struct{} // closed once the latest command is over
}

func newServer(opts Options) *server {
	return &server{
		opts:   opts,
		timing: buffers.Timing{Quiet: 750 * time.Millisecond, Patience: 2 * time.Minute, Confirm: 3 * time.Second},
		client: client.New(cmp.Or(opts.Log, slog.New(slog.DiscardHandler))),
		pages:  newPages(filepath.Join(buffers.RealPath(opts.Config.Dirs.Cache), "editor")),
	}
}

func (s *server) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	defer s.pages.remove()
	return s.client.Serve(ctx, in, out, s.handle, s.skipped)
}

// handle keeps the connection alive: the library ends it at a panic, or at any error from a notification.
func (s *server) handle(ctx context.Context, req *jsonrpc2.Request) (result any, err error) {
	if p := panics.Try(func() { result, err = s.dispatch(ctx, req) }); p != nil {
		s.client.Log.Error("panic", "method", req.Method(), "error", p.AsError())
		s.distrustBuffers()
		err = jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v", p.Value)
	}
	if err != nil && !req.IsCall() {
		s.client.Log.Debug("ignored a notification", "method", req.Method(), "error", err)
		return nil, nil
	}
	return result, err
}

// shutdownPatience is below the 2 s for which VS Code waits for the answer to shutdown.
const shutdownPatience = 1500 * time.Millisecond

func (s *server) dispatch(ctx context.Context, req *jsonrpc2.Request) (any, error) {
	method, params := req.Method(), req.Params()
	switch {
	case method == protocol.MethodExit:
		s.client.Exit()
		return nil, nil
	case s.client.Context().Err() != nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "the server has shut down")
	case method == protocol.MethodInitialize:
		return request(ctx, params, s.initialize)
	case s.buffers == nil:
		return nil, jsonrpc2.Errorf(jsonrpc2.Code(protocol.ErrorCodesServerNotInitialized), "send initialize first")
	}
	switch method {
	case protocol.MethodInitialized:
		s.greet()
		return nil, nil
	case protocol.MethodShutdown:
		s.client.ShutDown()
		// Helix kills a server once it has answered, so the stopped turns must be stored by then.
		s.client.Aside(ctx, func() {
			s.chats.Save()
			s.conversations.AwaitTurns(shutdownPatience)
		})
		return nil, nil
	case protocol.MethodTextDocumentDidOpen:
		return nil, s.didOpen(params)
	case protocol.MethodTextDocumentDidChange:
		defer s.chats.DidChange()
		return nil, s.buffers.DidChange(params)
	case protocol.MethodTextDocumentDidSave:
		return nil, s.buffers.DidSave(params)
	case protocol.MethodTextDocumentDidClose:
		s.chats.Save()
		return nil, notification(params, s.buffers.DidClose)
	case protocol.MethodWorkspaceDidRenameFiles:
		return nil, notification(params, s.buffers.DidRename)
	case protocol.MethodWorkspaceDidChangeWorkspaceFolders:
		return nil, notification(params, s.didChangeFolders)
	case protocol.MethodWindowWorkDoneProgressCancel:
		return nil, notification(params, s.cancelProgress)
	case protocol.MethodTextDocumentCodeAction:
		return request(ctx, params, s.codeAction)
	case protocol.MethodTextDocumentHover:
		return request(ctx, params, s.hover)
	case protocol.MethodTextDocumentCompletion:
		return request(ctx, params, s.completion)
	case protocol.MethodTextDocumentDefinition:
		return request(ctx, params, s.definition)
	case protocol.MethodTextDocumentFoldingRange:
		return request(ctx, params, s.foldingRanges)
	case protocol.MethodTextDocumentCodeLens:
		return request(ctx, params, s.codeLenses)
	case methodChoices:
		return request(ctx, params, s.choices)
	case protocol.MethodWorkspaceExecuteCommand:
		return request(ctx, params, s.executeCommand)
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "unknown method %q", method)
}

func (s *server) didOpen(params []byte) error {
	b, err := s.buffers.DidOpen(params)
	switch {
	case err != nil || b.Untitled:
	case s.chats.Includes(b.Path):
		if err = s.chats.DidOpen(b); err != nil {
			s.client.Tell(client.Warning, "acp: "+err.Error())
		}
	case s.pages.includes(b):
		if p := s.pages.at(b.Path); p != nil && p.review != nil {
			s.review.Opened(p.review, b.ID)
		}
	default:
		s.conversations.Visit(s.placeOf(b))
	}
	return err
}

func (s *server) cancelProgress(p *struct{ Token string }) {
	if t := s.conversations.Snapshot().LastTurn(func(t *conversation.Turn) bool { return !t.Ended() && t.ProgressToken() == p.Token }); t != nil {
		t.Cancel()
	}
}

// decode reads parameters. A member of the wrong type, such as the [] that Lua writes for an empty object, counts as absent.
func decode[P any](params []byte) (*P, error) {
	var p P
	err := json.Unmarshal(params, &p)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return nil, fmt.Errorf("%w: %w", jsonrpc2.ErrInvalidParams, err)
	}
	return &p, nil
}

func request[P any](ctx context.Context, params []byte, handler func(context.Context, *P) (any, error)) (any, error) {
	p, err := decode[P](params)
	if err != nil {
		return nil, err
	}
	return handler(ctx, p)
}

func notification[P any](params []byte, handler func(*P)) error {
	p, err := decode[P](params)
	if err == nil {
		handler(p)
	}
	return err
}

// skipped is told of a message that could not be read.
func (s *server) skipped(err error, mayBeChange bool) {
	s.client.Log.Warn("cannot read the editor's message", "error", err)
	if mayBeChange {
		s.distrustBuffers()
	}
	if s.buffers != nil && errors.Is(err, client.ErrTooLarge) {
		s.client.Tell(client.Warning, "acp: a file over 64 MiB was skipped")
	}
}

func (s *server) distrustBuffers() {
	if s.buffers != nil {
		s.buffers.DistrustAll()
	}
}
