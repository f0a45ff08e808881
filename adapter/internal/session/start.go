package session

import (
	"cmp"
	"errors"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/permit"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/sandbox"
)

// Start checks the request and starts its turn in the background. The turn belongs to its
// session: it runs until the agent ends it, it is cancelled, or the pool is closed.
func (p *Pool) Start(req Request) (*turn.Turn, error) {
	if err := req.check(); err != nil {
		return nil, requestError{err}
	}
	if p.launcher.Nested() {
		return nil, ErrNested
	}
	if req.Session != "" {
		waits := req.WhenBusy == Queue || req.WhenBusy == Steer
		if waits && len(p.queue.of(req.Session)) > 0 {
			return p.startWhenFree(req)
		}
		t, err := p.startStored(req, nil)
		if req.ByUser && errors.Is(err, ErrElsewhere) {
			return p.takeOver(req, err)
		}
		if waits && isBusyHere(err) {
			return p.startWhenFree(req)
		}
		return t, err
	}

	rec, err := p.planRecord(req)
	if err != nil {
		return nil, err
	}
	if rec.ID = p.live.takeSpare(rec); rec.ID == "" {
		if err := p.store.Create(rec); err != nil {
			return nil, err
		}
	}
	var t *turn.Turn
	s, err := p.live.acquire(rec.ID)
	if err == nil {
		t, err = p.startLeased(s, rec, req, nil)
	}
	if err != nil {
		// A refused request leaves no session behind; what cannot be removed now expires.
		p.live.stop(rec.ID)
		_ = p.store.Remove(rec.ID)
	}
	return t, err
}

// startStored starts a follow-up. If it was queued, it has a turn already.
func (p *Pool) startStored(req Request, queued *turn.Recorder) (*turn.Turn, error) {
	s, rec, err := p.acquireStored(req.Session)
	if err != nil {
		return nil, err
	}
	return p.startLeased(s, rec, req, queued)
}

// acquireStored leases a session of an earlier request, and reads its record.
func (p *Pool) acquireStored(id string) (*session, *store.Record, error) {
	<-p.collected
	s, err := p.live.acquire(id)
	if err != nil {
		return nil, nil, err
	}
	rec, err := p.store.Load(id)
	if err != nil {
		p.live.release(s, nil)
		return nil, nil, err
	}
	return s, rec, nil
}

// planRecord returns the record of a new session, without an id.
func (p *Pool) planRecord(req Request) (*store.Record, error) {
	dir, file, err := req.place()
	if err != nil {
		return nil, err
	}
	cfg, chosen, err := p.configure(dir, file, req.Agent)
	if err != nil {
		return nil, err
	}
	remote, direct := cmp.Or(req.Remote, chosen.Remote), cmp.Or(chosen.View, req.View) == config.Direct && file == "" // A loose file has a mirror of its own in either view.
	if err := checkRemote(cfg, remote, direct); err != nil {
		return nil, requestError{err}
	}
	rec := store.NewRecord()
	rec.Agent, rec.Dir, rec.File, rec.Title = chosen.Name, dir, file, phrase.Title(cmp.Or(req.Title, req.Prompt))
	rec.Direct, rec.Remote = direct, remote
	rec.DirectOnRequest = direct && chosen.View == ""
	rec.ReadOnlyShares = req.withholdsEdits() || req.Isolated || req.ReadOnly || !permit.AllowsEdits(cfg.Permissions)
	return rec, nil
}

// configure returns the configuration in force in a workspace, and the named agent.
func (p *Pool) configure(dir, file, name string) (*config.Config, config.Agent, error) {
	if err := checkPlace(p.opts.Config, dir, file); err != nil {
		return nil, config.Agent{}, err
	}
	cfg, err := p.opts.Reload()
	if err == nil {
		cfg, err = cfg.ForWorkspace(dir)
	}
	if err != nil {
		return nil, config.Agent{}, err
	}
	chosen, err := cfg.Agent(name)
	return cfg, chosen, err
}

// startLeased hands the lease to a new turn, or releases it.
func (p *Pool) startLeased(s *session, rec *store.Record, req Request, queued *turn.Recorder) (*turn.Turn, error) {
	var started bool
	defer func() {
		if !started {
			p.live.release(s, nil)
		}
	}()
	r, err := p.newRun(s, rec, req)
	if err != nil {
		return nil, err
	}
	if r.turn = queued; queued == nil {
		r.turn = turn.New(p.ctx, rec.ID, rec.Agent)
	}
	if err := r.openTurn(); err != nil {
		r.turn.Cancel()
		return nil, err
	}
	p.live.setRun(s, r)
	p.tasks.Go(r.run)
	started = true
	return r.turn.Turn, nil
}

// newRun does everything that can refuse a request, so that a turn fails only for what happens in it.
func (p *Pool) newRun(s *session, rec *store.Record, req Request) (*run, error) {
	if err := p.followMove(s, rec, req.Dir); err != nil {
		return nil, err
	}
	cfg, chosen, err := p.configure(rec.Dir, rec.File, rec.Agent)
	if err != nil {
		return nil, err
	}
	if err := req.checkSession(rec, chosen, cfg.ForcedView); err != nil {
		return nil, requestError{err}
	}
	if chosen.Remote = rec.Remote; s.worker == nil && rec.Remote == "" {
		if _, _, err := chosen.Locate(); err != nil {
			return nil, err
		}
	}
	rules, err := sandbox.NewRules(cfg.Dirs.Home, cfg.Sandbox.DenyCommands, cfg.Sandbox.AllowCommands)
	if err != nil {
		return nil, err
	}
	if s.worker != nil {
		s.worker.rememberMode(chosen, rec) // It may have changed since the last turn.
	}
	restarted, err := p.ensureWorker(s, cfg, chosen, rec)
	if err != nil {
		return nil, err
	}
	r := &run{pool: p, session: s, worker: s.worker, record: rec, request: req, config: chosen}
	if err := r.checkFiles(&req); err != nil {
		return nil, requestError{err}
	}
	if err := take(s.processLock, s.id, goOnThere); err != nil {
		return nil, err
	}
	if err := p.live.takeSlot(s); err != nil {
		return nil, err
	}

	r.policy = permit.Policy{
		Permissions: cfg.Permissions, Rules: rules, Direct: rec.Direct, ReadOnly: req.ReadOnly, Own: ownState(chosen, cfg.Dirs),
	}
	if chosen.ForbidsEdits(cmp.Or(req.Mode, rec.Settings.Mode, chosen.Mode)) {
		r.mode = permit.Planning
	}
	if s.worker.caveat != "" && rec.Turns == 0 {
		r.notes = append(r.notes, s.worker.caveat)
	}
	if restarted {
		r.notes = append(r.notes, chosen.Name+" was started again, since the settings of its sandbox have changed.")
	}
	return r, nil
}

// openTurn stores that the turn has begun.
func (r *run) openTurn() error {
	st, rec, req := r.pool.store, r.record, &r.request
	if err := r.pool.migrate(r.worker.workspace, rec); err != nil {
		return err
	}
	lastEnd := rec.Transcribed
	if st.Unfinished(rec) {
		lastEnd, r.notes = 0, append(r.notes, "The previous turn was cut short when its bridge ended.")
	}
	if rec.Updated.IsZero() {
		rec.Last = store.Outcome{Session: rec.ID, Agent: rec.Agent, Status: string(turn.Running), View: r.worker.view()}
	}
	if err := st.BeginTurn(rec); err != nil {
		return err
	}
	err := r.session.turns.Begin(r.turn, turn.Header{
		Turn: rec.Turns, View: r.worker.view(), Remote: rec.Remote, Dir: rec.Dir,
		Files:  turn.Files{Transcript: st.Transcript(rec.ID), Events: st.Events(rec.ID)},
		Prompt: req.Prompt, Attached: req.Files, Attended: req.Attended, Questions: rec.Questions, LastEnd: lastEnd,
	})
	if err != nil {
		rec.Turns--
		_ = st.Save(rec) // If this fails too, the turn counts as cut short.
		return err
	}
	r.turn.Note(r.notes...)
	return nil
}
