package session

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/remote"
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
	link      *remote.Link                   // nil on this machine
	contained bool                           // on this machine
	caveat    string                         // why it is not, if other agents are
	settings  atomic.Pointer[agent.Settings] // as last logged
	ownDir    atomic.Pointer[string]         // where the agent works, if that is a mirror's own path on this machine
}

func (w *worker) view() string {
	switch {
	case w.options.Direct:
		return turn.DirectView
	case w.contained, w.link != nil && w.link.Contained():
		return turn.ContainedView
	}
	return turn.MirrorView
}

func (w *worker) audit(e acp.Event) {
	if e.Kind == acp.EventTool {
		w.gate.Audit(e.Tool)
	}
}

// followSettings keeps the gate and the log in step with the agent's settings.
func (w *worker) followSettings(turns *turn.Sequence, cfg config.Agent, now agent.Settings) {
	if last := w.settings.Swap(&now); last == nil || *last != now {
		turns.LogSettings(now.Model, now.Mode, now.Effort)
	}
	if now.Mode == "" {
		return
	}
	if !w.gate.FollowMode(cfg.ForbidsEdits(now.Mode)) {
		turns.Note(cfg.Name + " left its read-only mode without your answer, so its edits are still rejected.")
	}
	if !cfg.KnownMode(now.Mode) {
		turns.Note(fmt.Sprintf("The bridge does not know the mode %q, in which %s may act without asking.", phrase.Title(now.Mode), cfg.Name))
	}
}

// rememberMode makes a move into or out of a read-only mode last, if the gate went along with it.
func (w *worker) rememberMode(cfg config.Agent, rec *store.Record) {
	current := w.agent.Mode()
	was, is := cfg.ForbidsEdits(cmp.Or(rec.Settings.Mode, cfg.Mode)), cfg.ForbidsEdits(current)
	if current == "" || was == is || is == (w.gate.Mode() == permit.Editing) {
		return
	}
	if rec.Settings.Mode = current; cfg.NeverAsks(current) {
		rec.Settings.Mode = cfg.AskingMode
	}
}

// ownState returns the places that an agent may write to, less those so wide that they hold more than its own state.
func ownState(cfg config.Agent, dirs config.Dirs) []string {
	if cfg.Remote != "" {
		return nil // These are this machine's.
	}
	return slices.DeleteFunc(slices.Clone(cfg.Writable), func(dir string) bool {
		return slices.ContainsFunc([]string{dirs.Home, dirs.Config, dirs.State, dirs.Cache}, func(other string) bool { return paths.Within(dir, other) })
	})
}

// ensureWorker gives a leased session a worker with the settings now in force. If it had one
// with others, that is stopped, and ensureWorker reports whether its agent was running.
func (p *Pool) ensureWorker(s *session, cfg *config.Config, chosen config.Agent, rec *store.Record) (stoppedAgent bool, err error) {
	var contained bool
	var caveat string
	link, err := p.launcher.NewLink(cfg, chosen)
	if err == nil && link == nil {
		contained, caveat, err = p.launcher.Contains(cfg, chosen, rec.Direct && !rec.DirectOnRequest)
	}
	if err != nil {
		return false, err
	}
	opts := p.workspaceOptions(cfg, rec, contained && !rec.Direct)
	old := s.worker
	if old != nil && old.contained == contained && reflect.DeepEqual(old.options, opts) && old.link.Equal(link) {
		return false, nil
	}
	linked := opts
	linked.Remote = link
	ws, err := workspace.Open(linked)
	if err != nil {
		return false, err
	}
	stoppedAgent = old != nil && old.agent.Running()
	p.live.stopWorker(s)
	w := &worker{gate: permit.NewGate(ws, &s.turns, rec.Allowed), workspace: ws, options: opts, link: link, contained: contained, caveat: caveat}
	w.agent = p.launcher.NewAgent(s.id, agent.Hooks{
		Client: func(terminals agent.Terminals) acp.Client { return w.gate.Client(terminals) },
		Background: func(e acp.Event) {
			s.turns.Observe(e)
			w.audit(e)
		},
		Settings: func(cfg config.Agent, now agent.Settings) { w.followSettings(&s.turns, cfg, now) },
		Exited:   func(stderr string) { p.live.agentExited(s, stderr) },
	})
	s.worker = w
	s.agent.Store(w.agent)
	return stoppedAgent, nil
}

func (p *Pool) workspaceOptions(cfg *config.Config, rec *store.Record, contained bool) workspace.Options {
	opts := workspace.Options{
		Session: rec.ID, File: rec.File,
		Direct: rec.Direct, Contained: contained, ReadOnlyShares: rec.ReadOnlyShares || !permit.AllowsEdits(cfg.Permissions),
		Roots: cfg.Roots, Home: cfg.Dirs.Home, Hidden: cfg.Sandbox.Hidden, Share: cfg.Sandbox.Share, Reveal: cfg.Sandbox.Reveal,
		CacheDir: cfg.Dirs.Cache, StateDir: p.store.Path(rec.ID), Watchers: &p.watchers, ScanUpTo: workspace.FewFiles,
	}
	if rec.File == "" {
		opts.Dir = rec.Dir
	}
	return opts
}
