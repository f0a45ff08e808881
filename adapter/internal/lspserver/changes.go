package lspserver

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
)

var (
	errNothingHeld   = errors.New("no changes are held")
	errNothingToUndo = errors.New("there is nothing to undo")
	errBusy          = errors.New("the agent is at work; wait for it, or stop it")
	errStalePage     = errors.New("the diff is out of date; see Show changes")
	errEditedPage    = errors.New("edits to the diff cannot be applied; see Show changes")
)

// An outcome runs with s.mu held, records what an operation on changes did, and words it.
type outcome func(c *conversation, report change.Report) (protocol.MessageType, string)

func (s *server) apply(ctx context.Context, args arguments) error {
	var shown string
	c, err := s.claimHeld(ctx, args, func(c *conversation, sc scope) (err error) {
		shown, err = s.shownDiff(c, sc)
		return err
	})
	if c == nil {
		return err
	}
	s.settle(ctx, c, func(e view) (change.Report, error) {
		return s.opts.Pool.Apply(s.ctx, c.id, workspace.ApplyOptions{Editor: e, Markers: args.Markers, ByPerson: true, Shown: shown})
	}, func(c *conversation, report change.Report) (protocol.MessageType, string) {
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
	var shown string
	c, err := s.claimHeld(ctx, args, func(_ *conversation, sc scope) error {
		if sc.page != nil {
			shown = sc.page.diff
		}
		return nil
	})
	if c == nil {
		return err
	}
	s.settle(ctx, c, func(view) (change.Report, error) {
		if shown != "" {
			if diff, _, err := s.opts.Pool.Diff(c.id); err != nil || diff != shown {
				return change.Report{}, cmp.Or(err, workspace.ErrNotAsShown)
			}
		}
		return s.opts.Pool.Discard(c.id)
	}, func(c *conversation, _ change.Report) (protocol.MessageType, string) {
		c.record(nil)
		return protocol.MessageTypeInfo, "changes discarded"
	})
	return nil
}

func (s *server) undo(ctx context.Context, args arguments) error {
	c, err := s.claimApplied(args)
	if err != nil {
		return err
	}
	s.settle(ctx, c, func(e view) (change.Report, error) {
		return s.opts.Pool.Undo(s.ctx, c.id, e)
	}, func(c *conversation, report change.Report) (protocol.MessageType, string) {
		if report.NotUndone {
			return protocol.MessageTypeWarning, "not undone: " + heldReason(inState(report.Changes, change.Applied, change.Conflict))
		}
		title := c.applied.by.title
		c.applied = nil
		if report.Has(change.Unconfirmed) {
			return describeChanges(report.Changes)
		}
		return protocol.MessageTypeInfo, "undone: " + fileNames(report.Changes) + " (" + title + ")"
	})
	return nil
}

// claimHeld returns the conversation whose held changes a command means, for settle, if check lets it.
// It returns neither that nor an error when it has only now found held changes, and announced them.
func (s *server) claimHeld(ctx context.Context, args arguments, check func(*conversation, scope) error) (*conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitRestored(ctx)
	sc, err := s.scopeOf(args)
	if err != nil {
		return nil, err
	}
	c, err := s.holder(sc)
	switch {
	case errors.Is(err, errNothingHeld) && s.restoreNow(ctx, sc):
		return nil, nil
	case err != nil:
		return nil, err
	case sc.oldPage:
		return nil, errStalePage
	case c.busy():
		return nil, errBusy
	}
	if err := check(c, sc); err != nil {
		return nil, err
	}
	c.settling = true
	return c, nil
}

// claimApplied returns the conversation whose changes an undo means, for settle.
func (s *server) claimApplied(args arguments) (*conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scopeOf(args)
	if err != nil {
		return nil, err
	}
	c, err := s.lastChanger(sc)
	switch {
	case err != nil:
		return nil, err
	case c.busy():
		return nil, errBusy
	case args.Turn != 0 && args.Turn != c.applied.by.number:
		return nil, errors.New("a later turn has changed files; see code actions")
	}
	c.settling = true
	return c, nil
}

// settle runs an operation on a claimed conversation's changes in the background.
// An editor that takes edits only on demand gets them before its command returns.
func (s *server) settle(ctx context.Context, c *conversation, operate func(view) (change.Report, error), conclude outcome) {
	sent := make(chan struct{})
	started := s.workers.start(func() {
		release := sync.OnceFunc(func() { close(sent) })
		defer release()
		report, err := operate(view{s: s, conversation: c, onDemand: true})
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
			c.record(nil)
			message = errNothingHeld.Error()
		case errors.Is(err, workspace.ErrNotAsShown):
			message = errStalePage.Error()
		case errors.Is(err, workspace.ErrNothingToUndo):
			c.applied, message = nil, errNothingToUndo.Error()
		default:
			level, message = protocol.MessageTypeError, err.Error()
		}
		c.last.summary = label(c.agent) + ": " + message
		s.publish()
		s.tell(level, c.last.summary)
		s.sendStatus(c.last.status())
	})
	if started && s.profile.editsOnDemand {
		detach(ctx)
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
func (s *server) confirmLate(unseen []*sentEdit, changes change.Set) {
	allSeen := len(unseen) > 0 && s.awaitFor(s.ctx, s.timing.confirm, func() bool {
		return !slices.ContainsFunc(unseen, func(e *sentEdit) bool { return !e.seen })
	})
	for i := range changes {
		if allSeen && changes[i].State == change.Unconfirmed {
			changes[i].State = change.Applied
		}
	}
}
