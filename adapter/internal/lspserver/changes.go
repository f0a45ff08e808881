package lspserver

import (
	"cmp"
	"errors"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/review"
	"acpbridge/adapter/internal/workspace"
)

func (s *server) apply(o *origin, args *action.ApplyArgs) error {
	return s.decide(o, workspace.Request{Action: change.ActionApply, Markers: args.Markers, Branch: args.Branch})
}

func (s *server) discard(o *origin, _ *action.Target) error {
	return s.decide(o, workspace.Request{Action: change.ActionDiscard})
}

// decide applies or discards all that is held.
func (s *server) decide(o *origin, r workspace.Request) error {
	c, held, err := s.held(o, r.Action)
	if c == nil || err != nil {
		return err
	}
	op := conversation.Operation{Request: r}
	op.Expect(held)
	return s.conversations.Do(c.ID, op)
}

// held returns the held changes that a command means, if they are no more than the diff that the user takes it to mean:
// that of the page that it was given on, or else for an apply the last one that is still open.
// It returns neither a conversation nor an error when it has only now found held changes, and announced them.
func (s *server) held(o *origin, to change.Action) (*conversation.Conversation, change.Diff, error) {
	sight := s.review.Sight() // before the pages are brought up to date
	s.conversations.Refresh()
	c, err := s.conversations.Snapshot().Holder(o.Scope, func(c *conversation.Conversation) bool {
		shown, err := sight.Of(c)
		return shown != nil || err != nil
	})
	var shown *review.View
	switch {
	case errors.Is(err, conversation.ErrNothingHeld) && s.restore(o):
		return nil, change.Diff{}, nil
	case err != nil:
	case o.oldPage:
		err = conversation.ErrStalePage
	case o.focus.Page != nil && !o.focus.Page.IsHistory():
		if shown = o.focus.View; shown == nil && to == change.ActionApply {
			err = review.ErrEditedPage
		}
	case to == change.ActionApply:
		shown, err = sight.Of(c)
	}
	if err != nil || c.Phase != conversation.Idle { // Then the list refuses.
		return c, change.Diff{}, err
	}
	held, err := s.opts.Pool.Changes(c.ID, change.Selection{})
	if err == nil && shown != nil && !shown.Covers(held) {
		err = conversation.ErrStalePage
	}
	return c, held, err
}

// restore looks again for held changes where a command found none, and reports whether there are any now.
func (s *server) restore(o *origin) bool {
	at, err := s.workplace(o)
	return err == nil && o.Session == "" && s.conversations.Restore(at)
}

func (s *server) undo(o *origin, args *action.UndoArgs) error {
	s.conversations.Refresh()
	c, err := s.conversations.Snapshot().LastApplier(o.Scope)
	switch {
	case err != nil:
		return err
	case args.Turn != 0 && args.Turn != c.Applied.Turn:
		return errors.New("that is no longer the last turn; see code actions")
	case args.From < 0:
		return errors.New("turns count from 1")
	}
	return s.reverse(c, change.ActionUndo, args)
}

func (s *server) redo(o *origin, args *action.UndoArgs) error {
	if args.From != 0 {
		return errors.New("redo takes no turn; it reverses the last undo")
	}
	s.conversations.Refresh()
	c, err := s.conversations.Snapshot().LastUndoer(o.Scope)
	if err != nil {
		return err
	}
	return s.reverse(c, change.ActionRedo, args)
}

// reverse undoes or redoes. A way round conflicts is for the operation that has just met one, if there is such.
func (s *server) reverse(c *conversation.Conversation, do change.Action, args *action.UndoArgs) error {
	op := conversation.Operation{Request: workspace.Request{Action: do, Selection: change.Selection{Turn: args.From}}}
	if (args.Markers || args.Others) && args.From == 0 && c.Blocked != nil && c.Blocked.Action == do {
		op = c.Blocked.Operation
	}
	op.Markers, op.SkipConflicts = args.Markers, args.Others
	return s.conversations.Do(c.ID, op)
}

// showTopic shows a part of the history of the scope's latest conversation.
func (s *server) showTopic(o *origin, topic review.Topic) error {
	found, err := s.conversations.Snapshot().Select(o.Scope, func(*conversation.Conversation) bool { return true })
	if err != nil || len(found) == 0 {
		return cmp.Or(err, review.ErrNoChanges)
	}
	return s.showChanges(found[len(found)-1], topic)
}

func (s *server) showChanges(c *conversation.Conversation, topic review.Topic) (err error) {
	if c == nil {
		return review.ErrNoChanges
	}
	p, pattern := &page{turn: c.Last}, "changes-%d.diff"
	if topic.History {
		pattern = "history-%d.md"
	}
	if p.review, p.text, err = s.review.NewPage(c, topic); err != nil {
		return err
	}
	if err = s.pages.write(pattern, p); err == nil {
		s.review.Show(p.review, p.path)
	}
	return err
}
