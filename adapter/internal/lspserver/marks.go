package lspserver

import (
	"errors"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/review"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
)

// focusOf returns what the user sees where a request comes from.
func (s *server) focusOf(o *origin, lines *text.Range) review.Focus {
	b, open := s.buffers.Find(o.document)
	if !open {
		b.Path = buffers.FilePath(o.document)
	}
	switch {
	case o.page != nil && o.page.review != nil:
		return s.review.FocusOn(b, o.page.review, lines)
	case o.page != nil || o.oldPage || o.chat != nil: // It is no file of the project, so it stands for the turn.
		return review.Focus{Lines: lines}
	}
	return s.review.FocusOn(b, nil, lines)
}

func (s *server) reviewAt(o *origin, state conversation.State, lines text.Range) action.Review {
	focus := s.focusOf(o, &lines)
	if o.oldPage {
		return action.Review{}
	}
	return action.Review{Focus: focus, Offers: s.review.Offers(state, o.Scope, focus)}
}

func (s *server) keep(o *origin, args *action.ReviewArgs) error { return s.choose(o, args, true) }

func (s *server) revert(o *origin, args *action.ReviewArgs) error { return s.choose(o, args, false) }

// choose keeps or rejects hunks: those of the page, or else marked ones, or else held ones.
func (s *server) choose(o *origin, args *action.ReviewArgs, keep bool) error {
	wish := review.Wish{Keep: keep, Extent: review.Extent(args.What), Hunks: args.Hunks, Paths: args.Paths}
	if !slices.Contains([]review.Extent{"", review.Hunk, review.File, review.Turn}, wish.Extent) {
		return fmt.Errorf("%q is not hunk, file or turn", args.What)
	} else if o.oldPage {
		return conversation.ErrStalePage
	}
	op := conversation.Operation{Keeps: keep}
	if op.Action = change.ActionDiscard; keep {
		op.Action = change.ActionApply
	}
	state := s.conversations.Snapshot()
	choice, err := s.review.Choose(state, o.Scope, o.focus, wish)
	holds := state.LastConversation(func(c *conversation.Conversation) bool { return o.Has(c.Last) && !c.Held.IsEmpty() }) != nil
	if unmarked := errors.Is(err, review.ErrNotMarked); unmarked && holds || choice.Held && choice.All {
		c, held, refusal := s.held(o, op.Action)
		if c == nil || refusal != nil {
			return refusal
		}
		if op.Expect(held); unmarked {
			choice, err = s.review.ChooseIn(c.ID, review.HeldView(held), o.focus, wish)
		}
	}
	if err != nil {
		return err
	}
	if op.Edited = choice.Edited; !choice.All {
		op.Hunks = choice.Hunks
	}
	if choice.Held {
		return s.conversations.Do(choice.Session, op)
	}
	return s.chooseApplied(choice, op)
}

func (s *server) chooseApplied(choice review.Choice, op conversation.Operation) error {
	s.conversations.Refresh()
	c := s.conversations.Snapshot().Conversation(choice.Session)
	switch {
	case c == nil || choice.All && (c.Applied == nil || c.Applied.SessionTurn != choice.Turn):
		return conversation.ErrStalePage
	case !op.Keeps:
		op.Action = change.ActionUndo
		return s.conversations.Do(c.ID, op)
	}
	s.review.Keep(c.ID, choice.Hunks)
	message := "kept " + phrase.Count(len(choice.Hunks), "hunk")
	if left := s.review.Undecided(c.ID); left > 0 {
		message += fmt.Sprintf("; %d to go", left)
	}
	s.conversations.Announce(c, client.Info, message)
	return nil
}

func (s *server) switchMarks(_ *origin, args *action.MarksArgs) error {
	on, known := map[string]*bool{"": nil, "on": new(true), "off": new(false)}[args.Switch]
	switch {
	case !known:
		return fmt.Errorf("%q is not on or off", args.Switch)
	case s.review.ShowMarks(on):
		s.client.Tell(client.Info, "acp: marks are on")
	default:
		s.client.Tell(client.Info, "acp: marks are off")
	}
	return nil
}
