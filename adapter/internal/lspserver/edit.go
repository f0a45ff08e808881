package lspserver

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
)

// timing holds how long an edit waits for each thing.
type timing struct {
	quiet    time.Duration // a pause in typing
	patience time.Duration // such a pause to come, over all attempts
	answer   time.Duration // the editor's response to anything but an edit
	confirm  time.Duration // the change that shows the edit, and all that is left of one whose caller has given up
}

const maxAttempts = 8

// Why an edit is held or unconfirmed.
const (
	reasonOnDemand   = "this editor takes edits only when you apply them"
	reasonTyping     = "you were still typing in the file"
	reasonCompleting = "a completion was open in the file"
	reasonStopped    = "the edit was stopped before it was sent"
	reasonRefused    = "the editor refused the edit"
	reasonNotReading = "the editor is not responding"
	reasonQuit       = "the editor has quit"
	reasonConflict   = "you changed the same lines"
	reasonUnseen     = "the editor has not confirmed the edit"
	reasonEarlier    = "the editor has not confirmed an earlier edit"
)

// A sentEdit is an edit on its way through the editor.
type sentEdit struct {
	before, after string
	revision      int // of the buffer, when it held before
	version       int32
	seen          bool // the buffer has held after, if only for a moment
}

func held(reason string) editor.Edited {
	return editor.Edited{State: change.Held, Reason: reason}
}

// Edit implements [editor.Editor]. It waits for a pause in typing, merges, sends one versioned edit to one
// buffer, and believes only the change that comes back. It merges and sends again only if the editor
// is known to have dropped the edit. An edit that it calls held is not in the buffer, and never will be.
func (e view) Edit(ctx context.Context, edit editor.Edit) editor.Edited {
	return e.EditAnnounced(ctx, edit, unannounced)
}

func unannounced(editor.Edited) bool { return true }

// EditAnnounced is Edit for a caller in another process, as the link's Announcer describes it.
func (e view) EditAnnounced(ctx context.Context, edit editor.Edit, announce func(editor.Edited) bool) editor.Edited {
	s := e.s
	b, problem := e.target(realPath(edit.Path))
	switch {
	case s.ctx.Err() != nil:
		return held(reasonQuit)
	case b == nil:
		return held(problem)
	case s.profile.editsOnDemand && !e.onDemand:
		return held(reasonOnDemand)
	case s.out.behind():
		return held(reasonNotReading)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.onDemand {
		b.menu = menuGuess{} // the user has left it to give this command
	}
	return s.deliver(ctx, &delivery{Edit: edit, to: b, announce: announce})
}

// A delivery is an edit and the way of it into one buffer, over all attempts.
type delivery struct {
	editor.Edit
	to       *buffer
	announce func(editor.Edited) bool
	crossed  int    // how often an attempt met typing
	obstacle string // why it is held, if time runs out now
}

// deliver makes attempts until one has an outcome, or its patience ends. It releases s.mu to wait.
func (s *server) deliver(ctx context.Context, d *delivery) editor.Edited {
	ctx, cancel := context.WithTimeout(ctx, s.timing.patience)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	b := d.to
	if !s.changed.await(ctx, &s.mu, func() bool { return !b.editing }) {
		return held(reasonEarlier)
	}
	b.editing = true
	defer func() {
		b.editing = false
		s.changed.raise()
	}()
	d.obstacle = reasonStopped
	for d.crossed < maxAttempts && ctx.Err() == nil {
		if !s.profile.editsOnDemand && !s.awaitQuiet(ctx, b) {
			d.obstacle = reasonTyping
			break
		}
		if edited, again := s.attempt(ctx, d); !again {
			return edited
		}
	}
	if s.ctx.Err() != nil {
		return held(reasonQuit)
	}
	return held(d.obstacle)
}

// metTyping counts an attempt that came to nothing because the buffer changed.
func (d *delivery) metTyping() {
	d.crossed++
	d.obstacle = reasonTyping
}

// awaitQuiet releases s.mu until the user pauses in b, and reports whether they did.
func (s *server) awaitQuiet(ctx context.Context, b *buffer) bool {
	for ctx.Err() == nil {
		left := s.timing.quiet - time.Since(b.typedAt)
		if left <= 0 || b.closed {
			return true
		}
		s.awaitFor(ctx, left, func() bool { return b.closed })
	}
	return false
}

// attempt makes one try at an edit.
func (s *server) attempt(ctx context.Context, d *delivery) (_ editor.Edited, again bool) {
	b := d.to
	now := b.snapshot()
	switch {
	case b.closed:
		return held(doubtClosed), false
	case now.UnsafeReason != "":
		return held(now.UnsafeReason), false
	case b.sent != nil && b.sent.revision == b.revision:
		return held(reasonEarlier), false
	}
	sent := &sentEdit{before: now.Text, revision: b.revision, version: max(b.version, s.profile.minVersion)}
	var merges bool
	var edits []text.Edit
	s.unlocked(func() {
		if sent.after, merges = d.Merged(sent.before); s.profile.impliesEOL {
			sent.after = withFinalNewlineOf(sent.before, sent.after)
		}
		edits = text.Edits(sent.before, sent.after, s.encoding)
	})
	switch {
	case b.revision != sent.revision || b.closed:
		d.metTyping()
		return editor.Edited{}, true
	case !merges:
		return editor.Edited{State: change.Conflict, Reason: reasonConflict}, false
	case len(edits) == 0:
		return sent.outcome(change.Applied, ""), false
	case b.menu.endangeredBy(edits):
		d.obstacle = reasonCompleting
		s.tell(protocol.MessageTypeInfo, "acp: an edit waits for the completion; type on, or save")
		s.changed.await(ctx, &s.mu, func() bool { return !b.menu.open || b.closed })
		return editor.Edited{}, true
	}
	return s.send(ctx, d, sent, edits)
}

// send sends an edit, if the caller still wants it, and finds out what became of it.
func (s *server) send(ctx context.Context, d *delivery, sent *sentEdit, edits []text.Edit) (_ editor.Edited, again bool) {
	b := d.to
	var wanted bool
	s.unlocked(func() { wanted = ctx.Err() == nil && d.announce(sent.outcome(change.Unconfirmed, reasonUnseen)) })
	if !wanted || ctx.Err() != nil {
		return held(d.obstacle), false
	}
	answer := refused // as the editor would, had the buffer moved on
	if b.revision == sent.revision && !b.closed {
		// An edit cannot be called back, so the wait for its outcome outlasts the caller's.
		lasting, cancel := outlast(ctx, s.ctx, s.timing.confirm)
		defer cancel()
		b.sent = sent
		s.unlocked(func() { answer = s.applyEdit(lasting, b.uri, sent.version, edits) })
		if edited, dropped := s.confirm(lasting, b, sent, answer); !dropped {
			return edited, false
		}
	}
	s.unlocked(func() { d.announce(held(reasonRefused)) })
	switch {
	case b.revision != sent.revision || b.closed:
		d.metTyping()
	case answer == notNow:
		d.obstacle = reasonCompleting
		s.awaitCompletion(ctx, b, sent.revision)
	default:
		return held(reasonRefused), false
	}
	return editor.Edited{}, true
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

// A verdict is the editor's response to an edit.
type verdict int

const (
	silent   verdict = iota
	accepted         // which means little: Neovim says so of an edit that it skips
	refused
	notNow // refused while a completion is open
)

// applyEdit asks the editor to make edits in one document. A label would stall Neovim.
func (s *server) applyEdit(ctx context.Context, document uri.URI, version int32, edits []text.Edit) verdict {
	params := protocol.ApplyWorkspaceEditParams{Edit: s.wireEdit(document, version, edits)}
	// No shorter deadline than the edit's own: a busy editor refuses late, and only a refusal allows another try.
	var result struct {
		Applied       bool
		FailureReason string
	}
	err := s.call(ctx, protocol.MethodWorkspaceApplyEdit, &params, &result)
	switch _, answered := errors.AsType[*jsonrpc2.Error](err); {
	case err != nil && (!answered || ctx.Err() != nil):
		return silent
	case result.Applied:
		return accepted
	case result.FailureReason != "" && result.FailureReason == s.profile.notNow:
		return notNow
	}
	return refused
}

func (s *server) wireEdit(document uri.URI, version int32, edits []text.Edit) protocol.WorkspaceEdit {
	var plain []protocol.TextEdit
	versioned := &protocol.TextDocumentEdit{}
	versioned.TextDocument.URI, versioned.TextDocument.Version = document, &version
	for _, e := range edits {
		edit := protocol.TextEdit{Range: wireRange(e.Range), NewText: e.Text}
		plain, versioned.Edits = append(plain, edit), append(versioned.Edits, &edit)
	}
	if s.profile.versioned {
		return protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{versioned}}
	}
	return protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{document: plain}}
}

// confirm finds out from the buffer what became of an edit. It has no outcome if the editor surely dropped it.
func (s *server) confirm(ctx context.Context, b *buffer, sent *sentEdit, answer verdict) (_ editor.Edited, dropped bool) {
	if !s.profile.blocks && answer != notNow {
		s.awaitFor(ctx, s.timing.confirm, func() bool { return b.revision != sent.revision || b.closed })
	}
	// Neovim reports an edit hunk by hunk, so anything short of all of it is judged only after a pause.
	for answer == accepted && !sent.seen && b.revision != sent.revision && !b.closed && ctx.Err() == nil && time.Since(b.typedAt) < s.timing.quiet {
		s.awaitFor(ctx, s.timing.quiet-time.Since(b.typedAt), func() bool { return sent.seen || b.closed })
	}
	switch {
	case sent.seen:
		return sent.outcome(change.Applied, ""), false
	case answer == refused || answer == notNow:
		b.sent = nil
		return editor.Edited{}, true
	case b.revision == sent.revision:
		return sent.outcome(change.Unconfirmed, reasonUnseen), false // b.sent stays: it may yet arrive
	}
	b.sent = nil
	current := b.doc.Text()
	var merged string
	var conflicts int
	s.unlocked(func() { merged, conflicts = text.Merge(sent.before, current, sent.after) })
	switch {
	case conflicts == 0 && text.Same(merged, current):
		return sent.outcome(change.Applied, ""), false // it came back together with some typing
	case answer == silent || !s.profile.versioned:
		return sent.outcome(change.Unconfirmed, reasonUnseen), false // what came may be its first hunk
	}
	return editor.Edited{}, true
}

func (e *sentEdit) outcome(state change.State, reason string) editor.Edited {
	return editor.Edited{State: state, Reason: reason, Before: e.before, After: e.after}
}
