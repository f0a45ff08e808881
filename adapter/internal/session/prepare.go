package session

import (
	"context"
	"errors"

	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/workspace"
)

// Prepare starts the agent that a request would go to, so that its turn need not wait for that.
// It returns once the agent's place is ready. The result waits until the agent can take a prompt,
// and says why it cannot. The request needs no prompt.
//
// For a new session it makes a spare: nothing is stored or listed, and the first request that
// would open the same session gets it. A spare that stays unused ends as any idle agent does.
func (p *Pool) Prepare(ctx context.Context, req Request) (await func(context.Context) error, err error) {
	if p.launcher.Nested() {
		return nil, ErrNested
	}
	p.preparing <- struct{}{}
	defer func() { <-p.preparing }()
	a := p.live.agentFor(p.wanted(req))
	if a == nil || !a.Running() {
		if a, err = p.warm(ctx, req); err != nil {
			return nil, err
		}
	}
	return a.AwaitWarm, nil
}

// Offer returns what the agent that a request would go to offers, if it is running. It does not wait for the agent.
func (p *Pool) Offer(req Request) (offer agent.Info, running bool) {
	if a := p.live.agentFor(p.wanted(req)); a != nil {
		return a.Offer()
	}
	return agent.Info{}, false
}

// wanted names the session of a request: by its id, or else by what a spare must have.
func (p *Pool) wanted(req Request) *store.Record {
	if req.Session != "" {
		return &store.Record{ID: req.Session}
	}
	rec, err := p.planRecord(req)
	if err != nil {
		return &store.Record{}
	}
	return rec
}

func (p *Pool) warm(ctx context.Context, req Request) (*agent.Agent, error) {
	s, rec, err := p.acquireToWarm(req)
	if err != nil {
		return nil, err
	}
	defer p.live.release(s, p.live.markPreparing(s, rec, req.Session == ""))
	r, err := p.newRun(s, rec, req)
	if err != nil {
		return nil, err
	}
	if r.worker.agent.Running() {
		return r.worker.agent, nil
	}
	r.makeRoom()
	var place agent.Placement
	notes, err := r.worker.workspace.Rehearse(ctx, workspace.Turn{Editor: req.Editor}, func() (err error) {
		place, err = r.placement(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.worker.agent.Warm(agent.Request{Config: r.configAt(place), Place: place, Memory: memoryOf(rec), Settings: agent.Settings{Model: req.Model}}, notes)
	return r.worker.agent, nil
}

func (p *Pool) acquireToWarm(req Request) (*session, *store.Record, error) {
	if req.Session != "" {
		return p.acquireStored(req.Session)
	}
	rec, err := p.planRecord(req)
	if err == nil {
		err = p.store.Create(rec)
	}
	if err != nil {
		return nil, nil, err
	}
	s, err := p.live.acquire(rec.ID)
	if err != nil {
		err = errors.Join(err, p.store.Remove(rec.ID))
	}
	return s, rec, err
}

// markPreparing has whoever wants a leased session wait for it, until the result is called under t.mu.
func (t *table) markPreparing(s *session, rec *store.Record, isSpare bool) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.preparing = make(chan struct{}); isSpare {
		s.spare = new(*rec)
	}
	return func() {
		close(s.preparing)
		s.preparing = nil
	}
}

// awaitPrepared returns once nobody has the session's lease just to start its agent.
func (t *table) awaitPrepared(id string) {
	var preparing chan struct{}
	t.mu.Lock()
	if s := t.sessions[id]; s != nil {
		preparing = s.preparing
	}
	t.mu.Unlock()
	if preparing != nil {
		<-preparing
	}
}

// find returns the session with a record's id, or else a spare that fits the record. The caller holds t.mu.
func (t *table) find(rec *store.Record) *session {
	if rec.ID != "" {
		return t.sessions[rec.ID]
	}
	for _, s := range t.sessions {
		if has := s.spare; has != nil && s.state != stopped && s.state != closing &&
			has.Agent == rec.Agent && has.Dir == rec.Dir && has.File == rec.File && has.Remote == rec.Remote &&
			has.Direct == rec.Direct && has.DirectOnRequest == rec.DirectOnRequest && has.ReadOnlyShares == rec.ReadOnlyShares {
			return s
		}
	}
	return nil
}

// takeSpare returns the id of a spare that fits a record without one, or "". That is then a session like any other.
func (t *table) takeSpare(rec *store.Record) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.find(rec)
	if s == nil {
		return ""
	}
	s.spare = nil
	return s.id
}

func (t *table) agentFor(rec *store.Record) *agent.Agent {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.find(rec); s != nil {
		return s.agent.Load()
	}
	return nil
}
