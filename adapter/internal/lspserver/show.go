package lspserver

import (
	"cmp"
	"errors"
	"fmt"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/review"
)

// show opens the conversation at a turn, or a diff. Only a command opens a document: one that the user
// does not expect takes the focus, and with it their keystrokes.
func (s *server) show(o *origin, args *action.ShowArgs) error {
	if args.What == action.ShowQuestion {
		t, err := s.conversations.Snapshot().Asker(o.Scope, args.Session, args.Turn, "")
		if err != nil {
			return err
		}
		return s.showTurn(t)
	}
	s.conversations.Refresh()
	if topic, ok := args.Topic(); ok {
		return s.showTopic(o, topic)
	}
	holds := func(c *conversation.Conversation) bool { return o.Has(c.Last) && c.AwaitsDecision() }
	if args.What == action.ShowChanges && s.conversations.Snapshot().LastConversation(holds) == nil {
		s.restore(o)
	}
	state := s.conversations.Snapshot()
	last := func(ended bool) *conversation.Turn {
		return state.LastTurn(func(t *conversation.Turn) bool {
			return t.Ended() == ended && (ended || !state.IsQueued(t)) && (args.Turn == t.Number || args.Turn == 0 && o.Has(t))
		})
	}
	running, ended, held := last(false), last(true), state.LastConversation(holds)
	t := cmp.Or(running, ended)
	lastEditIsHeld := running == nil && ended != nil && held != nil && held.Last.Number == ended.Number && ended.Action.Result == config.ResultEdit
	switch what := args.What; {
	case what == action.ShowChanges || what == "" && lastEditIsHeld:
		if held == nil {
			held, _ = state.LastApplier(o.Scope)
		}
		return s.showChanges(held, review.Topic{})
	case what == action.ShowAnswer:
		t = cmp.Or(ended, running)
	case what != action.ShowProgress && what != "":
		return fmt.Errorf("cannot show %q; try answer, changes, history, progress or question", what)
	}
	if t == nil {
		return errors.New("there is nothing to show yet")
	}
	return s.showTurn(t)
}

// showTurn opens the conversation document at a turn's question, if one waits, and else at its answer.
func (s *server) showTurn(t *conversation.Turn) error {
	c, err := s.chats.Of(t.Place)
	if err != nil {
		return err
	}
	return c.ShowTurn(t)
}
