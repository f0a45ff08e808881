package conversation

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"sync"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/workspace"
)

// ErrStalePage refuses an action from a diff that no longer shows what is held.
var ErrStalePage = errors.New("the diff is out of date; see Show changes")

// A Diff is all that a page shows of some changes. The zero Diff shows nothing.
type Diff struct {
	Unified string
	Rest    string // a list of what a unified diff cannot show: ignored files, and git
}

// Diff returns the changes that a conversation holds, or else those that it last applied.
func (l *List) Diff(c *Conversation) (Diff, error) {
	unified, report, err := l.pool.Diff(c.ID)
	return Diff{unified, beyondDiff(report)}, err
}

// Apply applies a conversation's held changes as the options say. If some are shown, they must be just those.
func (l *List) Apply(c *Conversation, shown Diff, o workspace.ApplyOptions) error {
	if o.ByPerson, o.Shown = true, shown.Unified; shown != (Diff{}) {
		o.Confirm = func(held change.Report) bool {
			hasDiff := slices.ContainsFunc(held.Changes, func(f change.File) bool { return !f.Ignored })
			return beyondDiff(held) == shown.Rest && (shown.Unified != "" || !hasDiff)
		}
	}
	return l.settle(c.ID, func(e editor.Editor) (change.Report, error) {
		o.Editor = e
		return l.pool.Apply(l.client.Context(), c.ID, o)
	}, func(c *Conversation, report change.Report) (client.Level, string) {
		c.record(report)
		switch {
		case o.Branch != "" && c.Held.IsEmpty():
			return client.Info, "the commits are on the branch " + o.Branch
		case o.Branch != "":
			return client.Warning, "the commits are on " + o.Branch + "; still held: " + changeNames(c.Held)
		case !c.Held.IsEmpty():
			return client.Warning, "still held: " + heldReason(c.Held)
		case len(report.Marked) > 0:
			return client.Warning, "resolve the conflict markers in " + path.Base(report.Marked[0])
		}
		level, changed := describeChanges(report)
		return level, cmp.Or(changed, "nothing was left to change")
	})
}

// Discard drops a conversation's held changes. If some are shown, they must be just those.
func (l *List) Discard(c *Conversation, shown Diff) error {
	return l.settle(c.ID, func(editor.Editor) (change.Report, error) {
		if shown != (Diff{}) {
			if diff, err := l.Diff(c); err != nil || diff != shown {
				return change.Report{}, cmp.Or(err, workspace.ErrNotAsShown)
			}
		}
		return l.pool.Discard(c.ID)
	}, func(c *Conversation, _ change.Report) (client.Level, string) {
		c.Held = change.Report{}
		return client.Info, "changes discarded"
	})
}

// Undo takes back what a conversation last applied.
func (l *List) Undo(c *Conversation) error {
	return l.settle(c.ID, func(e editor.Editor) (change.Report, error) {
		return l.pool.Undo(l.client.Context(), c.ID, e)
	}, func(c *Conversation, report change.Report) (client.Level, string) {
		if report.NotUndone {
			return client.Warning, "not undone: " + heldReason(only(report, change.Applied, change.Conflict))
		}
		title := c.Applied.title
		c.Applied = nil
		if report.Has(change.Unconfirmed) {
			return describeChanges(report)
		}
		return client.Info, "undone: " + changeNames(report) + " (" + title + ")"
	})
}

// An outcome runs with the lock held, records what an operation on changes did, and words it.
type outcome func(*Conversation, change.Report) (client.Level, string)

// settle runs an operation on a conversation's changes in the background.
// An editor that takes edits only on demand gets them before its command returns.
func (l *List) settle(id string, operate func(editor.Editor) (change.Report, error), record outcome) error {
	var c *Conversation
	l.update(func() {
		if c = l.state.LastConversation(func(c *Conversation) bool { return c.ID == id && c.Phase == Idle }); c != nil {
			c.enter(Settling)
		}
	})
	if c == nil {
		return errors.New("the agent is at work; wait for it, or stop it")
	}
	sent := make(chan struct{})
	started := l.client.Go(func() {
		release := sync.OnceFunc(func() { close(sent) })
		defer release()
		report, err := operate(c.Last.view.OnDemand())
		awaitOverdue := l.buffers.Overdue()
		release()
		if report.Changes = c.Last.view.Renamed(report.Changes); l.client.Blocks && awaitOverdue() {
			for i, f := range report.Changes {
				if f.State == change.Unconfirmed {
					report.Changes[i].State = change.Applied
				}
			}
		}
		l.settled(c, report, err, record)
	})
	if started && l.client.EditsOnDemand {
		<-sent
	}
	return nil
}

// settled records how an operation ended, and tells the user.
func (l *List) settled(c *Conversation, report change.Report, err error, record outcome) {
	level, message := client.Warning, ""
	var t *Turn
	l.update(func() {
		switch {
		case err == nil:
			level, message = record(c, report)
		case errors.Is(err, workspace.ErrNothingHeld): // settled from the command line
			c.Held, message = change.Report{}, ErrNothingHeld.Error()
		case errors.Is(err, workspace.ErrNotAsShown):
			message = ErrStalePage.Error()
		case errors.Is(err, workspace.ErrNothingToUndo):
			c.Applied, message = nil, errNothingToUndo.Error()
		default:
			level, message = client.Error, err.Error()
		}
		t, message = c.Last, markup.Label(c.Agent)+": "+message
		t.summary = message
		c.enter(Idle)
	})
	l.logNotes(t, report.Notes)
	l.client.Tell(level, message)
	l.sendStatus(l.status(t))
}
