package lspserver

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

// timing holds how long an edit waits for each thing.
type timing struct {
	quiet    time.Duration // a pause in typing
	patience time.Duration // such a pause to come, over all attempts
	answer   time.Duration // the editor's response to anything but an edit
	confirm  time.Duration // the change that shows the edit
}

const maxAttempts = 8

// Why an edit is held or unconfirmed.
const (
	reasonOnDemand   = "this editor takes edits only when you apply them"
	reasonTyping     = "you were still typing in the file"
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

func held(reason string) workspace.Edited {
	return workspace.Edited{State: workspace.Held, Reason: reason}
}

// Edit implements [workspace.Editor]. It waits for a pause in typing, merges, sends one versioned edit to one
// buffer, and believes only the change that comes back. It merges and sends again only if a newer
// version shows that the editor dropped the edit.
func (e editor) Edit(ctx context.Context, edit workspace.Edit) workspace.Edited {
	s := e.s
	ctx, cancel := context.WithTimeout(ctx, s.timing.patience)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	b := e.target(edit.Path)
	switch {
	case s.ctx.Err() != nil:
		return held(reasonQuit)
	case b == nil:
		return held(doubtClosed)
	case s.profile.editsOnDemand && !e.onDemand:
		return held(reasonOnDemand)
	case s.out.behind():
		return held(reasonNotReading)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.changed.await(ctx, &s.mu, func() bool { return !b.editing }) {
		return held(reasonEarlier)
	}
	b.editing = true
	defer func() {
		b.editing = false
		s.changed.raise()
	}()
	for range maxAttempts {
		if !s.profile.editsOnDemand && !s.awaitQuiet(ctx, b) {
			break
		}
		if edited, again := s.attempt(ctx, b, edit); !again {
			return edited
		}
	}
	if s.ctx.Err() != nil {
		return held(reasonQuit)
	}
	return held(reasonTyping)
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
func (s *server) attempt(ctx context.Context, b *buffer, edit workspace.Edit) (_ workspace.Edited, again bool) {
	now := b.snapshot()
	switch {
	case b.closed:
		return held(doubtClosed), false
	case now.Doubt != "":
		return held(now.Doubt), false
	case b.sent != nil && b.sent.revision == b.revision:
		return held(reasonEarlier), false
	}
	sent := &sentEdit{before: now.Text, revision: b.revision, version: max(b.version, s.profile.minVersion)}
	var merges bool
	var edits []text.Edit
	s.unlocked(func() {
		if sent.after, merges = edit.Merged(sent.before); s.profile.impliesEOL {
			sent.after = withFinalNewlineOf(sent.before, sent.after)
		}
		edits = text.Edits(sent.before, sent.after, s.encoding)
	})
	switch {
	case b.revision != sent.revision || b.closed:
		return workspace.Edited{}, true
	case !merges:
		return workspace.Edited{State: workspace.Conflict, Reason: reasonConflict}, false
	case len(edits) == 0:
		return sent.outcome(workspace.Applied, ""), false
	}
	b.sent = sent
	var refused bool
	s.unlocked(func() { refused = s.send(ctx, b.uri, sent.version, edits) })
	return s.confirm(ctx, b, sent, refused)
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

// send asks the editor to make edits in one document, and reports whether it said no.
// Its yes means nothing: Neovim says so of an edit that it skips. A label would stall Neovim.
func (s *server) send(ctx context.Context, document uri.URI, version int32, edits []text.Edit) (refused bool) {
	var plain []protocol.TextEdit
	versioned := &protocol.TextDocumentEdit{}
	versioned.TextDocument.URI, versioned.TextDocument.Version = document, &version
	for _, e := range edits {
		edit := protocol.TextEdit{Range: wireRange(e.Range), NewText: e.Text}
		plain, versioned.Edits = append(plain, edit), append(versioned.Edits, &edit)
	}
	var params protocol.ApplyWorkspaceEditParams
	if s.profile.versioned {
		params.Edit.DocumentChanges = []protocol.DocumentChange{versioned}
	} else {
		params.Edit.Changes = map[uri.URI][]protocol.TextEdit{document: plain}
	}
	// No shorter deadline than the edit's own: a busy editor refuses late, and only a refusal allows another try.
	var result struct{ Applied bool }
	err := s.call(ctx, protocol.MethodWorkspaceApplyEdit, &params, &result)
	_, answered := errors.AsType[*jsonrpc2.Error](err)
	return answered && ctx.Err() == nil || err == nil && !result.Applied
}

// confirm finds out from the buffer what became of an edit.
func (s *server) confirm(ctx context.Context, b *buffer, sent *sentEdit, refused bool) (_ workspace.Edited, again bool) {
	if !s.profile.blocks {
		s.awaitFor(ctx, s.timing.confirm, func() bool { return b.revision != sent.revision || b.closed })
	}
	// Neovim reports an edit hunk by hunk, so anything short of all of it is judged only after a pause.
	for !sent.seen && b.revision != sent.revision && !b.closed && ctx.Err() == nil && time.Since(b.typedAt) < s.timing.quiet {
		s.awaitFor(ctx, s.timing.quiet-time.Since(b.typedAt), func() bool { return sent.seen || b.closed })
	}
	switch {
	case sent.seen:
		return sent.outcome(workspace.Applied, ""), false
	case b.revision == sent.revision && !refused:
		return sent.outcome(workspace.Unconfirmed, reasonUnseen), false // b.sent stays: it may yet arrive
	}
	b.sent = nil
	if b.revision == sent.revision {
		return held(reasonRefused), false
	}
	current := b.doc.Text()
	var merged string
	var conflicts int
	s.unlocked(func() { merged, conflicts = text.Merge(sent.before, current, sent.after) })
	switch {
	case !refused && conflicts == 0 && text.Same(merged, current):
		return sent.outcome(workspace.Applied, ""), false // it came back together with some typing
	case !refused && !s.profile.versioned:
		return sent.outcome(workspace.Unconfirmed, reasonUnseen), false
	}
	return workspace.Edited{}, true
}

func (e *sentEdit) outcome(state workspace.State, reason string) workspace.Edited {
	return workspace.Edited{State: state, Reason: reason, Before: e.before, After: e.after}
}
