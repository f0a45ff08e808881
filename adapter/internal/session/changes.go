package session

import (
	"context"
	"errors"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// Apply merges a session's held changes into the workspace.
func (p *Pool) Apply(ctx context.Context, id string, o workspace.ApplyOptions) (change.Report, error) {
	return p.change(ctx, id, func(ws *workspace.Workspace, rec *store.Record) (change.Report, error) {
		if err := p.checkPresent(rec, "sessions apply"); err != nil {
			return change.Report{}, err
		}
		return ws.Apply(ctx, o)
	})
}

// Discard drops a session's held changes.
func (p *Pool) Discard(id string) (change.Report, error) {
	return p.change(context.Background(), id, func(ws *workspace.Workspace, _ *store.Record) (change.Report, error) { return ws.Discard() })
}

// Undo takes back what a session last applied, keeping later work.
func (p *Pool) Undo(ctx context.Context, id string, e editor.Editor) (change.Report, error) {
	return p.change(ctx, id, func(ws *workspace.Workspace, rec *store.Record) (change.Report, error) {
		if err := p.checkPresent(rec, "sessions undo"); err != nil {
			return change.Report{}, err
		}
		return ws.Undo(ctx, e)
	})
}

// change runs an action on a session's changes, and keeps the stored result true.
func (p *Pool) change(ctx context.Context, id string, action func(*workspace.Workspace, *store.Record) (change.Report, error)) (report change.Report, err error) {
	err = p.withChanges(ctx, id, func(ws *workspace.Workspace, rec *store.Record) (err error) {
		if report, err = action(ws, rec); report.IsEmpty() {
			return err
		}
		return errors.Join(err, p.recordChanges(ws, rec, report))
	})
	return report, err
}

func (p *Pool) recordChanges(ws *workspace.Workspace, rec *store.Record, report change.Report) error {
	held, err := ws.Held()
	if err != nil {
		return err
	}
	rec.Held = held.Count()
	ofEarlierTurn := rec.Held > 0 && report.Has(change.Undone)
	if !report.NotUndone && !ofEarlierTurn {
		rec.Last.Changes, rec.Last.Git = report.Changes, report.Git
	}
	return p.store.Save(rec)
}

// withChanges leases a session, and calls use with its workspace. That needs no agent.
func (p *Pool) withChanges(ctx context.Context, id string, use func(*workspace.Workspace, *store.Record) error) error {
	s, rec, err := p.acquireStored(id)
	if err != nil {
		return err
	}
	defer p.live.release(s, nil)
	p.live.awaitStopped(s)
	return p.withWorkspace(ctx, s, rec, use)
}

// withWorkspace calls use, if any, with a leased session's workspace, once that has recovered from any crash.
func (p *Pool) withWorkspace(ctx context.Context, s *session, rec *store.Record, use func(*workspace.Workspace, *store.Record) error) (err error) {
	var ws *workspace.Workspace
	if s.worker != nil {
		ws = s.worker.workspace
	} else {
		if ws, err = p.openStored(rec); err != nil {
			return err
		}
		defer ws.Close()
	}
	if err := p.recover(ctx, ws, rec); err != nil || use == nil {
		return err
	}
	return use(ws, rec)
}

// openStored opens a session's workspace for its changes alone, so the directory may be gone.
func (p *Pool) openStored(rec *store.Record) (*workspace.Workspace, error) {
	cfg := p.opts.Config
	err := checkRoots(cfg, rec.Dir, rec.File)
	if err == nil && !isGone(rec) {
		cfg, err = cfg.ForWorkspace(rec.Dir)
	}
	if err != nil {
		return nil, err
	}
	opts := p.workspaceOptions(cfg, rec, false)
	opts.Remote, _ = p.launcher.NewLink(cfg, config.Agent{Remote: rec.Remote}) // What is held outlasts the remote's table.
	return workspace.Open(opts)
}

// recover finishes what a bridge was doing in a leased session when it died.
func (p *Pool) recover(ctx context.Context, ws *workspace.Workspace, rec *store.Record) error {
	report, err := ws.Recover(ctx)
	if err != nil {
		return err
	}
	if p.store.Unfinished(rec) {
		rec.Last, rec.Answer, rec.Transcribed = interrupted(rec), store.Span{}, p.store.TranscriptSize(rec.ID)
	} else if report.IsEmpty() && len(report.Notes) == 0 {
		return nil
	}
	rec.Last.Notes = append(rec.Last.Notes, report.Notes...)
	if report.IsEmpty() {
		if report, err = ws.Held(); err != nil {
			return err
		}
	}
	return p.recordChanges(ws, rec, report)
}

func interrupted(rec *store.Record) store.Outcome {
	return store.Outcome{
		Session: rec.ID, Agent: rec.Agent, Turn: rec.Turns, View: rec.Last.View, Status: string(turn.Failed),
		Error: "the bridge ended during this turn; the transcript has what the agent had said, and a new prompt goes on from there",
	}
}
