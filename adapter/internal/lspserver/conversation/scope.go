package conversation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/lspserver/project"
)

// Why a command finds nothing to act on.
var (
	ErrWhichProject  = errors.New("which project? Use a code action, or pass the place")
	ErrNothingHeld   = errors.New("no changes are held")
	errNothingToUndo = errors.New("there is nothing to undo")
	errNothingToRedo = errors.New("there is nothing to redo")
)

// A Scope is where a command was given, and so which conversations it may act on. The zero Scope is anywhere.
type Scope struct {
	Place   project.Place
	Session string          // named by the command, or by the page that it was given on
	Open    []project.Place // if the place is not known: the projects that the user may be in
}

// Has reports whether a turn, and so its conversation, is in the scope.
func (sc Scope) Has(t *Turn) bool {
	if sc.Session != "" {
		return t.Session == sc.Session
	}
	return sc.Place == project.Place{} || sc.Place == t.Place
}

// Select returns the conversations in a scope that fit. A command that does not say
// where it was given must not act on one project while the user may be in another.
func (s State) Select(sc Scope, fits func(*Conversation) bool) ([]*Conversation, error) {
	found := filter(s.Conversations, func(c *Conversation) bool { return sc.Has(c.Last) && fits(c) })
	for _, c := range found {
		if c.Place != found[0].Place || slices.ContainsFunc(sc.Open, func(open project.Place) bool { return open != c.Place }) {
			return nil, ErrWhichProject
		}
	}
	return found, nil
}

// Holder returns the conversation whose held changes a command means.
// Of several, it is the one whose diff is in view, or else the one that is not from before this server.
func (s State) Holder(sc Scope, inView func(*Conversation) bool) (*Conversation, error) {
	found, err := s.Select(sc, func(c *Conversation) bool { return !c.Held.IsEmpty() })
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ErrNothingHeld)
	}
	found = prefer(prefer(found, inView), func(c *Conversation) bool { return c.Standing != Restored })
	if len(found) > 1 {
		return nil, fmt.Errorf("%d turns hold changes; choose with a code action", len(found))
	}
	return found[0], nil
}

// LastApplier returns the conversation that last applied changes in a scope.
func (s State) LastApplier(sc Scope) (*Conversation, error) {
	found, err := s.Select(sc, func(c *Conversation) bool { return c.Applied != nil })
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, errNothingToUndo)
	}
	return slices.MaxFunc(found, func(a, b *Conversation) int { return a.Applied.at.Compare(b.Applied.at) }), nil
}

// LastUndoer returns the conversation in which changes were last undone in a scope, or else its latest.
func (s State) LastUndoer(sc Scope) (*Conversation, error) {
	found, err := s.Select(sc, func(*Conversation) bool { return true })
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, errNothingToRedo)
	}
	found = prefer(found, func(c *Conversation) bool { return c.canRedo })
	slices.Reverse(found)
	return slices.MaxFunc(found, func(a, b *Conversation) int { return a.undoneAt.Compare(b.undoneAt) }), nil
}

// Asker returns the turn whose question a command means, of those that it names. Questions are shown
// wherever the user is, so the only one can be answered from anywhere; of several, it is the scope's only one.
func (s State) Asker(sc Scope, session string, number int, id string) (*Turn, error) {
	asking := filter(s.Asking(), func(t *Turn) bool {
		return cmp.Or(session, t.Session) == t.Session && cmp.Or(number, t.Number) == t.Number && cmp.Or(id, t.Result.Question.ID) == t.Result.Question.ID
	})
	switch asking = prefer(asking, sc.Has); {
	case len(asking) == 1:
		return asking[0], nil
	case len(asking) > 1:
		return nil, fmt.Errorf("%d questions wait; answer with a code action", len(asking))
	case id != "":
		return nil, errStaleQuestion
	}
	return nil, errors.New("no question is waiting")
}

// prefer returns the elements that fit, or all if none does.
func prefer[E any](list []E, fits func(E) bool) []E {
	if kept := filter(list, fits); len(kept) > 0 {
		return kept
	}
	return list
}
