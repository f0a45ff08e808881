package acp

import (
	"cmp"
	"context"
)

// A memory holds what later updates refer to, from the start of one turn to the
// start of the next. It is the reader's alone.
type memory struct {
	tools    toolCalls
	messages map[string]digest
	plans    []wirePlan
}

func newMemory() *memory { return &memory{messages: map[string]digest{}} }

// receiver returns the running turn, or else what stands for one between turns.
func (s *Session) receiver() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.turn, s.between)
}

// listen passes on what comes between turns from now on. Until then, updates
// may be a replay of the history.
func (s *Session) listen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if background := s.conn.client.Background; background != nil {
		s.background = func(e Event) { background(s.id, e) }
	}
	s.resetBetween(newMemory())
}

// resetBetween replaces what stands for a turn between turns. Questions that
// wait go on waiting. The caller holds s.mu.
func (s *Session) resetBetween(seen *memory) {
	t := &turn{work: s.conn.life, seen: seen, onEvent: s.background, unattended: s.background == nil}
	if old := s.between; old != nil && old.questions.Err() == nil {
		t.questions, t.stopQuestions = old.questions, old.stopQuestions
	} else {
		t.questions, t.stopQuestions = context.WithCancel(s.conn.life)
	}
	s.between = t
}

// Interrupt asks the agent to stop what it does outside a turn, and withdraws
// the questions that it asked there. It does not wait. To stop a turn, cancel
// the context of [Session.Prompt], which does this too.
func (s *Session) Interrupt() {
	s.mu.Lock()
	subagents := s.workingSubagents()
	s.mu.Unlock()
	// Questions go last, so that the agent does not take a cancelled one for a rejection.
	for _, id := range append(subagents, s.id) {
		s.conn.notify("session/cancel", object{"sessionId": id})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.between.stopQuestions()
	s.resetBetween(s.between.seen)
}
