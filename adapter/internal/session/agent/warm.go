package agent

import (
	"cmp"
	"context"

	"github.com/sourcegraph/conc/panics"

	"acpbridge/acp"
)

// A warmUp starts an agent and opens its conversation ahead of a prompt. Its other fields are set once done is closed.
type warmUp struct {
	cancel context.CancelFunc
	done   chan struct{}

	notes  keptNotes
	origin origin
	err    error
}

// keptNotes is a [Reporter] for a time without a turn.
type keptNotes []string

func (k *keptNotes) Note(notes ...string) { *k = append(*k, notes...) }
func (*keptNotes) SetActivity(string)     {}
func (*keptNotes) Prompting(bool)         {}
func (*keptNotes) Observe(acp.Event)      {}
func (*keptNotes) Accepted() bool         { return false }

// Warm does in the background all that Prompt does before it sends a prompt, for an agent that is
// not running. From now on the agent counts as running. The next turn gets the notes.
func (a *Agent) Warm(req Request, notes []string) {
	ctx, cancel := context.WithCancel(a.launcher.ctx)
	w := &warmUp{cancel: cancel, done: make(chan struct{}), notes: notes}
	req.Report = &w.notes
	a.warmUp.Store(w)
	a.launcher.tasks.Go(func() {
		defer cancel()
		x := &exchange{Request: req, agent: a}
		if caught := panics.Try(func() { w.err = x.warm(ctx) }); caught != nil {
			w.err = caught.AsError()
		}
		if w.origin = x.origin; w.err != nil {
			a.stopProcess()
		}
		close(w.done)
		if !a.Running() {
			a.hooks.Exited("")
		}
	})
}

func (x *exchange) warm(ctx context.Context) error {
	if err := x.restart(ctx); err != nil {
		return err
	}
	if err := x.openConversation(ctx); err != nil {
		return err
	}
	_ = x.applySettings(ctx) // The turn tries again, and may have been given others by then.
	x.proc.endTurn(false)
	x.proc.warmed.Store(x.proc.conversation)
	return nil
}

func (a *Agent) isWarming() bool {
	w := a.warmUp.Load()
	if w == nil {
		return false
	}
	select {
	case <-w.done:
		return false
	default:
		return true
	}
}

// takeOverWarmUp waits for the warm-up, if there is one, and makes what it found a part of the turn.
func (x *exchange) takeOverWarmUp(ctx context.Context) error {
	w, waits := x.agent.warmUp.Load(), x.agent.isWarming()
	if w == nil {
		return nil
	}
	if waits {
		x.Report.SetActivity("Starting " + x.Config.Name)
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	x.agent.warmUp.Store(nil)
	x.Report.Note(w.notes...)
	switch {
	case w.err != nil && waits:
		return w.err
	case !x.agent.Running():
	case w.origin == replacing:
		x.Memory.Conversation, x.Memory.Counted = "", acp.Usage{}
	default:
		x.origin = w.origin
	}
	return nil
}

func (a *Agent) endWarmUp() {
	if w := a.warmUp.Load(); w != nil {
		w.cancel()
		<-w.done
	}
}

// AwaitWarm waits until the agent has started, and returns why it has not. It is safe for concurrent use.
func (a *Agent) AwaitWarm(ctx context.Context) error {
	w := a.warmUp.Load()
	if w == nil {
		return nil
	}
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Offer returns the settings and commands of the open conversation, if there is one. It never waits,
// and is safe for concurrent use.
func (a *Agent) Offer() (offer Info, open bool) {
	proc := a.process.Load()
	if proc == nil {
		return Info{}, false
	}
	conversation := cmp.Or(proc.watched.Load(), proc.warmed.Load())
	if conversation == nil {
		return Info{}, false
	}
	now, cancel := context.WithCancel(context.Background())
	cancel()
	offer = Info{Name: proc.launch.agent.Name}
	offer.fill(now, conversation)
	return offer, true
}
