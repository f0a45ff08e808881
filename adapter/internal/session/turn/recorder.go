package turn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/change"
)

const maxNotes = 32

// A Recorder is the side of a Turn that its session writes to.
type Recorder struct {
	*Turn
	ctx      context.Context
	attended bool
}

// A Header is what is known of a turn before it begins.
type Header struct {
	Session, Agent, View, Dir string

	Transcript string // its path
	Prompt     string
	Files      []string
	Attended   bool // somebody can answer questions
	Questions  int  // asked in the session so far
}

// Begin writes the prompt into the transcript. The turn is cancelled when ctx ends.
func Begin(ctx context.Context, h Header) (*Recorder, error) {
	transcript, err := openTranscript(h.Transcript)
	if err != nil {
		return nil, err
	}
	transcript.paragraph("## User")
	transcript.paragraph(h.Prompt)
	if len(h.Files) > 0 {
		transcript.quote("Attached: " + strings.Join(h.Files, ", "))
	}
	transcript.paragraph("## " + h.Agent)
	if err := transcript.flush(); err != nil {
		return nil, transcript.close()
	}
	r := &Recorder{attended: h.Attended, Turn: &Turn{
		done: make(chan struct{}), began: time.Now(), path: h.Transcript,
		result:     Result{Session: h.Session, Agent: h.Agent, Status: Running, View: h.View, Dir: h.Dir},
		transcript: transcript, questionCount: h.Questions,
	}}
	r.output.limit = transcript.size + maxOutput
	r.ctx, r.stop = context.WithCancelCause(ctx)
	return r, nil
}

// Context ends when the turn is cancelled, or the agent floods it.
func (r *Recorder) Context() context.Context { return r.ctx }

// Note adds remarks to the result, once each and up to a limit.
func (r *Recorder) Note(notes ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		r.addNote(note)
	}
}

func (t *Turn) addNote(note string) {
	if t.transcript != nil && len(t.result.Notes) < maxNotes && !slices.Contains(t.result.Notes, note) {
		t.result.Notes = append(t.result.Notes, note)
		t.changed.fire()
	}
}

// SetActivity says what the turn is doing.
func (r *Recorder) SetActivity(activity string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setActivity(activity)
	r.changed.fire()
}

func (t *Turn) setActivity(activity string) { t.result.Activity, t.result.Answering = activity, false }

// An Ending is how a turn came out.
type Ending struct {
	Status  Status
	Outcome acp.Outcome
	Err     error
	Changes change.Set
	Git     change.GitSet
	View    string // if it proved to be another than the header's
}

// A Position is where a session stands after a turn.
type Position struct {
	Size      int64 // of the transcript
	Answer    Span
	Questions int // asked in the session so far
}

// Close withdraws the open questions, ends the transcript, and returns the final result.
func (r *Recorder) Close(end Ending) (Result, Position, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.questions) > 0 {
		r.closeQuestion(r.questions[0], Answer{}, "Withdrawn")
	}
	r.endMessage()
	r.setActivity("")
	res := r.snapshot()
	res.Status, res.StopReason, res.View = end.Status, string(end.Outcome.Stop), cmp.Or(end.View, res.View)
	res.Changes, res.Git, res.Err = end.Changes, end.Git, end.Err
	if end.Err != nil {
		res.Error = end.Err.Error()
	}
	if u := end.Outcome.Usage; u.Input != 0 || u.Output != 0 || u.Cost != 0 {
		res.Usage = new(UsageOf(u))
	}
	transcript := r.transcript
	if transcript == nil {
		return res, Position{}, nil
	}
	r.writeCalls()
	transcript.quote(summary(res))
	r.transcript = nil
	return res, Position{transcript.size, r.output.last(), r.questionCount}, transcript.close()
}

// Publish makes res the final result, for every watcher.
func (r *Recorder) Publish(res Result) {
	r.stop(nil)
	r.publish(res)
}

// summary is the transcript's last word on a turn.
func summary(res Result) string {
	lines := []string{"Status: " + string(res.Status)}
	if res.Error != "" {
		lines = append(lines, "Error: "+res.Error)
	}
	for _, note := range res.Notes {
		lines = append(lines, "Note: "+note)
	}
	for _, c := range res.Changes {
		lines = append(lines, fmt.Sprintf("Change: %q %s, +%d -%d, %s", c.Path, c.Kind, c.Added, c.Removed, c.State))
	}
	for _, g := range res.Git {
		lines = append(lines, fmt.Sprintf("Git: %q, %s", g.Summary(), g.State))
	}
	return strings.Join(lines, "\n")
}
