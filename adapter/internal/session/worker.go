package session

import (
	"reflect"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/permit"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// A worker is a session's agent, with the workspace that it works in and the gate that its
// requests pass. They start and stop together.
type worker struct {
	agent     *agent.Agent
	gate      *permit.Gate
	workspace *workspace.Workspace
	options   workspace.Options
	contained bool
}

func (w *worker) view() string {
	switch {
	case w.options.Direct:
		return turn.DirectView
	case w.contained:
		return turn.ContainedView
	}
	return turn.MirrorView
}

func (w *worker) stop() error {
	w.agent.Stop()
	return w.workspace.Close()
}

// ensureWorker gives a leased session a worker with the settings now in force. If it had one
// with others, that is stopped, and ensureWorker reports whether its agent was running.
func (p *Pool) ensureWorker(s *session, cfg *config.Config, rec *store.Record) (stoppedAgent bool, err error) {
	contained, err := p.launcher.Contains(cfg, rec.Direct)
	if err != nil {
		return false, err
	}
	opts := p.workspaceOptions(cfg, rec, contained && !rec.Direct)
	old := s.worker
	if old != nil && old.contained == contained && reflect.DeepEqual(old.options, opts) {
		return false, nil
	}
	ws, err := workspace.Open(opts)
	if err != nil {
		return false, err
	}
	stoppedAgent = old != nil && old.agent.Running()
	p.live.stopWorker(s)
	gate := new(permit.Gate)
	exited := func(stderr string) { p.live.agentExited(s, stderr) }
	s.worker = &worker{p.launcher.NewAgent(s.id, gate.Client, exited), gate, ws, opts, contained}
	return stoppedAgent, nil
}

func (p *Pool) workspaceOptions(cfg *config.Config, rec *store.Record, contained bool) workspace.Options {
	opts := workspace.Options{
		Session: rec.ID, File: rec.File,
		Direct: rec.Direct, Contained: contained, ReadOnlyShares: rec.ReadOnlyShares || !permit.AllowsEdits(cfg.Permissions),
		Roots: cfg.Roots, Home: cfg.Dirs.Home, Hidden: cfg.Sandbox.Hidden, Share: cfg.Sandbox.Share, Reveal: cfg.Sandbox.Reveal,
		CacheDir: cfg.Dirs.Cache, StateDir: p.store.Path(rec.ID),
	}
	if rec.File == "" {
		opts.Dir = rec.Dir
	}
	return opts
}
