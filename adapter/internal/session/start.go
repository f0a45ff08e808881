package session

import (
	"cmp"
	"os"
	"reflect"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

// Start checks the request and starts its turn in the background. The turn belongs to its
// session: it runs until the agent ends it, it is cancelled, or the pool is closed.
func (p *Pool) Start(req Request) (*Turn, error) {
	if err := req.check(); err != nil {
		return nil, requestError{err}
	}
	if p.nested() {
		return nil, ErrNested
	}
	if req.Session != "" {
		s, rec, err := p.claimStored(req.Session)
		if err != nil {
			return nil, err
		}
		return p.startClaimed(s, rec, req)
	}

	rec, err := p.newRecord(req)
	if err != nil {
		return nil, err
	}
	var turn *Turn
	s, err := p.claim(rec.ID)
	if err == nil {
		turn, err = p.startClaimed(s, rec, req)
	}
	if err != nil {
		// A refused request leaves no session behind; what cannot be removed now expires.
		_ = os.RemoveAll(p.store.path(rec.ID))
	}
	return turn, err
}

// claimStored claims a session of an earlier request, and reads its record.
func (p *Pool) claimStored(id string) (*session, *record, error) {
	<-p.tidied
	s, err := p.claim(id)
	if err != nil {
		return nil, nil, err
	}
	rec, err := p.store.load(id)
	if err != nil {
		p.release(s, nil)
		return nil, nil, err
	}
	return s, rec, nil
}

// newRecord gives a new session its id and its directory.
func (p *Pool) newRecord(req Request) (*record, error) {
	dir, file, err := req.place()
	if err != nil {
		return nil, err
	}
	cfg, agent, err := p.configure(dir, file, req.Agent)
	if err != nil {
		return nil, err
	}
	id, err := p.store.create()
	if err != nil {
		return nil, err
	}
	return &record{
		Format: format, ID: id, Agent: agent.Name, Dir: dir, File: file, Title: oneLine(cmp.Or(req.Title, req.Prompt)),
		// A loose file has a mirror of its own in either view.
		Direct:         agent.View == config.Direct && file == "",
		ReadOnlyShares: req.withholdsEdits() || req.Isolated || req.ReadOnly || !permitsEdits(cfg.Permissions),
	}, nil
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
	agent, err := cfg.Agent(name)
	return cfg, agent, err
}

// startClaimed hands the claim to a new turn, or releases it.
func (p *Pool) startClaimed(s *session, rec *record, req Request) (*Turn, error) {
	var r *run
	defer func() {
		if r == nil {
			p.release(s, nil)
		}
	}()
	r, err := p.newRun(s, rec, req)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	s.turn = r.turn
	p.mu.Unlock()
	p.tasks.Go(r.run)
	return r.turn, nil
}

// newRun does everything that can refuse a request, so that a turn fails only for what happens in it.
func (p *Pool) newRun(s *session, rec *record, req Request) (*run, error) {
	if rec.gone() && req.Dir != "" {
		if err := p.move(s, rec, req.Dir); err != nil {
			return nil, err
		}
	}
	if err := p.checkPresent(rec, "run PROMPT --session"); err != nil {
		return nil, err
	}
	cfg, agent, err := p.configure(rec.Dir, rec.File, rec.Agent)
	if err != nil {
		return nil, err
	}
	if err := req.checkSession(rec, agent, cfg.ForcedView); err != nil {
		return nil, requestError{err}
	}
	if s.process == nil {
		if _, _, err := agent.Locate(); err != nil {
			return nil, err
		}
	}
	rules, err := sandbox.NewRules(cfg.Dirs.Home, cfg.Sandbox.DenyCommands, cfg.Sandbox.AllowCommands)
	if err != nil {
		return nil, err
	}
	restarted, err := p.openView(s, cfg, rec)
	if err != nil {
		return nil, err
	}
	if err := req.checkFiles(s.view.Workspace); err != nil {
		return nil, requestError{err}
	}
	const elsewhere = "its agent is running in another bridge; go on there, close it there, or start a new session"
	if err := lock(s.processLock, s.id, elsewhere); err != nil {
		return nil, err
	}
	if err := p.seat(s); err != nil {
		return nil, err
	}

	r := &run{pool: p, session: s, view: s.view, record: rec, request: req, agent: agent}
	r.policy = policy{permissions: cfg.Permissions, rules: rules, direct: rec.Direct}
	r.policy.readOnly = req.ReadOnly || forbidsEdits(cmp.Or(req.Mode, rec.Settings.Mode, agent.Mode))
	_, r.interrupted = p.store.unfinished(rec)
	if rec.Updated.IsZero() {
		rec.Last = Result{Session: rec.ID, Agent: rec.Agent, Status: Running, View: s.view.name()}
		if err := p.store.save(rec); err != nil {
			return nil, err
		}
	}
	if r.turn, err = newTurn(p.ctx, rec, s.view.name(), p.store.path(rec.ID, transcriptFile), req); err != nil {
		return nil, err
	}
	if restarted {
		r.turn.note(agent.Name + " was started again, since the settings of its sandbox have changed.")
	}
	return r, nil
}

// openView gives the session a view with the settings now in force. If it had one with others,
// the agent ends with that one, and openView reports so.
func (p *Pool) openView(s *session, cfg *config.Config, rec *record) (endedAgent bool, err error) {
	contained, err := p.contains(cfg, rec.Direct)
	if err != nil {
		return false, err
	}
	opts := p.workspaceOptions(cfg, rec, contained && !rec.Direct)
	if s.view != nil && s.view.contained == contained && reflect.DeepEqual(s.view.options, opts) {
		return false, nil
	}
	ws, err := workspace.Open(opts)
	if err != nil {
		return false, err
	}
	endedAgent = s.process != nil
	p.closeView(s)
	s.view = &view{Workspace: ws, options: opts, direct: rec.Direct, contained: contained}
	return endedAgent, nil
}

func (p *Pool) workspaceOptions(cfg *config.Config, rec *record, contained bool) workspace.Options {
	opts := workspace.Options{
		Session: rec.ID, File: rec.File,
		Direct: rec.Direct, Contained: contained, ReadOnlyShares: rec.ReadOnlyShares || !permitsEdits(cfg.Permissions),
		Roots: cfg.Roots, Home: cfg.Dirs.Home, Hidden: cfg.Sandbox.Hidden, Share: cfg.Sandbox.Share,
		CacheDir: cfg.Dirs.Cache, StateDir: p.store.path(rec.ID),
	}
	if rec.File == "" {
		opts.Dir = rec.Dir
	}
	return opts
}
