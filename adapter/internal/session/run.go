package session

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/permit"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

// A run takes one turn through its steps, on one goroutine. It holds the session's lease.
type run struct {
	pool    *Pool
	session *session
	worker  *worker
	record  *store.Record
	request Request
	config  config.Agent
	policy  permit.Policy
	mode    permit.Mode // as the turn begins
	notes   []string    // from before it had a recorder
	turn    *turn.Recorder

	steering sync.Mutex // held from giving the agent another prompt until the turn has logged it

	told  int  // how far into the history of changes the prompt tells the agent
	begun bool // the workspace waits for Finish
	end   turn.Ending
}

func (r *run) run() {
	r.guard(r.runAgent)
	r.steering.Lock()
	r.steering.Unlock() //nolint:staticcheck // It only waits.
	r.guard(r.collectChanges)
	var res turn.Result
	var stored bool
	if !r.guard(func() { res, stored = r.storeResult() }) {
		res, _, _ = r.session.turns.End(r.turn, r.end)
	}
	// The session is freed first, so that whoever sees the turn end can start the next.
	r.pool.live.release(r.session, func() {
		if stored {
			r.session.run = nil
		}
		r.turn.Publish(res)
	})
}

// guard turns a panic in step into the failure of this turn alone, and reports whether there was none.
func (r *run) guard(step func()) bool {
	caught := panics.Try(step)
	if caught == nil {
		return true
	}
	r.pool.opts.Log.Error("a turn panicked", "session", r.session.id, "panic", caught.String())
	r.end.Status, r.end.Err = turn.Failed, fmt.Errorf("a fault in acp-bridge itself, which the log has in full: %v", caught.Value)
	r.worker.agent.Kill()
	return false
}

// runAgent has the agent take its turn, and sets the status by how that went.
func (r *run) runAgent() {
	ctx := r.turn.Context()
	gate := r.worker.gate
	gate.Open(r.policy, r.mode)
	outcome, err := r.prompt(ctx)
	if gate.ReportUnasked(r.config.Name); ctx.Err() != nil {
		gate.Close() // Whoever cancels does not want the agent to go on by itself.
	}
	r.worker.rememberMode(r.config, r.record)
	if r.record.Allowed = gate.Allowed(); err == nil {
		r.record.Told = max(r.record.Told, r.told)
	}
	r.end = turn.Ending{Status: turn.Done, Outcome: outcome}
	switch {
	case errors.Is(context.Cause(ctx), turn.ErrFlood):
		r.end.Status, r.end.Err = turn.Failed, turn.ErrFlood
	case ctx.Err() != nil:
		r.end.Status = turn.Cancelled
		if errors.Is(err, acp.ErrUnresponsive) {
			r.turn.Note(r.config.Name + " did not stop when asked, and was killed. The next prompt starts it again.")
		}
	case err != nil:
		r.end.Status, r.end.Err = turn.Failed, err
	case outcome.Stop == acp.Cancelled && gate.Mode() != permit.Editing && r.turn.Result().PlanText != "":
		// Some agents stop like this when their plan is not approved; a plan is what was asked for.
	case outcome.Stop != acp.EndTurn:
		r.end.Status = turn.Incomplete
	}
}

// prompt brings the view up to date, and only then turns to the agent, which reads the
// project's settings as it starts.
func (r *run) prompt(ctx context.Context) (acp.Outcome, error) {
	if err := r.beginView(ctx); err != nil {
		return acp.Outcome{}, err
	}
	blocks, err := r.blocks(ctx, &r.request)
	if err != nil {
		return acp.Outcome{}, err
	}
	place, err := r.placement(ctx)
	if err != nil {
		return acp.Outcome{}, err
	}
	var briefing string
	if r.request.slashCommand() == "" {
		briefing = r.worker.workspace.Briefing()
		var news string
		if news, r.told = r.worker.workspace.News(r.record.Told); news != "" {
			blocks = append(blocks, acp.Block{Kind: acp.BlockResource, URI: "acp-bridge:review", MIME: "text/plain", Text: news})
		}
	}
	memory := memoryOf(r.record)
	defer remember(r.record, memory)
	return r.worker.agent.Prompt(ctx, agent.Request{
		Config: r.configAt(place), Place: place, Blocks: blocks, Briefing: briefing, Memory: memory, Report: auditor{r.turn, r.worker},
		Settings: agent.Settings{Model: r.request.Model, Mode: r.request.Mode, Effort: r.request.Effort},
		Save: func() error {
			remember(r.record, memory)
			return r.pool.store.Save(r.record)
		},
	})
}

// An auditor shows a turn's events to the gate as well.
type auditor struct {
	*turn.Recorder
	worker *worker
}

func (a auditor) Observe(e acp.Event) {
	a.Recorder.Observe(e)
	a.worker.audit(e)
}

func (r *run) beginView(ctx context.Context) error {
	r.makeRoom()
	req, ws := &r.request, r.worker.workspace
	notes, err := ws.Begin(ctx, workspace.Turn{
		Number: r.record.Turns, Editor: req.Editor, Buffers: req.Buffers, Focus: req.Focus, Files: r.files(req), RemoveInstruction: req.Tidy,
		ReadOnly: !r.policy.KeepsEdits(), NoPush: req.withholdsEdits() || req.Isolated || r.mode == permit.Planning,
	})
	if err != nil {
		return err
	}
	r.begun = true
	r.turn.Note(notes...)
	if root := ws.AgentRoot(); root != ws.Root() {
		r.turn.Translate(root, ws.ToUser)
	}
	return nil
}

// makeRoom waits for the session's previous agent to go. If the conversation is bound to a mirror
// that an idle session has taken since, it ends that session's agent too.
func (r *run) makeRoom() {
	r.pool.live.awaitStopped(r.session)
	if dir := r.record.BegunIn; dir != "" && !r.worker.agent.Running() {
		if other := r.pool.live.stopIdleIn(dir); other != nil {
			r.pool.live.awaitStopped(other)
		}
	}
}

// placement says where an agent would be started now.
func (r *run) placement(ctx context.Context) (agent.Placement, error) {
	ws := r.worker.workspace
	prepared, err := ws.Prepare(ctx)
	place := agent.Placement{Dir: prepared.Dir, Root: ws.AgentRoot(), Generation: prepared.Generation, Contained: r.worker.contained, Link: r.worker.link}
	for _, m := range prepared.Mounts {
		place.Mounts = append(place.Mounts, sandbox.Mount(m))
	}
	if place.Dir != r.record.Dir && place.Link == nil {
		r.worker.ownDir.Store(&prepared.Dir)
	}
	return place, err
}

// configAt returns the agent's settings for a place, which may have another path than the project.
func (r *run) configAt(place agent.Placement) config.Agent {
	if place.Dir == r.record.Dir || place.Link != nil || r.record.File != "" {
		return r.config
	}
	return r.config.InCopyOf(r.record.Dir)
}
