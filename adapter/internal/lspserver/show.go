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

// show opens a turn's page or its diff. Nothing else opens a document: one that the user
// does not expect takes the focus, and with it their keystrokes.
func (s *server) show(o *origin, args *action.ShowArgs) error {
	if args.What == action.ShowQuestion {
		t, err := s.conversations.Snapshot().Asker(o.Scope, args.Session, args.Turn, "")
		if err != nil {
			return err
		}
		return s.showQuestion(t)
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
	switch {
	case t == nil:
		return errors.New("there is nothing to show yet")
	case t.Ended():
		return s.open("answer-%d.md", &page{turn: t, text: t.Page()})
	}
	return s.open("progress-%d.md", &page{turn: t, text: t.Fresh().Page()})
}

func (s *server) showQuestion(t *conversation.Turn) error {
	return s.open("question-%d.md", &page{turn: t, text: t.QuestionPage() + "\n", question: t.Result.Question.ID})
}

func (s *server) open(pattern string, p *page) error {
	err := s.pages.write(pattern, p)
	if err == nil {
		s.client.ShowFile(p.path)
	}
	return err
}
