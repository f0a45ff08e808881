package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace"
)

// ErrStalePage refuses an action from a diff that no longer shows what there is.
var ErrStalePage = errors.New("the diff is out of date; see Show changes")

// An Operation is what the user asks to be done with some of a conversation's changes.
type Operation struct {
	workspace.Request
	Keeps  bool // the user has reviewed what it applies
	Edited int  // how many hunks it leaves out because the user has edited them
}

// Expect makes the operation fail unless just these changes are still held.
func (op *Operation) Expect(held change.Diff) {
	op.Shown = held.Text()
	op.Confirm = func(now change.Report) bool {
		return len(now.Changes) == len(held.Changes) && BeyondDiff(now) == BeyondDiff(held.Report)
	}
}

func (op *Operation) reverses() bool {
	return op.Action == change.ActionUndo || op.Action == change.ActionRedo
}

// cause says what the operation means for the marks, given how it went.
func (op *Operation) cause(report change.Report) Cause {
	switch {
	case op.Action != change.ActionApply || op.Branch != "" || !report.Has(change.Applied, change.Unconfirmed):
		return Other
	case op.Keeps:
		return Kept
	}
	return Made
}

// Do runs an operation in the background.
// An editor that takes edits only on demand gets them before its command returns.
func (l *List) Do(id string, op Operation) error {
	var c *Conversation
	var refusal error
	l.update(func() {
		switch c = l.state.Conversation(id); {
		case c == nil || c.Phase == Running:
			refusal = errors.New("the agent is at work; wait for it, or stop it")
		case c.Phase == Settling:
			refusal = errors.New("the last action is not done yet; try again")
		default:
			c.enter(Settling)
		}
	})
	if refusal != nil {
		return refusal
	}
	sent := make(chan struct{})
	started := l.client.Go(func() {
		release := sync.OnceFunc(func() { close(sent) })
		defer release()
		op.ByPerson, op.Editor = true, c.Last.view.OnDemand()
		report, err := l.pool.Review(l.client.Context(), id, op.Request)
		awaitOverdue := l.buffers.Overdue()
		release()
		if report.Changes = c.Last.view.Renamed(report.Changes); l.client.Blocks && awaitOverdue() {
			for i, f := range report.Changes {
				if f.State == change.Unconfirmed {
					report.Changes[i].State = change.Applied
				}
			}
		}
		l.settled(c, op, report, err)
	})
	if started && l.client.EditsOnDemand {
		<-sent
	}
	return nil
}

// settled records how an operation ended, and tells the user.
func (l *List) settled(c *Conversation, op Operation, report change.Report, err error) {
	was := l.Snapshot().Conversation(c.ID)
	l.announceFiles(was, report.Changes)
	l.reload(c.ID, Settling, new(op.cause(report)))
	level, message := client.Warning, ""
	l.update(func() {
		stored := c.stored
		c.enter(Idle)
		c.stored, c.Blocked = stored, nil
		switch {
		case err != nil:
			level, message = describeRefusal(err)
		case op.reverses():
			level, message = c.recordReversal(op, report, was)
		default:
			level, message = describeDecision(op, report, c.Held)
		}
	})
	l.logNotes(was.Last, report.Notes)
	l.Announce(was, level, message)
}

// Announce tells the user what was done with a conversation's changes, and makes that its status.
func (l *List) Announce(of *Conversation, level client.Level, message string) {
	t, message := of.Last, markup.Label(of.Agent)+": "+message
	l.update(func() {
		if c := l.state.Conversation(of.ID); c != nil && c.Phase == Idle {
			t, c.Last.summary = c.Last, message
		}
	})
	l.client.Tell(level, message)
	l.sendStatus(l.status(t))
}

func describeRefusal(err error) (client.Level, string) {
	switch {
	case errors.Is(err, workspace.ErrNothingHeld): // settled from the command line
		return client.Warning, ErrNothingHeld.Error()
	case errors.Is(err, workspace.ErrNotAsShown):
		return client.Warning, ErrStalePage.Error()
	case errors.Is(err, workspace.ErrNothingToUndo), errors.Is(err, workspace.ErrNothingToRedo):
		return client.Warning, err.Error()
	case errors.Is(err, workspace.ErrSelection): // A message has room only for what names the cause.
		return client.Warning, strings.TrimPrefix(err.Error(), workspace.ErrSelection.Error()+": ")
	}
	return client.Error, err.Error()
}

// describeDecision words an apply or a discard, after which some changes may be held.
func describeDecision(op Operation, report, held change.Report) (client.Level, string) {
	var rest string
	if !held.IsEmpty() {
		rest = "; the rest is held"
	}
	switch {
	case op.Action == change.ActionDiscard && op.IsPartial():
		return client.Info, "discarded " + describeHunks(op, report) + rest
	case op.Action == change.ActionDiscard:
		return client.Info, "changes discarded"
	case op.Branch != "" && held.IsEmpty():
		return client.Info, "the commits are on the branch " + op.Branch
	case op.Branch != "":
		return client.Warning, "the commits are on " + op.Branch + "; still held: " + changeNames(held)
	case report.Has(change.Held, change.Conflict):
		return client.Warning, "still held: " + HeldReason(only(report, change.Held, change.Conflict))
	case len(report.Marked) > 0:
		return client.Warning, "resolve the conflict markers in " + path.Base(report.Marked[0])
	}
	level, changed := describeChanges(report)
	return level, cmp.Or(changed, "nothing was left to change") + rest
}

func describeHunks(op Operation, report change.Report) string {
	return phrase.Count(len(op.Hunks), "hunk") + " in " + briefNames(report.Changes)
}

// recordReversal notes how an undo or a redo went in a conversation that was as given, and words it.
func (c *Conversation) recordReversal(op Operation, report change.Report, was *Conversation) (client.Level, string) {
	done, state := "undone", change.Undone
	if op.Action == change.ActionRedo {
		done, state = "redone", change.Applied
	}
	made := only(report, state, change.Unconfirmed)
	what := changeNames(made)
	switch {
	case len(op.Hunks) > 0:
		what = describeHunks(op, made)
	case op.Action == change.ActionUndo && op.Turn > 0:
		what += fmt.Sprintf(" (from turn %d on)", op.Turn)
	case op.Action == change.ActionUndo && was.Applied != nil:
		what += " (" + was.Applied.title + ")"
	}
	switch {
	case made.IsEmpty():
	case op.Action == change.ActionUndo:
		c.undone, c.undoneAt = append(slices.Clip(c.undone), what), time.Now()
	default:
		c.undone = c.undone[:max(0, len(c.undone)-1)]
	}

	left := only(report, change.Applied, change.Undone, change.Conflict)
	left.Changes = filter(left.Changes, func(f change.File) bool { return f.State != state })
	conflicts := report.Changes.In(change.Conflict)
	failed := report.NotUndone || report.NotRedone
	if failed && report.Has(change.Conflict) && !op.Markers {
		c.Blocked = &Blocked{op, len(left.Changes) > len(conflicts) || len(conflicts) == 0 && len(left.Changes) > 0}
	}
	switch {
	case failed && !made.IsEmpty():
		return client.Warning, done + ": " + briefNames(made.Changes) + ", but not " + changeNames(left)
	case c.Blocked != nil && len(conflicts) > 0:
		return client.Warning, "not " + done + ": conflict in " + briefNames(conflicts) + "; see code actions"
	case failed:
		return client.Warning, "not " + done + ": " + HeldReason(left)
	case report.Has(change.Unconfirmed):
		return describeChanges(report)
	case len(report.Marked) > 0:
		return client.Warning, "resolve the conflict markers in " + path.Base(report.Marked[0])
	case len(report.NeedSaving) > 0:
		saved := filter(made.Changes, func(f change.File) bool { return slices.Contains(report.NeedSaving, f.Path) })
		return client.Warning, done + "; save " + briefNames(saved) + " again"
	case op.Edited > 0:
		return client.Info, done + ": " + what + "; what you edited stays"
	}
	return client.Info, done + ": " + what
}
