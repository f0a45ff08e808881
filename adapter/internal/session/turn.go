package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxAnswer = 1 << 20 // bytes of a message kept in memory; the transcript has it all
	maxNotes  = 32
)

// errStopped is the cause of a turn's context when its caller cancelled it.
var errStopped = errors.New("the turn was cancelled")

// A Turn is one prompt and what came of it. Its watchers pull snapshots, so none of them can
// hold up the agent. It is safe for concurrent use.
type Turn struct {
	ctx      context.Context
	stop     context.CancelCauseFunc
	done     chan struct{}
	began    time.Time
	path     string // of the transcript
	attended bool

	mu             sync.Mutex
	result         Result
	changed, asked signal
	transcript     *transcript // nil once the turn has ended
	speech         speech
	questions      []*pending
	questionCount  int
}

func newTurn(ctx context.Context, rec *record, view, path string, req Request) (*Turn, error) {
	transcript, err := openTranscript(path)
	if err != nil {
		return nil, err
	}
	transcript.paragraph("## User")
	transcript.paragraph(req.Prompt)
	if len(req.Files) > 0 {
		transcript.quote("Attached: " + strings.Join(req.Files, ", "))
	}
	transcript.paragraph("## " + rec.Agent)
	if err := transcript.flush(); err != nil {
		return nil, transcript.close()
	}
	t := &Turn{
		done: make(chan struct{}), began: time.Now(), path: path, attended: req.Attended,
		result:     Result{Session: rec.ID, Agent: rec.Agent, Status: Running, View: view, Dir: rec.Dir},
		transcript: transcript, questionCount: rec.Questions,
	}
	t.speech.limit = transcript.size + maxOutput
	t.ctx, t.stop = context.WithCancelCause(ctx)
	return t, nil
}

// Session returns the id of the turn's session.
func (t *Turn) Session() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result.Session
}

// Result returns the turn as it stands. Callers may append to its slices, but not write in them.
func (t *Turn) Result() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.result.Status.Ended() {
		return t.result
	}
	return t.snapshot()
}

// snapshot completes the result of a running turn. The caller holds t.mu.
func (t *Turn) snapshot() Result {
	res := t.result
	res.Notes = slices.Clip(res.Notes)
	res.Seconds = float64(time.Since(t.began).Milliseconds()) / 1000
	res.setAnswer(t.speech.answer.String(), t.speech.last())
	if said := t.speech.messages; len(said) > 1 {
		res.EarlierOffset = said[0].Offset
	}
	if len(t.questions) > 0 {
		res.Status, res.Question = NeedsInput, &t.questions[0].Question
	}
	return res
}

// setAnswer records text, which is the start of the message that the transcript has at s.
func (r *Result) setAnswer(text string, s span) {
	r.Answer, r.AnswerOffset, r.NextOffset = text, s.Offset, 0
	if n := int64(len(text)); n < s.Length {
		r.NextOffset = s.Offset + n
	}
}

// Changed returns a channel that is closed at the next change, which an ended turn never has.
// Take it before Result, so that no change falls between the two.
func (t *Turn) Changed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed.next()
}

// Asked is like Changed, for changes to the question that waits.
func (t *Turn) Asked() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.asked.next()
}

// Done is closed once the result is final and the session is free.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Cancel asks the agent to stop, and returns at once. An agent that does not stop is killed.
func (t *Turn) Cancel() { t.stop(errStopped) }

// note adds remarks to the result, once each and up to maxNotes.
func (t *Turn) note(notes ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, note := range notes {
		t.addNote(note)
	}
}

func (t *Turn) addNote(note string) {
	if t.transcript != nil && len(t.result.Notes) < maxNotes && !slices.Contains(t.result.Notes, note) {
		t.result.Notes = append(t.result.Notes, note)
		t.changed.fire()
	}
}

func (t *Turn) setActivity(activity string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Activity = activity
	t.changed.fire()
}

// end publishes the final result.
func (t *Turn) end(res Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	res.Notes, res.Changes = slices.Clip(res.Notes), slices.Clip(res.Changes)
	t.result = res
	close(t.done)
	t.changed.fire()
	t.asked.fire()
}

// A signal wakes whoever waits for the next event. It costs nothing while nobody does.
type signal struct{ waiting chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}
