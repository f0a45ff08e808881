package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/workspace"
)

// A run drives one turn, from the claim on its session to the stored result.
type run struct {
	pool    *Pool
	session *session
	view    *view
	record  *record
	request Request
	agent   config.Agent
	policy  policy
	turn    *Turn
	grants  grants
	placed  *process // the last process that the turn used

	interrupted bool  // the session's previous turn never ended
	begun       bool  // the workspace waits for Finish
	restored    bool  // the conversation comes from an earlier process
	lost        error // why the stored conversation cannot go on
}

// An ending is what came of the talk with the agent.
type ending struct {
	status  Status
	outcome acp.Outcome
	err     error
	changes []workspace.Change
	exposed bool // containment no longer covered the workspace
}

func (r *run) run() {
	var end ending
	r.guard(&end, func() { end = r.talk() })
	r.guard(&end, func() { r.settleChanges(&end) })
	var res Result
	var stored bool
	r.guard(&end, func() { res, stored = r.conclude(end) })
	if res.Session == "" {
		res = r.turn.Result()
		res.Status, res.Err, res.Error = Failed, end.err, end.err.Error()
		res.Question, res.Activity, res.Changes = nil, "", end.changes
	}
	// The session is freed first, so that whoever sees the turn end can start the next.
	r.turn.stop(nil)
	r.pool.release(r.session, func() {
		if stored {
			r.session.turn = nil
		}
		r.turn.end(res)
	})
}

// guard turns a panic in step into the failure of this turn alone.
func (r *run) guard(end *ending, step func()) {
	caught := panics.Try(step)
	if caught == nil {
		return
	}
	r.pool.opts.Log.Error("a turn panicked", "session", r.session.id, "panic", caught.String())
	end.status, end.err = Failed, fmt.Errorf("a fault in acp-bridge itself, which the log has in full: %v", caught.Value)
	if proc := r.session.process; proc != nil {
		proc.kill()
	}
}

// talk has the agent take its turn, and judges how that went.
func (r *run) talk() ending {
	ctx := r.turn.ctx
	outcome, err := r.converse(ctx)
	end := ending{status: Done, outcome: outcome}
	switch {
	case errors.Is(context.Cause(ctx), errFlood):
		end.status, end.err = Failed, errFlood
	case ctx.Err() != nil:
		end.status = Cancelled
		if errors.Is(err, acp.ErrUnresponsive) {
			r.turn.note(r.agent.Name + " did not stop when asked, and was killed. The next prompt starts it again.")
		}
	case err != nil:
		end.status, end.err = Failed, err
	case outcome.Stop != acp.EndTurn:
		end.status = Incomplete
	}
	if proc := r.session.process; proc != nil {
		proc.current.Store(nil)
		if proc.cancelled = ctx.Err() != nil; proc.cancelled {
			proc.terminals.KillAll()
		}
	}
	return end
}

func (r *run) converse(ctx context.Context) (acp.Outcome, error) {
	if r.interrupted {
		r.turn.note("The previous turn was cut short when its bridge ended.")
	}
	if proc := r.session.process; proc != nil && proc.ended() {
		r.dropProcess()
	}
	prompt, err := r.sync(ctx)
	if err != nil {
		return acp.Outcome{}, err
	}
	// Only now, since an agent reads the project's settings as it starts.
	warm, err := r.ensureProcess(ctx)
	if err != nil {
		return acp.Outcome{}, err
	}
	outcome, err := r.prompt(ctx, prompt)
	if ctx.Err() != nil || r.turn.heard() {
		return outcome, err
	}

	// The agent gave no sign of having taken the prompt, so it is safe to send it once more.
	switch {
	case warm && errors.Is(err, acp.ErrClosed):
		r.turn.note(r.agent.Name + " had ended since its last turn, and was started again.")
	case warm && err == nil && r.session.process.cancelled:
		// Some agents answer nothing after a cancel, until their conversation is restored.
	case r.restored && outcome.Stop == acp.Refusal:
		r.restored, r.lost = false, errors.New("the agent restored the conversation, then refused to go on with it")
	default:
		return outcome, err
	}
	if err := r.relaunch(ctx); err != nil {
		return acp.Outcome{}, err
	}
	return r.prompt(ctx, prompt)
}

// sync brings the view up to date, and returns the prompt.
func (r *run) sync(ctx context.Context) ([]acp.Block, error) {
	r.pool.awaitRetirement(r.session)
	req := &r.request
	notes, err := r.view.Begin(ctx, workspace.Turn{
		Editor: req.Editor, Buffers: req.Buffers, Focus: req.Focus, Files: r.files(), Tidy: req.Tidy,
		ReadOnly: !r.policy.keepsEdits(),
	})
	if err != nil {
		return nil, err
	}
	r.begun = true
	r.turn.note(notes...)
	if root := r.view.AgentRoot(); root != r.view.Root() {
		r.turn.translate(root, r.view.ToUser)
	}
	return r.blocks(ctx)
}

// prompt sends the prompt to the running process, opening its conversation first if need be.
func (r *run) prompt(ctx context.Context, prompt []acp.Block) (acp.Outcome, error) {
	if err := r.openConversation(ctx); err != nil {
		return acp.Outcome{}, err
	}
	proc := r.session.process
	proc.current.Store(r)
	var outcome acp.Outcome
	err := r.applySettings(ctx)
	if err == nil {
		err = r.rememberConversation()
	}
	if err == nil {
		r.turn.setActivity("Waiting for " + r.agent.Name)
		outcome, err = proc.conversation.Prompt(ctx, prompt, r.turn.observe)
		r.record.Counted = usageOf(proc.conversation.Counted())
	}
	switch {
	case err == nil:
		return outcome, nil
	case errors.Is(err, acp.ErrAuthRequired):
		return outcome, r.pool.startFailure(proc, r.agent, err)
	}
	return outcome, fmt.Errorf("%s: %w", r.agent.Name, proc.explain(err))
}
