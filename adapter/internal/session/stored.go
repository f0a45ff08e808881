package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/workspace"
)

// retention is how long a session is kept after its last use.
const retention = 30 * 24 * time.Hour

// A Summary describes a stored session.
type Summary struct {
	ID      string    `json:"session"`
	Agent   string    `json:"agent"`
	Dir     string    `json:"cwd"`
	Title   string    `json:"title"`
	Status  Status    `json:"status"`
	Held    int       `json:"held,omitempty"` // files
	Updated time.Time `json:"updated"`
}

// List returns the sessions of all bridges that lie within the roots, newest first, and a warning for each damaged one.
func (p *Pool) List() (sessions []Summary, warnings []string) {
	<-p.tidied
	ids, err := p.store.ids()
	if err != nil {
		return nil, []string{err.Error()}
	}
	for _, id := range ids {
		rec, err := p.store.load(id)
		switch {
		case errors.Is(err, fs.ErrNotExist): // It is being made, or deleted.
		case err != nil:
			warnings = append(warnings, err.Error())
		case checkRoots(p.opts.Config, rec.Dir, rec.File) == nil:
			sessions = append(sessions, Summary{rec.ID, rec.Agent, rec.Dir, rec.Title, p.status(rec), rec.Held, rec.Updated})
		}
	}
	slices.SortFunc(sessions, func(a, b Summary) int { return b.Updated.Compare(a.Updated) })
	return sessions, warnings
}

// status says where a stored session stands, whichever bridge runs it.
func (p *Pool) status(rec *record) Status {
	if t := p.liveTurn(rec.ID); t != nil {
		return t.Result().Status
	}
	if _, unfinished := p.store.unfinished(rec); !unfinished && rec.Last.Status.Ended() {
		return rec.Last.Status
	}
	if p.locked(rec.ID, claimLock) {
		return Running
	}
	return Failed
}

// locked reports whether some bridge holds one of a session's locks.
func (p *Pool) locked(id, name string) bool {
	l := flock.New(p.store.path(id, name))
	defer p.unlock(l)
	free, err := l.TryLock()
	return err == nil && !free
}

func (p *Pool) liveTurn(id string) *Turn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[id]; s != nil {
		return s.turn
	}
	return nil
}

// stored returns the record of a session that lies within the roots.
func (p *Pool) stored(id string) (*record, error) {
	if err := p.store.find(id); err != nil {
		return nil, err
	}
	rec, err := p.store.load(id)
	if err != nil {
		return nil, err
	}
	return rec, checkRoots(p.opts.Config, rec.Dir, rec.File)
}

// Turn returns the session's running turn, or else its last one, even from an earlier bridge.
func (p *Pool) Turn(id string) (*Turn, error) {
	if t := p.liveTurn(id); t != nil {
		return t, nil
	}
	<-p.tidied
	rec, err := p.stored(id)
	if err != nil {
		return nil, err
	}
	if _, unfinished := p.store.unfinished(rec); unfinished || !rec.Last.Status.Ended() {
		// Claiming it tells a dead bridge's turn, which is then recovered, from a live one's.
		err := p.withChanges(p.ctx, id, func(_ *workspace.Workspace, recovered *record) error {
			rec = recovered
			return nil
		})
		if t := p.liveTurn(id); t != nil {
			return t, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return storedTurn(rec, p.store.path(id, transcriptFile)), nil
}

// storedTurn returns a record's last turn, which has ended.
func storedTurn(rec *record, transcript string) *Turn {
	t := &Turn{done: make(chan struct{}), path: transcript, stop: func(error) {}}
	t.speech.messages = []message{{span: rec.Answer}}
	res := rec.Last
	res.Dir = rec.Dir
	if answer, _, err := readSpan(transcript, span{rec.Answer.Offset, min(rec.Answer.Length, maxAnswer)}); err == nil {
		res.setAnswer(answer, rec.Answer)
	} else {
		res.Notes = append(res.Notes, fmt.Sprintf("The answer is lost: %v.", err))
	}
	t.end(res)
	return t
}

// Delete ends a session and removes all that is stored of it, held changes included. The agent
// is asked to delete its side where it can.
func (p *Pool) Delete(ctx context.Context, id string) error {
	<-p.tidied
	if err := p.End(ctx, id); err != nil {
		return err
	}
	return p.remove(id, func() {
		if rec, err := p.store.load(id); err == nil && rec.Deletable && rec.Conversation != "" {
			if err := p.forget(ctx, rec); err != nil {
				p.opts.Log.Warn("the agent keeps its own copy of the conversation", "session", id, "error", err)
			}
		}
	})
}

// remove deletes a session that no bridge is using, after calling first.
func (p *Pool) remove(id string, first func()) error {
	s, err := p.claim(id)
	if err != nil {
		return err
	}
	if err = lock(s.processLock, id, closeItThere); err == nil {
		first()
		// Without its record nobody can claim the session for a turn. The locks go last,
		// since Windows cannot remove an open file.
		if err = os.Remove(p.store.path(id, recordFile)); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	p.release(s, nil)
	if err != nil {
		return err
	}
	return os.RemoveAll(p.store.path(id))
}

// tidy removes expired sessions, and recovers those whose bridge died.
func (p *Pool) tidy() {
	defer close(p.tidied)
	ids, err := p.store.ids()
	for _, id := range ids {
		if p.ctx.Err() != nil {
			return
		}
		if failure := p.tidySession(id); !errors.Is(failure, ErrBusy) && !errors.Is(failure, ErrClosed) && !errors.Is(failure, ErrWorkspace) {
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		p.opts.Log.Warn("cannot tidy the stored sessions", "error", err)
	}
}

func (p *Pool) tidySession(id string) error {
	info, err := os.Stat(p.store.path(id, recordFile))
	if err != nil {
		info, err = os.Stat(p.store.path(id))
	}
	if err != nil {
		return nil // Another bridge has removed it.
	}
	if time.Since(info.ModTime()) > retention {
		return p.remove(id, func() {})
	}
	if !workspace.Interrupted(p.store.path(id)) || p.locked(id, claimLock) {
		return nil
	}
	s, err := p.claim(id)
	if err != nil {
		return err
	}
	defer p.release(s, nil)
	rec, err := p.store.load(id)
	if err != nil || rec.gone() { // Its disk may come back.
		return err
	}
	return p.withWorkspace(context.WithoutCancel(p.ctx), s, rec, nil)
}
