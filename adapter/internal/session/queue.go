package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/acp"
	"acpbridge/adapter/internal/session/turn"
)

const (
	maxQueued = 16
	// leasePause is the wait before another try at a lease that an action on the changes holds.
	leasePause = 20 * time.Millisecond
)

// A queue holds the prompts that wait for their session's running turn to end.
type queue struct {
	tasks conc.WaitGroup

	mu      sync.Mutex
	waiting map[string][]*turn.Recorder // by session, oldest first
}

// add puts t last, and runs wait in the background with the turns that are ahead of it.
func (q *queue) add(t *turn.Recorder, wait func(ahead []*turn.Recorder)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	id := t.Session()
	ahead := slices.Clone(q.waiting[id])
	switch {
	case t.Context().Err() != nil:
		return ErrClosed
	case len(ahead) >= maxQueued:
		return fmt.Errorf("session %s is %w: %d prompts are queued already", id, ErrBusy, maxQueued)
	}
	q.waiting[id] = append(q.waiting[id], t)
	q.tasks.Go(func() { wait(ahead) })
	return nil
}

func (q *queue) remove(t *turn.Recorder) {
	q.mu.Lock()
	defer q.mu.Unlock()
	id := t.Session()
	if q.waiting[id] = slices.DeleteFunc(q.waiting[id], func(other *turn.Recorder) bool { return other == t }); len(q.waiting[id]) == 0 {
		delete(q.waiting, id)
	}
}

// of returns the session's queued turns, oldest first.
func (q *queue) of(id string) []*turn.Recorder {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.waiting[id])
}

// wait returns when no prompt is queued. The pool's context has ended.
func (q *queue) wait() {
	q.of("") // Whoever is adding one has done so by now.
	q.tasks.Wait()
}

// startWhenFree steers or queues a request for a session that is busy in this bridge.
func (p *Pool) startWhenFree(req Request) (*turn.Turn, error) {
	rec, err := p.load(req.Session)
	if err != nil {
		return nil, err
	}
	cfg, chosen, err := p.configure(rec.Dir, rec.File, rec.Agent)
	if err != nil {
		return nil, err
	}
	if err := req.checkSession(rec, chosen, cfg.ForcedView); err != nil {
		return nil, requestError{err}
	}
	running := p.live.run(req.Session)
	if req.WhenBusy == Steer && running != nil {
		if joined, err := running.steer(req); err != nil {
			return nil, err
		} else if joined {
			return running.turn.Turn, nil
		}
	}

	t := turn.New(p.ctx, rec.ID, rec.Agent)
	t.SetActivity("Queued behind the running turn")
	err = p.queue.add(t, func(ahead []*turn.Recorder) {
		if running != nil {
			running.turn.Note("A prompt was queued behind this turn. Wait on the session again for its result.")
			ahead = append(ahead, running.turn)
		}
		end := p.startQueued(t, req, ahead)
		if p.queue.remove(t); end != nil {
			res, _, _ := t.Close(*end)
			res.Notes = []string{"This queued prompt was not sent to the agent."}
			t.Publish(res)
		}
	})
	if err != nil {
		t.Cancel()
		return nil, err
	}
	return t.Turn, nil
}

// startQueued starts t after the turns ahead of it, or returns why not. Cancelling a turn also
// cancels what was queued behind it, which was written for work that is not done.
func (p *Pool) startQueued(t *turn.Recorder, req Request, ahead []*turn.Recorder) *turn.Ending {
	ctx, cancelled := t.Context(), &turn.Ending{Status: turn.Cancelled}
	for _, other := range ahead {
		if await(ctx, other.Done()) != nil {
			return cancelled
		}
		if res := other.Result(); res.Status == turn.Cancelled && res.Turn != 0 {
			return cancelled
		}
	}
	for ctx.Err() == nil {
		switch _, err := p.startStored(req, t); {
		case err == nil:
			return nil
		case !isBusyHere(err):
			return &turn.Ending{Status: turn.Failed, Err: err}
		}
		time.Sleep(leasePause)
	}
	return cancelled
}

func isBusyHere(err error) bool { return errors.Is(err, ErrBusy) && !errors.Is(err, ErrElsewhere) }

// steer adds a prompt to the running turn, and reports whether it could. A request that brings
// text or terms of its own needs a turn of its own. It is safe while the run goes on.
func (r *run) steer(req Request) (joined bool, err error) {
	was := &r.request
	sameTerms := req.Edits.orApply() == was.Edits.orApply() || req.Edits == "" && was.Edits == EditsPropose
	if !sameTerms || req.ReadOnly != was.ReadOnly || req.Model+req.Mode+req.Effort != "" || len(req.Buffers) > 0 || req.Focus != nil {
		return false, nil
	}
	if err := r.checkFiles(&req); err != nil {
		return false, requestError{err}
	}
	r.steering.Lock()
	defer r.steering.Unlock()
	ctx := r.turn.Context()
	done := r.turn.Steering(req.Prompt, req.Files)
	err = r.worker.agent.Steer(ctx, func() ([]acp.Block, error) { return r.blocks(ctx, &req) })
	switch done(err == nil); {
	case err == nil:
		return true, nil
	case errors.Is(err, acp.ErrIdle), errors.Is(err, errors.ErrUnsupported), errors.Is(err, context.Canceled):
		return false, nil
	}
	return false, fmt.Errorf("cannot steer session %s: %w", req.Session, err)
}
