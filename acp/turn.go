package acp

import (
	"cmp"
	"context"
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

// A turn is the state of one call of Prompt.
type turn struct {
	work      context.Context // of file requests; ends on cancellation
	questions context.Context // also ends with the agent's answer
	tools     toolCalls       // the reader's alone

	mu       sync.Mutex // held during onEvent, so that none runs after finish
	onEvent  func(Event)
	lastFile chan struct{}
}

// Prompt runs one turn, and returns when the agent has ended it.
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
	t := &turn{work: work, questions: questions, onEvent: onEvent}
	if !s.begin(t) {
		return Outcome{}, ErrBusy
	}

	var watcher conc.WaitGroup
	var answer struct {
		Stop  StopReason `json:"stopReason"`
		Usage *wireUsage `json:"usage"`
		Meta  wireMeta   `json:"_meta"`
	}
	answered := make(chan struct{})
	err = c.call(context.Background(), "session/prompt", object{"sessionId": s.id, "prompt": blocks}, exchange{
		sent: func() { watcher.Go(func() { s.watch(ctx, answered, stopWork) }) },
		answered: func(result []byte) {
			salvage(result, &answer)
			s.detach()
			stopQuestions()
		},
	})
	close(answered)
	watcher.Wait()
	s.detach()

	defer context.AfterFunc(ctx, stopWork)()
	t.finish()
	outcome := Outcome{Usage: s.end(cmp.Or(answer.Usage, answer.Meta.usage()))}
	if err == nil {
		outcome.Stop = cmp.Or(answer.Stop, EndTurn)
	}
	return outcome, err
}

// watch carries out the cancellation of a turn, if ctx ends before the answer.
func (s *Session) watch(ctx context.Context, answered <-chan struct{}, stopWork func()) {
	select {
	case <-answered:
		return
	case <-ctx.Done():
	}
	// In this order, so that the agent does not take a cancelled question for a rejection.
	s.conn.notify("session/cancel", object{"sessionId": s.id})
	stopWork()
	grace := cmp.Or(s.conn.client.CancelGrace, 5*time.Second)
	select {
	case <-answered:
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
	s.meter.begin()
	return true
}

// detach keeps later messages out of the turn.
func (s *Session) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
}

func (s *Session) end(reported *wireUsage) Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = false
	return s.meter.end(reported)
}

func (s *Session) running() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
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

// finish stops the events and waits for the turn's file requests.
func (t *turn) finish() {
	t.mu.Lock()
	t.onEvent = nil
	last := t.lastFile
	t.mu.Unlock()
	if last != nil {
		<-last
	}
}
