package session

import (
	"context"
	"errors"

	"acpbridge/adapter/internal/workspace"
)

// Diff returns a session's held changes, or else those last applied, as a unified diff and as a
// list. If there are neither, the list tells what became of the last ones.
func (p *Pool) Diff(id string) (diff string, report workspace.Report, err error) {
	err = p.withChanges(context.Background(), id, func(ws *workspace.Workspace, rec *record) (err error) {
		diff, report, err = ws.Diff()
		last := workspace.Report{Changes: rec.Last.Changes}
		switch {
		case report.Has(workspace.Held, workspace.Conflict):
		case diff == "", last.Has(workspace.Applied, workspace.Unconfirmed):
			report = last // It also knows which edits the editor did not confirm.
		default:
			report.Notes = []string{"The last turn left no changes. These are an earlier turn's, which undo would take back."}
		}
		return err
	})
	return diff, report, err
}

// Apply merges a session's held changes into the workspace.
func (p *Pool) Apply(ctx context.Context, id string, o workspace.ApplyOptions) (workspace.Report, error) {
	return p.change(ctx, id, func(ws *workspace.Workspace, rec *record) (workspace.Report, error) {
		if err := p.checkPresent(rec, "sessions apply"); err != nil {
			return workspace.Report{}, err
		}
		return ws.Apply(ctx, o)
	})
}

// Discard drops a session's held changes.
func (p *Pool) Discard(id string) (workspace.Report, error) {
	return p.change(context.Background(), id, func(ws *workspace.Workspace, _ *record) (workspace.Report, error) { return ws.Discard() })
}

// Undo takes back what a session last applied, keeping later work.
func (p *Pool) Undo(ctx context.Context, id string, e workspace.Editor) (workspace.Report, error) {
	return p.change(ctx, id, func(ws *workspace.Workspace, rec *record) (workspace.Report, error) {
		if err := p.checkPresent(rec, "sessions undo"); err != nil {
			return workspace.Report{}, err
		}
		return ws.Undo(ctx, e)
	})
}

// change runs an action on a session's changes, and keeps the stored result true.
func (p *Pool) change(ctx context.Context, id string, action func(*workspace.Workspace, *record) (workspace.Report, error)) (report workspace.Report, err error) {
	err = p.withChanges(ctx, id, func(ws *workspace.Workspace, rec *record) (err error) {
		if report, err = action(ws, rec); len(report.Changes) == 0 {
			return err
		}
		return errors.Join(err, p.recordChanges(ws, rec, report))
	})
	return report, err
}

func (p *Pool) recordChanges(ws *workspace.Workspace, rec *record, report workspace.Report) error {
	held, err := ws.Held()
	if err != nil {
		return err
	}
	rec.Held = len(held.Changes)
	ofEarlierTurn := rec.Held > 0 && report.Has(workspace.Undone)
	if !report.NotUndone && !ofEarlierTurn {
		rec.Last.Changes = report.Changes
	}
	return p.store.save(rec)
}

// withChanges claims a session, and calls use with its workspace. That needs no agent.
func (p *Pool) withChanges(ctx context.Context, id string, use func(*workspace.Workspace, *record) error) error {
	s, rec, err := p.claimStored(id)
	if err != nil {
		return err
	}
	defer p.release(s, nil)
	p.awaitRetirement(s)
	return p.withWorkspace(ctx, s, rec, use)
}

// withWorkspace calls use, if any, with a claimed session's workspace, once that has recovered from any crash.
func (p *Pool) withWorkspace(ctx context.Context, s *session, rec *record, use func(*workspace.Workspace, *record) error) (err error) {
	var ws *workspace.Workspace
	if s.view != nil {
		ws = s.view.Workspace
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
func (p *Pool) openStored(rec *record) (*workspace.Workspace, error) {
	cfg := p.opts.Config
	err := checkRoots(cfg, rec.Dir, rec.File)
	if err == nil && !rec.gone() {
		cfg, err = cfg.ForWorkspace(rec.Dir)
	}
	if err != nil {
		return nil, err
	}
	return workspace.Open(p.workspaceOptions(cfg, rec, false))
}

// recover finishes what a bridge was doing in a claimed session when it died.
func (p *Pool) recover(ctx context.Context, ws *workspace.Workspace, rec *record) error {
	report, err := ws.Recover(ctx)
	if err != nil {
		return err
	}
	size, unfinished := p.store.unfinished(rec)
	if unfinished {
		rec.Last, rec.Answer, rec.Transcribed = interruptedResult(rec), span{}, size
	} else if len(report.Changes) == 0 {
		return nil
	}
	rec.Last.Notes = append(rec.Last.Notes, report.Notes...)
	if len(report.Changes) == 0 {
		if report, err = ws.Held(); err != nil {
			return err
		}
	}
	return p.recordChanges(ws, rec, report)
}

func interruptedResult(rec *record) Result {
	return Result{
		Session: rec.ID, Agent: rec.Agent, View: rec.Last.View, Status: Failed,
		Error: "the bridge ended during this turn; the transcript has what the agent had said, and a new prompt goes on from there",
	}
}
