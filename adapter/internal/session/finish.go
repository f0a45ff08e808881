package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/permit"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// collectChanges finds what the agent changed, and applies, holds or discards it.
func (r *run) collectChanges() {
	if !r.begun {
		return
	}
	r.turn.SetActivity("Collecting the changes")
	r.end.View = r.worker.view() // A remote has only now said whether it contains the agent.
	exposed := r.checkPlacement()
	// Neither a cancel nor the bridge's exit may leave the agent's work unrecorded.
	report, err := r.worker.workspace.Finish(context.WithoutCancel(r.turn.Context()), r.disposition(exposed))
	end := &r.end
	end.Changes, end.Git = report.Changes, report.Git
	r.turn.Note(report.Notes...)
	switch {
	case err != nil:
		end.Status, end.Err = turn.Failed, errors.Join(end.Err, err)
	case end.Status == turn.Done && report.IsEmpty() && !r.turn.Answered():
		end.Status = turn.Incomplete
		r.turn.Note(r.config.Name + " ended its turn with no answer, and no change to apply.")
	}
}

// checkPlacement reports what was replaced under the agent during the turn, and whether the
// agent could from then on reach the workspace itself.
func (r *run) checkPlacement() (exposed bool) {
	w := r.worker
	replaced := w.agent.Replaced()
	switch {
	case len(replaced) == 0:
		return false
	case !w.contained:
		r.turn.Note(phrase.Some(replaced, 3) + " was replaced during the turn, and the agent went on in the old directory.")
		return false
	}
	r.turn.Note("Containment was incomplete: " + phrase.Some(replaced, 3) + " was replaced or removed during the turn, " +
		"and from then on the agent may have seen an old copy, or read and changed the real one.")
	w.agent.Kill() // with whatever it left running
	exposed = !r.record.Direct && slices.ContainsFunc(replaced, func(path string) bool { return paths.Within(path, w.workspace.Root()) })
	if exposed {
		r.end.View = turn.MirrorView
	}
	return exposed
}

func (r *run) disposition(exposed bool) workspace.Ending {
	status := r.end.Status
	end := workspace.Ending{Unfinished: status != turn.Done, Exposed: exposed}
	switch {
	case r.record.Direct: // Its writes have landed already.
	case r.request.Edits == EditsDiscard:
		end.Discard = `edits = "discard"`
	case r.policy.ReadOnly, r.worker.gate.Mode() == permit.Planning:
		end.Discard = "this turn is read-only"
	case !r.policy.KeepsEdits():
		end.Discard = r.policy.String()
	case status == turn.Failed:
		end.Hold = "the turn failed"
	case status != turn.Done:
		end.Hold = "the turn was " + string(status)
	case exposed:
		end.Hold = "the project or its mirror was replaced during the turn"
	case r.request.Edits == EditsPropose, r.request.Isolated:
		end.Hold = "a proposal was asked for"
	}
	return end
}

// storeResult returns the final result, and whether it could be stored.
func (r *run) storeResult() (res turn.Result, stored bool) {
	ws, rec, end := r.worker.workspace, r.record, &r.end
	if end.Err != nil && end.Err.Error() != ws.ToUser(end.Err.Error()) {
		end.Err = translatedError{end.Err, ws.ToUser(end.Err.Error())}
	}
	if held, err := ws.Held(); err == nil {
		rec.Held = held.Count()
		if !r.begun {
			end.Changes, end.Git = held.Changes, held.Git
		}
	}
	res, at, err := r.session.turns.End(r.turn, *end)
	rec.Last, rec.Transcribed, rec.Answer, rec.Questions = outcomeOf(res), at.Size, store.Span(at.Answer), at.Questions
	if err = errors.Join(err, r.pool.store.Save(rec)); err != nil {
		res.Notes = append(res.Notes, fmt.Sprintf("This turn is not fully stored: %v.", err))
	}
	r.pool.opts.Log.Info("turn ended", "session", rec.ID, "agent", res.Agent, "status", res.Status,
		"changes", len(res.Changes), "seconds", res.Seconds, "error", res.Error)
	return res, err == nil
}

// A translatedError shows the user's paths in place of the mirror's.
type translatedError struct {
	cause error
	text  string
}

func (e translatedError) Error() string { return e.text }
func (e translatedError) Unwrap() error { return e.cause }
