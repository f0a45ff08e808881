package link

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"

	"github.com/gofrs/flock"
	"github.com/sourcegraph/conc"
	"github.com/sourcegraph/conc/panics"
)

// acceptPause is the wait after a failed accept, as when descriptors run out.
const acceptPause = 100 * time.Millisecond

// Listen offers editor to the user's other bridge processes, through a socket
// in dir. Closing the result ends the calls in progress and removes the socket.
func Listen(dir string, editor editor.Editor, log *slog.Logger) (io.Closer, error) {
	at := endpoint(filepath.Join(dir, fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:6])))
	listener, lock, err := bind(at)
	if err != nil {
		return nil, fmt.Errorf("share the editor's buffers in %s: %w", dir, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &server{editor: editor, log: log}
	s.tasks.Go(func() { s.accept(ctx, listener) })
	return closer(sync.OnceValue(func() error {
		cancel()
		err := errors.Join(at.remove(lock), listener.Close())
		s.tasks.Wait()
		return err
	})), nil
}

type closer func() error

func (c closer) Close() error { return c() }

func bind(at endpoint) (*net.UnixListener, *flock.Flock, error) {
	dir := filepath.Dir(string(at))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	// The directory guards the socket: not every system heeds a socket's own mode.
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(at.lock())
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	listener, err := withAddress(at, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	})
	if err != nil {
		return nil, nil, errors.Join(err, at.remove(lock))
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(at.socket(), 0o600); err != nil {
		return nil, nil, errors.Join(err, listener.Close(), at.remove(lock))
	}
	return listener, lock, nil
}

type server struct {
	editor editor.Editor
	log    *slog.Logger
	tasks  conc.WaitGroup
}

func (s *server) accept(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
				s.log.Warn("link: accept failed", "error", err)
			}
			continue
		}
		s.tasks.Go(func() {
			if p := panics.Try(func() { s.serve(ctx, conn) }); p != nil {
				s.log.Error("link: a call panicked", "error", p.AsError())
			}
		})
	}
}

// serve answers one request. The editor's work is cancelled if the caller gives up, and the reply is still sent.
func (s *server) serve(ctx context.Context, conn net.Conn) {
	var watcher conc.WaitGroup
	defer watcher.Wait()
	defer conn.Close()
	// Only a caller that is stalled meets this limit. Any other gives up first.
	ctx, cancel := context.WithTimeout(ctx, editTimeout+replyTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now().Add(replyTimeout))
	})

	var req request
	in, out := gob.NewDecoder(conn), gob.NewEncoder(conn)
	if out.Encode(hello{format}) != nil || in.Decode(&req) != nil {
		return // the caller only looked, or gave up
	}
	consents := make(chan struct{}, 1)
	watcher.Go(func() {
		defer cancel()
		for in.Decode(new(consent)) == nil {
			select {
			case consents <- struct{}{}:
			default: // nothing was asked
			}
		}
	})
	announce := func(standing editor.Edited) bool {
		if out.Encode(reply{Edited: standing, Interim: true}) != nil {
			return false
		}
		select {
		case <-consents:
			return true
		case <-ctx.Done():
			return false
		}
	}

	var r reply
	switch log, hasLog := s.editor.(editor.SaveLog); {
	case req.Edit != nil:
		r.Edited = s.edit(ctx, *req.Edit, announce)
	case req.SavedSince == nil:
		r.Buffers, r.Notes = s.editor.Buffers(ctx, req.Root)
	case hasLog:
		r.Saves = log.Saves(ctx, req.Root, *req.SavedSince)
	}
	if err := out.Encode(r); err != nil {
		s.log.Debug("link: the caller left before the reply", "error", err)
	}
}

// An Announcer is an editor that says when an edit leaves for the buffer, which can be long after the call.
type Announcer interface {
	// EditAnnounced is Edit. It calls announce with the outcome that holds if it should never return: Unconfirmed
	// before it sends the edit, which it does only if announce agrees, and Held once that edit is known to be dropped.
	EditAnnounced(ctx context.Context, e editor.Edit, announce func(editor.Edited) bool) editor.Edited
}

func (s *server) edit(ctx context.Context, e editor.Edit, announce func(editor.Edited) bool) editor.Edited {
	if announcer, ok := s.editor.(Announcer); ok {
		return announcer.EditAnnounced(ctx, e, announce)
	}
	if !announce(editor.Edited{State: change.Unconfirmed, Before: e.Base, After: e.Result}) {
		return editor.Edited{State: change.Held, Reason: reasonStopped}
	}
	return s.editor.Edit(ctx, e)
}
