package acp

import (
	"context"
	"errors"
	"sync"

	"go.lsp.dev/jsonrpc2"
)

// An exchange ties a call to its place in the order of messages, which the
// JSON-RPC library loses when it wakes the caller. It travels in the call's
// context. Either function may be nil.
type exchange struct {
	// sent runs on the caller's goroutine once the request is queued.
	sent func()
	// answered runs on the reader before any later message is handled, and never
	// after the call has returned. The result is borrowed, and nil for an error.
	answered func(result []byte)

	done    bool
	failure *jsonrpc2.Error
}

type exchangeKey struct{}

// A stream is the transport under the JSON-RPC library. Its writes neither
// block nor fail: the library would stop reading, and lose the last words of an
// agent that has exited.
type stream struct {
	in  *frameReader
	out outbox
	end func(cause error) // ends the connection

	mu      sync.Mutex
	awaited map[jsonrpc2.ID]*exchange
}

// ReadFrame and WriteFrame make the library accept batches and skip a copy.
func (s *stream) ReadFrame(ctx context.Context) ([]byte, int64, error) {
	frame, view, err := s.in.next()
	if err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.end(err)
		return nil, 0, err
	}
	if id, ok := view.ID.ID(); ok && view.MethodRaw == nil {
		s.answer(id, &view)
	}
	return frame, int64(len(frame)), nil
}

func (s *stream) WriteFrame(_ context.Context, frame []byte) (int64, error) {
	return s.send(append(make([]byte, 0, len(frame)+1), frame...)), nil
}

func (s *stream) Read(context.Context) (jsonrpc2.Message, int64, error) {
	return nil, 0, errors.New("acp: the stream is read by frames")
}

func (s *stream) Write(ctx context.Context, msg jsonrpc2.Message) (int64, error) {
	frame := jsonrpc2.AppendMessage(nil, msg)
	x, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return s.send(frame), nil
	}
	view, err := jsonrpc2.ScanMessageView(frame)
	if err != nil {
		return 0, err
	}
	id, _ := view.ID.ID()
	s.mu.Lock()
	s.awaited[id] = x
	s.mu.Unlock()
	n := s.send(frame)
	if x.sent != nil {
		x.sent()
	}
	return n, nil
}

func (s *stream) Close() error {
	s.end(nil)
	return nil
}

func (s *stream) send(frame []byte) int64 {
	if err := s.out.put(append(frame, '\n')); err != nil {
		s.end(err)
	}
	return int64(len(frame))
}

func (s *stream) answer(id jsonrpc2.ID, view *jsonrpc2.MessageView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	x := s.awaited[id]
	if x == nil {
		return
	}
	delete(s.awaited, id)
	x.done = true
	if view.ErrorRaw != nil {
		x.failure, _ = view.Error.Owned()
	}
	if x.answered != nil {
		x.answered(view.Result)
	}
}

// forget ends the wait for an answer. The exchange is the caller's again.
func (s *stream) forget(id jsonrpc2.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.awaited, id)
}
