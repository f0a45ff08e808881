// Package turn keeps what one prompt has led to: the result, the questions and the transcript.
// The faces read a Turn, and the session writes it through a Recorder. It starts no process.
package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/session/events"
)

const maxAnswer = 1 << 20 // bytes of a message kept in memory; the transcript has it all

// errStopped is the cause of a turn's context when its caller cancelled it.
var errStopped = errors.New("the turn was cancelled")

// A Turn is one prompt and what came of it. Its watchers pull snapshots, so none of them can
// hold up the agent. It is safe for concurrent use.
type Turn struct {
	stop       context.CancelCauseFunc
	done       chan struct{}
	background bool  // it is the interval after a turn
	interval   *Turn // of a stored turn, whose questions it shows; may be nil

	mu             sync.Mutex
	began, touched time.Time
	result         Result
	changed, asked signal
	after          *Turn
	path           string      // of the transcript
	transcript     *transcript // nil before the turn begins, and once it has ended
	events         *events.Writer
	chunks         chunkRun
	flusher        *time.Timer
	output         output
	steering       *events.Event // a further prompt that the agent has yet to take
	questions      []*pending
	questionCount  int
}

// Stored returns a turn that has ended at the given position. The interval after it may be nil.
func Stored(res Result, transcript string, at Position, interval *Turn) *Turn {
	t := &Turn{done: make(chan struct{}), path: transcript, stop: func(error) {}, interval: interval, after: interval}
	if res.readBackground(transcript, at.Size); res.Background != "" {
		res.Notes = append(res.Notes, fmt.Sprintf("After this turn %s went on by itself. The transcript has that from offset %d.", res.Agent, at.Size))
	}
	answer := at.Answer
	t.output.messages = []message{{Span: answer}}
	if text, _, err := readSpan(transcript, Span{answer.Offset, min(answer.Length, maxAnswer)}); err == nil {
		res.setAnswer(text, answer)
	} else {
		res.Notes = append(res.Notes, fmt.Sprintf("The answer is lost: %v.", err))
	}
	t.publish(res)
	return t
}

// Session returns the id of the turn's session.
func (t *Turn) Session() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result.Session
}

// Result returns the turn as it stands. Callers may append to its slices, but not write in them.
func (t *Turn) Result() Result {
	var waiting *Question
	if t.interval != nil {
		waiting = t.interval.Result().Question
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	res := t.result
	switch {
	case waiting != nil:
		res.Status, res.Question = NeedsInput, waiting
	case !res.Status.Ended():
		return t.snapshot()
	}
	return res
}

// After returns the interval that follows an ended turn, or nil if its agent is gone. That is
// watched like a turn, and has what the agent says and asks by itself. It counts as running
// until the next turn begins or the agent is stopped.
func (t *Turn) After() *Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.after
}

// Done is closed once the result is final and the session is free.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Cancel asks the agent to stop, and returns at once. An agent that does not stop is killed.
func (t *Turn) Cancel() { t.stop(errStopped) }

// snapshot completes the result of a running turn. The caller holds t.mu.
func (t *Turn) snapshot() Result {
	res := t.result
	res.Notes = slices.Clip(res.Notes)
	res.Seconds = float64(time.Since(t.began).Milliseconds()) / 1000
	res.setAnswer(t.output.answer.String(), t.output.last())
	if said := t.output.messages; len(said) > 1 {
		res.EarlierOffset = said[0].Offset
	}
	if len(t.questions) > 0 {
		res.Status, res.Question = NeedsInput, &t.questions[0].Question
	}
	return res
}

// setAnswer records text, which is the start of the message that the transcript has at s.
func (r *Result) setAnswer(text string, s Span) {
	r.Answer, r.AnswerOffset, r.NextOffset = text, s.Offset, 0
	if n := int64(len(text)); n < s.Length {
		r.NextOffset = s.Offset + n
	}
}

func (t *Turn) publish(res Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	res.Notes, res.Changes = slices.Clip(res.Notes), slices.Clip(res.Changes)
	t.result = res
	close(t.done)
	t.changed.fire()
}
