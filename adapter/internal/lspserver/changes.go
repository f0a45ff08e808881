package lspserver

import (
	"cmp"
	"errors"
	"os"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

// apply does no more than the diff that the user takes it to mean: that of
// the page that the command was given on, or else the last one that is still open.
func (s *server) apply(o *origin, args *action.ApplyArgs) error {
	c, err := s.holder(o)
	if c == nil {
		return err
	}
	p := s.pages.lastDiff(c)
	if o.page != nil && o.page.diff != (conversation.Diff{}) {
		p = o.page
	}
	var shown conversation.Diff
	switch {
	case p == nil:
	case s.isEdited(p):
		return errors.New("edits to the diff cannot be applied; see Show changes")
	case p == o.page || s.isInView(p):
		shown = p.diff
	}
	return s.conversations.Apply(c, shown, workspace.ApplyOptions{Markers: args.Markers, Branch: args.Branch})
}

func (s *server) discard(o *origin, _ *action.Target) error {
	c, err := s.holder(o)
	if c == nil {
		return err
	}
	return s.conversations.Discard(c, cmp.Or(o.page, &page{}).diff)
}

func (s *server) undo(o *origin, args *action.Target) error {
	c, err := s.conversations.Snapshot().LastApplier(o.Scope)
	if err != nil {
		return err
	}
	if args.Turn != 0 && args.Turn != c.Applied.Turn {
		return errors.New("a later turn has changed files; see code actions")
	}
	return s.conversations.Undo(c)
}

// holder returns the conversation whose held changes a command means.
// It returns neither that nor an error when it has only now found held changes, and announced them.
func (s *server) holder(o *origin) (*conversation.Conversation, error) {
	s.conversations.Refresh()
	c, err := s.conversations.Snapshot().Holder(o.Scope, func(c *conversation.Conversation) bool {
		p := s.pages.lastDiff(c)
		return p != nil && s.isInView(p)
	})
	switch {
	case errors.Is(err, conversation.ErrNothingHeld) && s.restore(o):
		return nil, nil
	case err == nil && o.oldPage:
		return nil, conversation.ErrStalePage
	}
	return c, err
}

// restore looks again for held changes where a command found none, and reports whether there are any now.
func (s *server) restore(o *origin) bool {
	at, err := s.workplace(o)
	return err == nil && o.Session == "" && s.conversations.Restore(at)
}

// isInView reports whether a page may be on the screen. The server is not attached to a page in every editor.
func (s *server) isInView(p *page) bool {
	id := s.pages.openedAs(p)
	return id == "" || s.buffers.Snapshot(id) != nil
}

func (s *server) isEdited(p *page) bool {
	if saved, err := os.ReadFile(p.path); err == nil && !text.Same(string(saved), p.text) {
		return true
	}
	b := s.buffers.Snapshot(s.pages.openedAs(p))
	return b != nil && b.Edited
}
