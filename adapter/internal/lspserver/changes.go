package lspserver

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/workspace"
)

var errNothingHeld = errors.New("no changes are held")

// An outcome runs with s.mu held, records what an operation on changes did, and words it.
type outcome func(c *conversation, report workspace.Report) (protocol.MessageType, string)

func (s *server) apply(ctx context.Context, args arguments) error {
	c := s.claim(args, (*conversation).awaitsDecision)
	if c == nil {
		return errNothingHeld
	}
	s.settle(ctx, c, func(e editor) (workspace.Report, error) {
		return s.opts.Pool.Apply(s.ctx, c.id, workspace.ApplyOptions{Editor: e, Markers: args.Markers, ByPerson: true})
	}, func(c *conversation, report workspace.Report) (protocol.MessageType, string) {
		c.record(report.Changes)
		switch {
		case len(c.held) > 0:
			return protocol.MessageTypeWarning, "still held: " + heldReason(c.held)
		case len(report.Marked) > 0:
			return protocol.MessageTypeWarning, "resolve the conflict markers in " + path.Base(report.Marked[0])
		}
		level, changed := describeChanges(report.Changes)
		return level, cmp.Or(changed, "nothing was left to change")
	})
	return nil
}

func (s *server) discard(ctx context.Context, args arguments) error {
	c := s.claim(args, (*conversation).awaitsDecision)
	if c == nil {
		return errNothingHeld
	}
	s.settle(ctx, c, func(editor) (workspace.Report, error) {
		return s.opts.Pool.Discard(c.id)
	}, func(c *conversation, _ workspace.Report) (protocol.MessageType, string) {
		c.held = nil
		return protocol.MessageTypeInfo, "changes discarded"
	})
	return nil
}

func (s *server) undo(ctx context.Context, args arguments) error {
	c := s.claim(args, (*conversation).canUndo)
	if c == nil {
		return errors.New("there is nothing to undo")
	}
	s.settle(ctx, c, func(e editor) (workspace.Report, error) {
		return s.opts.Pool.Undo(s.ctx, c.id, e)
	}, func(c *conversation, report workspace.Report) (protocol.MessageType, string) {
		if report.NotUndone {
			return protocol.MessageTypeWarning, "not undone: " + heldReason(inState(report.Changes, workspace.Applied, workspace.Conflict))
		}
		c.undoable = false
		if report.Has(workspace.Unconfirmed) {
			return describeChanges(report.Changes)
		}
		return protocol.MessageTypeInfo, "undone"
	})
	return nil
}

// claim returns the latest conversation that fits and that args allow, for settle.
func (s *server) claim(args arguments, fits func(*conversation) bool) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := latest(s.conversations, func(c *conversation) bool { return c.isNamed(args) && fits(c) })
	if c != nil {
		c.settling = true
	}
	return c
}

// settle runs an operation on a claimed conversation's changes in the background.
// An editor that takes edits only on demand gets them before its command returns.
func (s *server) settle(ctx context.Context, c *conversation, operate func(editor) (workspace.Report, error), conclude outcome) {
	sent := make(chan struct{})
	started := s.workers.start(func() {
		release := sync.OnceFunc(func() { close(sent) })
		defer release()
		report, err := operate(editor{s: s, conversation: c, onDemand: true})
		unseen := s.unseenEdits()
		release()
		s.mu.Lock()
		defer s.mu.Unlock()
		if report.Changes = c.renamed(report.Changes); s.profile.blocks {
			s.confirmLate(unseen, report.Changes)
		}
		c.settling = false
		level, message := protocol.MessageTypeWarning, ""
		switch {
		case err == nil:
			level, message = conclude(c, report)
		case errors.Is(err, workspace.ErrNothingHeld): // settled from the command line
			c.held, message = nil, errNothingHeld.Error()
		case errors.Is(err, workspace.ErrNothingToUndo):
			c.undoable, message = false, "there is nothing to undo"
		default:
			level, message = protocol.MessageTypeError, err.Error()
		}
		c.last.summary = label(c.agent) + ": " + message
		s.publish()
		s.tell(level, c.last.summary)
		s.sendStatus(c.last.status())
	})
	if started && s.profile.editsOnDemand {
		jsonrpc2.Async(ctx)
		<-sent
	}
}

// unseenEdits returns the edits that have been sent and have not come back.
func (s *server) unseenEdits() (unseen []*sentEdit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.buffers {
		if b.sent != nil && !b.editing {
			unseen = append(unseen, b.sent)
		}
	}
	return unseen
}

// confirmLate waits for the edits that an editor reports only once its command has returned.
func (s *server) confirmLate(unseen []*sentEdit, changes []workspace.Change) {
	allSeen := len(unseen) > 0 && s.awaitFor(s.ctx, s.timing.confirm, func() bool {
		return !slices.ContainsFunc(unseen, func(e *sentEdit) bool { return !e.seen })
	})
	for i := range changes {
		if allSeen && changes[i].State == workspace.Unconfirmed {
			changes[i].State = workspace.Applied
		}
	}
}
