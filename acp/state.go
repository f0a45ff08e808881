package acp

import (
	"cmp"
	"encoding/json"
	"time"
)

// followUp is how long a turn waits, after its last subagent has ended, for the
// agent to go on with the result. Nothing says whether it will.
const followUp = 2 * time.Second

// wireState ends a turn: in version 1 as the prompt's answer, and in version 2,
// where that answer only accepts the prompt, as an update.
type wireState struct {
	State string     `json:"state"`
	Stop  StopReason `json:"stopReason"`
	Usage *wireUsage `json:"usage"`
	Meta  wireMeta   `json:"_meta"`
	Error struct {
		Code    integer         `json:"code"`
		Message string          `json:"message"`
		Data    json.RawMessage `json:"data"`
	} `json:"error"`
}

func (w *wireState) working() bool { return w.State == "running" || w.State == "requires_action" }

func (w *wireState) usage() *wireUsage { return cmp.Or(w.Usage, w.Meta.usage()) }

func (w *wireState) failure() error {
	if w.Stop != "error" {
		return nil
	}
	return &Error{Method: "session/prompt", Code: int(w.Error.Code), Message: cmp.Or(w.Error.Message, "the turn failed"), Data: w.Error.Data}
}

// A phase is how far a turn has come in version 2.
type phase int

const (
	offered    phase = iota // work that ends now began before the prompt
	accepted                // the agent is at work on the prompt
	delegating              // the agent is idle, but may go on with what its subagents find
	ended
)

// accept notes that the agent has taken the prompt. The caller holds s.mu.
func (s *Session) accept() {
	if s.turn != nil && s.turn.phase == offered {
		s.turn.phase = accepted
	}
}

// updateState follows the agent's work, on the reader.
func (s *Session) updateState(w wireState) {
	s.mu.Lock()
	started := !s.working && w.working()
	stopped := w.State == "idle" && (s.working || w.Stop != "")
	s.working = started || s.working && !stopped
	t, between := s.turn, s.between
	if t != nil && t.phase != offered {
		s.advance(t, w, started, stopped)
	}
	s.mu.Unlock()

	switch err := w.failure(); {
	case t != nil:
		t.wake()
	case err != nil:
		between.emit(Event{Kind: EventNotice, Status: "error", Text: err.Error()})
		fallthrough
	case started, stopped:
		between.emit(Event{Kind: EventState, Status: w.State})
	}
}

// advance moves a turn on when the agent starts or stops work. The caller holds s.mu.
func (s *Session) advance(t *turn, w wireState, started, stopped bool) {
	if started {
		t.followedUp, t.phase = t.phase == delegating, accepted
	}
	if !stopped {
		return
	}
	if before, now := t.answer.usage(), w.usage(); before != nil && (now == nil || !s.meter.cumulative) {
		w.Usage = before.plus(now)
	}
	t.answer = w
	if all, working := s.awaitedSubagents(); cmp.Or(w.Stop, EndTurn) == EndTurn && (working > 0 || all > 0 && !t.followedUp) {
		t.phase = delegating
		return
	}
	t.phase, s.turn = ended, nil
	t.stopQuestions()
}

// awaitIdle waits for the end of a turn whose prompt was accepted. As in
// version 1, that includes its subagents and the agent's answer to them.
func (s *Session) awaitIdle(t *turn) error {
	for {
		closed := s.conn.Err()
		s.mu.Lock()
		phase, failure := t.phase, t.answer.failure()
		_, working := s.awaitedSubagents()
		s.mu.Unlock()

		var cancelled <-chan struct{}
		var quiet <-chan time.Time
		switch {
		case phase == ended:
			return failure
		case closed != nil:
			return closed
		case phase == delegating && t.work.Err() != nil:
			return errCancelled
		case phase == delegating:
			cancelled = t.work.Done()
			if working == 0 {
				quiet = time.After(followUp)
			}
		}
		select {
		case <-quiet:
			return nil
		case <-t.changed:
		case <-cancelled:
		case <-s.conn.Done():
		}
	}
}

// wake has awaitIdle look again.
func (t *turn) wake() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}
