package turn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/session/events"
)

const (
	maxLate       = 4096     // events that wait for their turn to be closed
	maxBackground = 16 << 10 // bytes of Result.Background
)

// A Sequence is a session's turns in this process, and the intervals after them in which the
// agent may go on by itself. It passes what the agent sends to the one that is open, so that
// only one writes at a time. The zero value is ready, and safe for concurrent use.
type Sequence struct {
	mu      sync.Mutex
	current *Recorder   // nil while nothing is open
	late    []acp.Event // came after the agent had ended the current turn
}

// A Header is what is known of a turn as it begins.
type Header struct {
	Turn      int
	View, Dir string
	Remote    string
	Files     Files
	Prompt    string
	Attached  []string
	Attended  bool  // somebody can answer questions
	Questions int   // asked in the session so far
	LastEnd   int64 // where the previous turn ended in the transcript; 0 if it never did
}

// Files are the paths of what a session's turns write.
type Files struct{ Transcript, Events string }

// Begin ends the interval, if one is open, and writes the prompt of r, which New has made.
func (s *Sequence) Begin(r *Recorder, h Header) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	questions := max(h.Questions, s.endInterval())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Turn, r.result.View, r.result.Dir, r.result.Remote = h.Turn, h.View, h.Dir, h.Remote
	r.began, r.attended, r.questionCount = time.Now(), h.Attended, questions
	r.result.readBackground(h.Files.Transcript, h.LastEnd)
	if err := r.open(h.Files); err != nil {
		return err
	}
	r.writePrompt(h.Prompt, h.Attached)
	if err := r.transcript.flush(); err != nil {
		return r.closeFiles()
	}
	r.output.limit = r.transcript.size + maxOutput
	if r.setActivity(""); r.result.Background != "" {
		r.addNote(fmt.Sprintf("Before this turn %s had gone on by itself. The transcript has that from offset %d.", r.result.Agent, h.LastEnd))
	}
	s.current = r
	r.touch()
	return nil
}

// readBackground takes in what the transcript has after a turn that ended at the given offset.
func (r *Result) readBackground(transcript string, end int64) {
	if end == 0 {
		return
	}
	if text, size, err := readSpan(transcript, Span{end, maxBackground}); err == nil && text != "" {
		if r.Background, r.BackgroundOffset = strings.TrimSpace(text), end; size > end+int64(len(text)) {
			r.Background += "…"
		}
	}
}

// End closes the current turn, opens the interval after it, and returns the final result.
func (s *Sequence) End(r *Recorder, end Ending) (Result, Position, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	res, at, err := r.Close(end)
	if s.current != r {
		return res, at, err
	}
	late := s.late
	interval, openErr := r.openInterval()
	if s.current, s.late = interval, nil; interval != nil {
		for _, e := range late {
			interval.Observe(e)
		}
	}
	return res, at, errors.Join(err, openErr)
}

func (r *Recorder) openInterval() (*Recorder, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	res := r.result
	next := New(context.Background(), res.Session, res.Agent)
	next.result.Turn, next.result.View, next.result.Dir, next.result.Remote = res.Turn, res.View, res.Dir, res.Remote
	next.background, next.attended, next.questionCount = true, r.attended, r.questionCount
	if err := next.open(r.files); err != nil {
		return nil, err
	}
	next.transcript.heading = fmt.Sprintf("## %s, after turn %d", res.Agent, res.Turn)
	next.output.limit = next.transcript.size + maxOutput
	next.output.paths = pathFilter{root: r.output.paths.root, rewrite: r.output.paths.rewrite}
	r.after = next.Turn
	return next, nil
}

// EndInterval closes the interval, if one is open, once the agent is gone.
func (s *Sequence) EndInterval() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endInterval()
}

// endInterval returns how many questions the session has had, if it knows.
func (s *Sequence) endInterval() (questions int) {
	r := s.current
	if r == nil || !r.background {
		return 0
	}
	s.current = nil
	res, at, _ := r.Close(Ending{Status: Done}) // Nobody waits to hear of a failure; the next turn meets it again.
	r.Publish(res)
	return at.Questions
}

// Interval returns the open interval, or nil.
func (s *Sequence) Interval() *Turn {
	if r := s.open(); r != nil && r.background {
		return r.Turn
	}
	return nil
}

// LastActive returns when the agent last did something in the open interval: now, while it
// waits for an answer.
func (s *Sequence) LastActive() time.Time {
	t := s.Interval()
	if t == nil {
		return time.Time{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.questions) > 0 {
		return time.Now()
	}
	return t.touched
}

func (s *Sequence) open() *Recorder {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// with calls use with what is open, if anything is, and keeps it open meanwhile.
func (s *Sequence) with(use func(*Recorder)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		use(s.current)
	}
}

// Observe takes in an event that the agent sent outside a turn.
func (s *Sequence) Observe(e acp.Event) {
	s.with(func(r *Recorder) {
		if r.prompted.Load() && len(s.late) < maxLate {
			s.late = append(s.late, e)
		} else {
			r.Observe(e)
		}
	})
}

// Ask puts a question to whoever watches the session. Silence is a rejection. A question that
// outlasts its turn or interval is asked again in the next.
func (s *Sequence) Ask(ctx context.Context, q Question) Answer {
	for r := s.open(); r != nil && ctx.Err() == nil; {
		if a, settled := r.ask(ctx, q); settled {
			return a
		}
		closed := r
		if r = s.open(); r == closed {
			break
		}
	}
	return Answer{}
}

// Decided records a request that the bridge settled without asking.
func (s *Sequence) Decided(q Question, allowed bool, reason string) {
	s.with(func(r *Recorder) { r.decided(q, allowed, reason) })
}

// Note adds a remark to what is open.
func (s *Sequence) Note(note string) { s.with(func(r *Recorder) { r.Note(note) }) }

// MarkAccepted notes that the agent has done something in the turn.
func (s *Sequence) MarkAccepted() {
	s.with(func(r *Recorder) { r.update(func() { r.output.accepted = true }) })
}

// LogSettings records the agent's settings, as they are now.
func (s *Sequence) LogSettings(model, mode, effort string) {
	s.with(func(r *Recorder) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.log(events.Event{Kind: events.Settings, Model: model, Mode: mode, Effort: effort})
	})
}

// Flush brings the files up to date.
func (s *Sequence) Flush() { s.with(func(r *Recorder) { r.flush() }) }
