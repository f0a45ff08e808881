package action

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/review"
)

// ReviewArgs are those of acp.keep and acp.revert.
type ReviewArgs struct {
	Target
	What  string   `json:"what,omitempty"` // hunk, file or turn
	Hunks []string `json:"hunks,omitempty"`
	Paths []string `json:"paths,omitempty"`
}

// UndoArgs are those of acp.undo and acp.redo.
type UndoArgs struct {
	Target
	From    int  `json:"from,omitempty"`    // undo this turn, as the session numbers them, and all later ones
	Markers bool `json:"markers,omitempty"` // write conflicts between markers
	Others  bool `json:"others,omitempty"`  // leave out the files that conflict

	word string // From, or the session
}

// MarksArgs are those of acp.marks.
type MarksArgs struct {
	Target
	Switch string `json:"switch,omitempty"` // on or off
}

func (a *ReviewArgs) words() *string { return &a.What }
func (a *UndoArgs) words() *string   { return &a.word }
func (a *MarksArgs) words() *string  { return &a.Switch }

// Where implements [Args].
func (a *UndoArgs) Where() *Target {
	if turn, ok := turnNumber(a.word); ok {
		a.From = turn
	} else {
		a.Session = cmp.Or(a.Session, a.word)
	}
	return &a.Target
}

// turnNumber reads a word as the number of a turn. A session's id may have only digits too, but has more.
func turnNumber(word string) (turn int, ok bool) {
	turn, err := strconv.Atoi(word)
	return turn, err == nil && turn > 0 && len(word) < 6
}

// Topic returns the page of history that the arguments ask for, if they ask for one.
func (a *ShowArgs) Topic() (_ review.Topic, ok bool) {
	switch turn, isNumber := turnNumber(a.What); {
	case isNumber:
		return review.Topic{Turn: turn}, true
	case a.What == ShowHistory:
		return review.Topic{History: true}, true
	case a.What == ShowSession:
		return review.Topic{Turn: change.WholeSession}, true
	}
	return review.Topic{Turn: a.SessionTurn}, a.SessionTurn != 0
}

// A Review is what can be kept or rejected where a menu is asked for.
type Review struct {
	review.Focus
	Offers []review.Offer
}

func (r Review) onHunk() bool {
	return slices.ContainsFunc(r.Offers, func(o review.Offer) bool { return o.Extent == review.Hunk })
}

// decisions keep or reject changes. They come early in the menu on a hunk, and late elsewhere in a diff.
func decisions(s *Situation, early bool) (m menu) {
	if s.Review.onHunk() != early || !early && s.InFile {
		return nil
	}
	for _, o := range s.Review.Offers {
		c := s.Conversation(o.Session)
		if c == nil || c.Phase == conversation.Running {
			continue
		}
		args, what := &ReviewArgs{Target: Target{URI: s.URI, Session: c.ID}}, "this "+string(o.Extent)
		switch o.Extent {
		case review.Hunk:
			if args.Hunks = o.Choice.Hunks; len(args.Hunks) > 1 {
				what = fmt.Sprintf("these %d hunks", len(args.Hunks))
			}
		case review.File:
			args.Paths = o.Files
		case review.Turn:
			args.What = string(review.Turn)
		}
		if o.Rest && o.Extent != review.Hunk {
			what = "the rest of " + what
		}
		if o.Keep {
			m.add(QuickFix, c.Agent, "Keep "+what, CommandKeep, args)
		} else {
			m.add(QuickFix, c.Agent, "Reject "+what, CommandRevert, args)
		}
	}
	return m
}

// blocked are the ways on for an undo or a redo that has met a conflict.
func blocked(s *Situation) (m menu) {
	for _, c := range s.Conversations {
		if c.Blocked == nil || c.Phase != conversation.Idle || !s.Scope.Has(c.Last) {
			continue
		}
		verb, command, target := "Undo", CommandUndo, Target{Session: c.ID}
		if c.Blocked.Action == change.ActionRedo {
			verb, command = "Redo", CommandRedo
		}
		m.add(QuickFix, c.Agent, verb+" with conflict markers", command, &UndoArgs{Target: target, Markers: true})
		if c.Blocked.Others {
			m.add(QuickFix, c.Agent, verb+" the other files alone", command, &UndoArgs{Target: target, Others: true})
		}
	}
	return m
}

// history leads to what was applied, and back and forth in it.
func history(s *Situation) (m menu) {
	if turn, changed, standing := s.Review.TurnAt(); changed {
		if c := s.Conversation(s.Scope.Session); c != nil {
			target := Target{Session: c.ID}
			m.add(QuickFix, c.Agent, fmt.Sprint("Show the changes of turn ", turn), CommandShow, &ShowArgs{Target: target, What: ShowChanges, SessionTurn: turn})
			if standing {
				m.add(QuickFix, c.Agent, fmt.Sprintf("Undo turn %d and all later ones", turn), CommandUndo, &UndoArgs{Target: target, From: turn})
			}
		}
	}
	if c, err := s.LastApplier(s.Scope); err == nil && c.Phase == conversation.Idle {
		target := Target{Session: c.ID}
		if c.Held.IsEmpty() {
			m.add(Rewrite, c.Agent, "Show changes", CommandShow, &ShowArgs{Target: target, What: ShowChanges})
		}
		if c.Applied.SessionTurn > 1 {
			m.add(Rewrite, c.Agent, "Show history", CommandShow, &ShowArgs{Target: target, What: ShowHistory})
		}
	}
	if c, err := s.LastUndoer(s.Scope); err == nil && c.Phase == conversation.Idle && c.Undone() != "" {
		m.add(Rewrite, c.Agent, "Redo "+c.Undone(), CommandRedo, &Target{Session: c.ID})
	}
	return m
}
