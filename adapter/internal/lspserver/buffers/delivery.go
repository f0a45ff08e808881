package buffers

import (
	"context"
	"strings"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

const maxAttempts = 8

// A delivery takes an edit into one buffer. It waits for a pause in typing, merges, sends one versioned edit, and
// believes only the change that comes back. It merges and sends again only if the editor is known to have dropped
// the edit. An edit that it calls held is not in the buffer, and never will be.
type delivery struct {
	editor.Edit
	store    *Store
	to       *buffer
	rewrite  Rewriter // if set, it stands in for the Edit
	announce func(editor.Edited) bool
	crossed  int    // how often an attempt met typing
	obstacle string // why it is held, if time runs out now
}

// run makes attempts until one has an outcome, or its patience ends.
func (d *delivery) run(ctx context.Context) editor.Edited {
	c := d.store.client
	ctx, cancel := context.WithTimeout(ctx, d.store.timing.Patience)
	defer cancel()
	defer context.AfterFunc(c.Context(), cancel)()

	if ctx.Err() != nil {
		return held(reasonStopped)
	}
	select {
	case d.to.editing <- struct{}{}:
		defer func() { <-d.to.editing }()
	case <-ctx.Done():
		return held(reasonEarlier)
	}
	d.obstacle = reasonStopped
	for d.crossed < maxAttempts && ctx.Err() == nil {
		if !c.EditsOnDemand && !d.awaitQuiet(ctx, func() bool { return false }) {
			d.obstacle = reasonTyping
			break
		}
		if edited, again := d.attempt(ctx); !again {
			return edited
		}
	}
	if c.Context().Err() != nil {
		return held(reasonQuit)
	}
	return held(d.obstacle)
}

// metTyping reports whether the buffer has moved on from an edit, and counts that.
func (d *delivery) metTyping(e *edit) bool {
	if !d.store.holds(func() bool { return d.to.movedOn(e) }) {
		return false
	}
	d.crossed++
	d.obstacle = reasonTyping
	return true
}

// awaitQuiet waits until the user pauses in the buffer, or closes it, or enough holds. It reports whether it came to that.
func (d *delivery) awaitQuiet(ctx context.Context, enough func() bool) bool {
	s, b := d.store, d.to
	for ctx.Err() == nil {
		var left time.Duration
		s.locked(func() { left = s.timing.Quiet - time.Since(b.typedAt) })
		if left <= 0 || s.awaitFor(ctx, left, func() bool { return b.closed || b.typedAt.IsZero() || enough() }) {
			return true
		}
	}
	return false
}

// draft returns an edit for the buffer as it is, or why it takes none.
func (d *delivery) draft() (_ *edit, obstacle string) {
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	b, now := d.to, d.to.content()
	switch {
	case b.closed:
		return nil, unsafeClosed
	case now.UnsafeReason != "":
		return nil, now.UnsafeReason
	case b.expected() != nil:
		return nil, reasonEarlier
	}
	return &edit{before: now.Text, revision: b.revision, version: max(b.version, d.store.client.MinVersion)}, ""
}

// attempt makes one try at the edit.
func (d *delivery) attempt(ctx context.Context) (_ editor.Edited, again bool) {
	s, b := d.store, d.to
	e, obstacle := d.draft()
	if e == nil {
		return held(obstacle), false
	}
	after, hunks, merges := d.plan(e.before)
	switch e.after = after; {
	case d.metTyping(e):
		return editor.Edited{}, true
	case !merges:
		return editor.Edited{State: change.Conflict, Reason: change.SameLines.Reason().Text}, false
	case len(hunks) == 0:
		return e.applied(), false
	case s.holds(func() bool { return b.menu.endangeredBy(hunks) }):
		d.obstacle = reasonCompleting
		s.client.Tell(client.Info, "acp: an edit waits for the completion; type on, or save")
		s.await(ctx, func() bool { return !b.menu.open || b.closed })
		return editor.Edited{}, true
	}
	return d.send(ctx, e, hunks)
}

// send sends an edit, if the caller still wants it, and finds out what became of it.
func (d *delivery) send(ctx context.Context, e *edit, hunks []text.Edit) (_ editor.Edited, again bool) {
	s, b := d.store, d.to
	if ctx.Err() != nil || !d.announce(e.unconfirmed()) || ctx.Err() != nil {
		return held(d.obstacle), false
	}
	verdict := client.Refused // as the editor would say, had the buffer moved on
	if d.markSent(e) {
		// An edit cannot be called back, so the wait for its outcome outlasts the caller's.
		lasting, cancel := outlast(ctx, s.client.Context(), s.timing.Confirm)
		defer cancel()
		verdict = s.client.ApplyEdit(lasting, b.URI, e.version, hunks)
		if edited, lost := d.confirm(lasting, e, verdict); !lost {
			return edited, false
		}
	}
	d.announce(held(reasonRefused))
	switch {
	case d.metTyping(e):
	case verdict == client.NotNow:
		d.obstacle = reasonCompleting
		s.awaitCompletion(ctx, b, e)
	default:
		return held(reasonRefused), false
	}
	return editor.Edited{}, true
}

// markSent has the buffer expect an edit, unless it has moved on.
func (d *delivery) markSent(e *edit) bool {
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	if d.to.movedOn(e) {
		return false
	}
	e.state, d.to.lastEdit = sent, e
	return true
}

// confirm finds out from the buffer what became of an edit. It has no outcome if the editor surely lost it.
func (d *delivery) confirm(ctx context.Context, e *edit, verdict client.Verdict) (_ editor.Edited, lost bool) {
	s, b := d.store, d.to
	if !s.client.Blocks && verdict != client.NotNow {
		s.awaitFor(ctx, s.timing.Confirm, func() bool { return b.movedOn(e) })
	}
	// Neovim reports an edit hunk by hunk, so anything short of all of it is judged only after a pause.
	if verdict == client.Accepted {
		d.awaitQuiet(ctx, func() bool { return e.state == seen || !b.movedOn(e) })
	}
	refused := verdict == client.Refused || verdict == client.NotNow
	state, current := d.stopWaiting(e, refused)
	switch {
	case state == seen:
		return e.applied(), false
	case state == overdue:
		return e.unconfirmed(), false
	case refused:
		return editor.Edited{}, true
	}
	switch merged, conflicts := text.Merge(e.before, current, e.after); {
	case conflicts == 0 && text.Same(merged, current):
		return e.applied(), false // it came back together with some typing
	case verdict == client.Silent || !s.client.Versioned:
		return e.unconfirmed(), false // what came may be its first hunk
	}
	return editor.Edited{}, true
}

// stopWaiting takes an edit out of the state sent, and returns its new state and the buffer's text.
func (d *delivery) stopWaiting(e *edit, refused bool) (editState, string) {
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	switch {
	case e.state == seen:
	case !refused && d.to.revision == e.revision:
		e.state = overdue
	default:
		e.state = dropped
	}
	return e.state, d.to.doc.Text()
}

// outlast returns a context that ends some time after ctx, or with parent.
func outlast(ctx, parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(by):
			cancel()
		case <-lasting.Done():
		}
	})
	return lasting, func() {
		stop()
		cancel()
	}
}

func withFinalNewlineOf(model, s string) string {
	switch want, has := strings.HasSuffix(model, "\n"), strings.HasSuffix(s, "\n"); {
	case want && !has:
		return s + text.Ending(model)
	case has && !want:
		return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r")
	}
	return s
}
