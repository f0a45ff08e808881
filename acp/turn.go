package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sourcegraph/conc"
)

// An Outcome is how a turn ended.
type Outcome struct {
	Stop  StopReason
	Usage Usage
}

// A StopReason is why the agent ended a turn. An agent may give others than
// those below.
type StopReason string

// The stop reasons. EndTurn does not mean success, and some agents give
// Cancelled after a rejected permission.
const (
	EndTurn         StopReason = "end_turn"
	MaxTokens       StopReason = "max_tokens"
	MaxTurnRequests StopReason = "max_turn_requests"
	Refusal         StopReason = "refusal"
	Cancelled       StopReason = "cancelled"
)

// A turn is the state of one call of Prompt. Between turns, one stands in that
// never ends.
type turn struct {
	work          context.Context // of file requests; ends on cancellation
	questions     context.Context // also ends with the turn
	stopQuestions context.CancelFunc
	unattended    bool // it is between turns, and nobody listens
	seen          *memory
	changed       chan struct{} // holds a token when phase or the subagents may have changed

	// The session's mu guards these.
	phase      phase
	answer     wireState
	followedUp bool // the agent went on after it had been delegating

	mu       sync.Mutex // held during onEvent, so that none runs after finish
	onEvent  func(Event)
	lastFile chan struct{}
}

// Prompt runs one turn, and returns when the agent and its subagents have ended it.
//
// onEvent, which may be nil, gets the turn's events in order, and none after
// Prompt has returned. Nothing is read from the agent while it runs, so it must
// not wait for the agent.
//
// Cancelling ctx asks the agent to stop and withdraws its questions. Events go
// on until it has stopped, and the outcome is then reported as usual. If it has
// not within [Client.CancelGrace], the error is [ErrUnresponsive].
//
// The outcome holds the usage even if there is an error.
func (s *Session) Prompt(ctx context.Context, prompt []Block, onEvent func(Event)) (Outcome, error) {
	c := s.conn
	blocks, err := c.agent.Can.wireBlocks(prompt)
	if err != nil {
		return Outcome{}, err
	}
	if ctx.Err() != nil {
		return Outcome{Stop: Cancelled}, nil
	}
	work, stopWork := context.WithCancel(c.life)
	defer stopWork()
	questions, stopQuestions := context.WithCancel(work)
	defer stopQuestions()
	t := &turn{work: work, questions: questions, stopQuestions: stopQuestions, seen: newMemory(), changed: make(chan struct{}, 1), onEvent: onEvent}
	if !s.begin(t) {
		return Outcome{}, ErrBusy
	}

	var watcher conc.WaitGroup
	over := make(chan struct{})
	err = c.call(context.Background(), "session/prompt", object{"sessionId": s.id, "prompt": blocks}, exchange{
		sent:     func() { watcher.Go(func() { s.watch(ctx, over, stopWork) }) },
		answered: func(result []byte) { s.answered(t, result) },
	})
	if err == nil && c.v2() {
		err = s.awaitIdle(t)
	}
	close(over)
	watcher.Wait()
	answer, background := s.detach(t)

	defer context.AfterFunc(ctx, stopWork)()
	t.finish(background)
	outcome := Outcome{Usage: s.end(answer.usage())}
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == int(codeCancelled) && ctx.Err() != nil {
		answer.Stop, err = Cancelled, nil
	}
	if err == nil {
		outcome.Stop = cmp.Or(answer.Stop, EndTurn)
	}
	return outcome, err
}

// answered takes the answer to a prompt, on the reader. The result is nil for an error.
func (s *Session) answered(t *turn, result []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn.v2() && result != nil {
		s.accept()
		return
	}
	salvage(result, &t.answer)
	s.turn = nil
	t.stopQuestions()
}

// watch carries out the cancellation of a turn, if ctx ends before it is over.
func (s *Session) watch(ctx context.Context, over <-chan struct{}, stopWork func()) {
	select {
	case <-over:
		return
	case <-ctx.Done():
	}
	// In this order, so that the agent does not take a cancelled question for a rejection.
	s.Interrupt()
	stopWork()
	grace := cmp.Or(s.conn.client.CancelGrace, 5*time.Second)
	select {
	case <-over:
	case <-time.After(grace):
		s.conn.end(fmt.Errorf("%w: it had not stopped %v after the turn was cancelled", ErrUnresponsive, grace))
	}
}

func (s *Session) begin(t *turn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy {
		return false
	}
	s.busy, s.turn = true, t
	s.resetBetween(t.seen)
	s.meter.begin()
	for id, a := range s.subagents {
		a.awaited = false
		s.subagents[id] = a
	}
	return true
}

// detach keeps later messages out of the turn. It returns the turn's end, and
// who takes its events from now on.
func (s *Session) detach(t *turn) (wireState, func(Event)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
	return t.answer, s.background
}

func (s *Session) end(reported *wireUsage) Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = false
	return s.meter.end(reported)
}

func (t *turn) emit(e Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.onEvent != nil {
		t.onEvent(e)
	}
}

func (t *turn) awaitFile(done chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastFile = done
}

// finish passes any event that is under way to background, which may be nil,
// and waits for the turn's file requests.
func (t *turn) finish(background func(Event)) {
	t.mu.Lock()
	t.onEvent = background
	last := t.lastFile
	t.mu.Unlock()
	if last != nil {
		<-last
	}
}
