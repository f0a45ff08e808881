package session

import (
	"context"
	"errors"
	"fmt"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// Review applies, discards, undoes or redoes a selection of a session's changes, and keeps the stored result true.
func (p *Pool) Review(ctx context.Context, id string, r workspace.Request) (report change.Report, err error) {
	err = p.withChanges(ctx, id, func(ws *workspace.Workspace, rec *store.Record) (err error) {
		if err = checkTurn(rec, r.Turn); err == nil && r.Action != change.ActionDiscard {
			err = p.checkPresent(rec, "sessions "+string(r.Action))
		}
		if err != nil {
			return err
		}
		if report, err = ws.Review(ctx, r); report.IsEmpty() {
			return err
		}
		return errors.Join(err, p.recordChanges(ws, rec, lastTurnAfter(ws, rec, r, report)))
	})
	return report, err
}

// Apply is Review with that action.
func (p *Pool) Apply(ctx context.Context, id string, r workspace.Request) (change.Report, error) {
	r.Action = change.ActionApply
	return p.Review(ctx, id, r)
}

// Discard drops all of a session's held changes.
func (p *Pool) Discard(id string) (change.Report, error) {
	return p.Review(context.Background(), id, workspace.Request{Action: change.ActionDiscard})
}

// Undo takes back the turn that a session last applied.
func (p *Pool) Undo(ctx context.Context, id string, e editor.Editor) (change.Report, error) {
	return p.Review(ctx, id, workspace.Request{Action: change.ActionUndo, Editor: e})
}

// checkTurn refuses a turn that the session has not had.
func checkTurn(rec *store.Record, turn int) error {
	if turn > rec.Turns || turn < change.WholeSession {
		return workspace.SelectionError(fmt.Sprintf("session %s has no turn %d: it has had %s", rec.ID, turn, phrase.Count(rec.Turns, "turn")))
	}
	return nil
}

// lastTurnAfter returns the changes of the session's last result, once a request has been carried out.
func lastTurnAfter(ws *workspace.Workspace, rec *store.Record, r workspace.Request, done change.Report) change.Report {
	before := change.Report{Changes: rec.Last.Changes, Git: rec.Last.Git}
	reverses := r.Action == change.ActionUndo || r.Action == change.ActionRedo
	if !r.IsPartial() && !reverses {
		return done
	}
	if held, err := ws.Held(); err == nil && !held.IsEmpty() {
		return held
	}
	if now, err := ws.Changes(change.Selection{Turn: done.Turn}); err == nil && (done.Turn == rec.Turns || before.IsEmpty() || !reverses) {
		return now.Report
	}
	return before
}

// recordChanges stores how many changes are held, and those of the last result.
func (p *Pool) recordChanges(ws *workspace.Workspace, rec *store.Record, last change.Report) error {
	held, err := ws.Held()
	if err != nil {
		return err
	}
	rec.Held, rec.Last.Changes, rec.Last.Git = held.Count(), last.Changes, last.Git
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
	if err := p.migrate(ws, rec); err != nil {
		return err
	}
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
	if report.NotUndone || report.NotRedone {
		report = change.Report{Changes: rec.Last.Changes, Git: rec.Last.Git}
	}
	return p.recordChanges(ws, rec, report)
}

func interrupted(rec *store.Record) store.Outcome {
	return store.Outcome{
		Session: rec.ID, Agent: rec.Agent, Turn: rec.Turns, View: rec.Last.View, Status: string(turn.Failed),
		Error: "the bridge ended during this turn; the transcript has what the agent had said, and a new prompt goes on from there",
	}
}
