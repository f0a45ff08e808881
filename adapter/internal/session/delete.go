package session

import (
	"context"
	"errors"
	"time"

	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/workspace"
)

// retention is how long a session is kept after its last use.
const retention = 30 * 24 * time.Hour

// Delete ends a session and removes all that is stored of it, held changes included. The agent
// is asked to delete its side where it can.
func (p *Pool) Delete(ctx context.Context, id string) error {
	<-p.collected
	if err := p.End(ctx, id); err != nil {
		return err
	}
	return p.remove(id, func() {
		if rec, err := p.store.Load(id); err == nil && rec.Deletable && rec.Conversation != "" {
			if err := p.launcher.Forget(ctx, p.config(), rec.Agent, rec.Remote, rec.Conversation); err != nil {
				p.opts.Log.Warn("the agent keeps its own copy of the conversation", "session", id, "error", err)
			}
		}
	})
}

// remove deletes a session that no bridge is using, after calling first.
func (p *Pool) remove(id string, first func()) (err error) {
	s, err := p.live.acquire(id)
	if err != nil {
		return err
	}
	defer func() {
		// The locks go last, since Windows cannot remove an open file.
		if p.live.release(s, nil); err == nil {
			err = p.store.Remove(id)
		}
	}()
	if err := take(s.processLock, id, closeItThere); err != nil {
		return err
	}
	first()
	return p.store.RemoveRecord(id)
}

// collectGarbage removes expired sessions, and recovers those whose bridge died.
func (p *Pool) collectGarbage() {
	defer close(p.collected)
	entries, err := p.index.Entries()
	for _, e := range entries {
		if p.ctx.Err() != nil {
			return
		}
		if failure := p.expireOrRecover(e); !errors.Is(failure, ErrBusy) && !errors.Is(failure, ErrClosed) && !errors.Is(failure, ErrWorkspace) {
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		p.opts.Log.Warn("cannot tidy the stored sessions", "error", err)
	}
}

func isExpired(e store.Entry) bool { return time.Since(e.LastUsed()) > retention }

func (p *Pool) expireOrRecover(e store.Entry) error {
	id := e.ID
	if isExpired(e) {
		return p.remove(id, func() {})
	}
	if !workspace.Interrupted(p.store.Path(id)) || p.store.Lease(id).Taken() {
		return nil
	}
	s, err := p.live.acquire(id)
	if err != nil {
		return err
	}
	defer p.live.release(s, nil)
	rec, err := p.store.Load(id)
	if err != nil || isGone(rec) || rec.Remote != "" { // Its disk may come back, and a remote waits until it is asked for.
		return err
	}
	return p.withWorkspace(context.WithoutCancel(p.ctx), s, rec, nil)
}
