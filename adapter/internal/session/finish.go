package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/workspace"
)

// settleChanges collects what the agent changed, and applies, holds or discards it.
func (r *run) settleChanges(end *ending) {
	if !r.begun {
		return
	}
	r.turn.setActivity("Collecting the changes")
	end.exposed = r.checkPlacement()
	// Neither a cancel nor the bridge's exit may leave the agent's work unrecorded.
	report, err := r.view.Finish(context.WithoutCancel(r.turn.ctx), r.disposition(end.status, end.exposed))
	end.changes = report.Changes
	r.turn.note(report.Notes...)
	if r.view.direct {
		r.turn.note("In the direct view the list of changes may be incomplete: it lacks what the agent's own tools wrote.")
	}
	switch {
	case err != nil:
		end.status, end.err = Failed, errors.Join(end.err, err)
	case end.status == Done && len(end.changes) == 0 && !r.turn.spoke():
		end.status = Incomplete
		r.turn.note(r.agent.Name + " ended its turn with no answer, and no change to apply.")
	}
}

func (r *run) disposition(status Status, exposed bool) workspace.Ending {
	end := workspace.Ending{Unfinished: status != Done, Exposed: exposed}
	switch {
	case r.view.direct: // Its writes have landed already.
	case r.request.Edits == EditsDiscard:
		end.Discard = `edits = "discard"`
	case r.policy.readOnly:
		end.Discard = "this turn is read-only"
	case !r.policy.keepsEdits():
		end.Discard = r.policy.String()
	case status == Failed:
		end.Hold = "the turn failed"
	case status != Done:
		end.Hold = "the turn was " + string(status)
	case exposed:
		end.Hold = "the project or its mirror was replaced during the turn"
	case r.request.Edits == EditsPropose, r.request.Isolated:
		end.Hold = "a proposal was asked for"
	}
	return end
}

// conclude returns the final result, and whether it could be stored.
func (r *run) conclude(end ending) (res Result, stored bool) {
	p, s, rec := r.pool, r.session, r.record
	if end.err != nil && end.err.Error() != r.view.ToUser(end.err.Error()) {
		end.err = translatedError{end.err, r.view.ToUser(end.err.Error())}
	}
	if held, err := r.view.Held(); err == nil {
		rec.Held = len(held.Changes)
		if !r.begun {
			end.changes = held.Changes
		}
	}
	res, err := r.turn.seal(end, rec)
	rec.Last = res
	rec.Last.setAnswer("", span{})
	if err = errors.Join(err, p.store.save(rec)); err != nil {
		res.Notes = append(res.Notes, fmt.Sprintf("This turn is not fully stored: %v.", err))
	}

	p.opts.Log.Info("turn ended", "session", s.id, "agent", res.Agent, "status", res.Status,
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

// seal closes the transcript, notes its state in rec, and returns the final result.
func (t *Turn) seal(end ending, rec *record) (Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.questions) > 0 {
		t.settle(t.questions[0], Answer{}, "Withdrawn")
	}
	t.endMessage()
	res := t.snapshot()
	res.Status, res.StopReason, res.Activity = end.status, string(end.outcome.Stop), ""
	res.Changes, res.Err = end.changes, end.err
	if end.exposed {
		res.View = "mirror"
	}
	if end.err != nil {
		res.Error = end.err.Error()
	}
	if u := end.outcome.Usage; u.Input != 0 || u.Output != 0 || u.Cost != 0 {
		res.Usage = new(usageOf(u))
	}

	t.writeCalls()
	t.transcript.quote(summary(res))
	err := t.transcript.close()
	rec.Transcribed, rec.Answer, rec.Questions = t.transcript.size, t.speech.last(), t.questionCount
	t.transcript = nil
	return res, err
}

// summary is the transcript's last word on a turn.
func summary(res Result) string {
	lines := []string{"Status: " + string(res.Status)}
	if res.Error != "" {
		lines = append(lines, "Error: "+res.Error)
	}
	for _, note := range res.Notes {
		lines = append(lines, "Note: "+note)
	}
	for _, c := range res.Changes {
		lines = append(lines, fmt.Sprintf("Change: %q %s, +%d -%d, %s", c.Path, c.Kind, c.Added, c.Removed, c.State))
	}
	return strings.Join(lines, "\n")
}
