package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"acpbridge/acp"
	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/events"
)

const maxNotes = 32

// A Recorder is the side of a Turn that its session writes to.
type Recorder struct {
	*Turn
	ctx      context.Context
	files    Files
	attended bool
	prompted atomic.Bool
}

// New returns a turn that waits for Sequence.Begin. It is cancelled when ctx ends.
func New(ctx context.Context, session, agent string) *Recorder {
	r := &Recorder{Turn: &Turn{done: make(chan struct{}), began: time.Now(), result: Result{Session: session, Agent: agent, Status: Running}}}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	return r
}

func (r *Recorder) open(files Files) (err error) {
	r.files, r.path = files, files.Transcript
	if r.events, err = events.Append(files.Events); err != nil {
		return err
	}
	if r.transcript, err = openTranscript(files.Transcript); err != nil {
		return errors.Join(err, r.events.Close())
	}
	return nil
}

func (t *Turn) closeFiles() error {
	t.logChunks()
	transcript := t.transcript
	t.transcript = nil
	return cmp.Or(transcript.close(), t.events.Close())
}

func (t *Turn) writePrompt(prompt string, attached []string) {
	t.endMessage()
	t.writeCalls()
	t.transcript.paragraph("## User")
	t.transcript.paragraph(prompt)
	if len(attached) > 0 {
		t.transcript.quote("Attached: " + strings.Join(attached, ", "))
	}
	t.transcript.paragraph("## " + t.result.Agent)
	t.log(events.Event{Kind: events.Prompt, Text: prompt, Paths: attached})
}

// update makes a change under the lock, and tells the watchers.
func (t *Turn) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.touch()
}

// touch tells the watchers of a change, and has the files follow soon. The caller holds t.mu.
func (t *Turn) touch() {
	if t.touched = time.Now(); t.flusher == nil && t.transcript != nil {
		t.flusher = time.AfterFunc(flushDelay, t.flush)
	}
	t.changed.fire()
}

// flush brings the files up to date. A failure is reported when the turn ends.
func (t *Turn) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.flusher != nil {
		t.flusher.Stop()
		t.flusher = nil
	}
	if t.transcript != nil {
		t.logChunks()
		_, _ = t.transcript.flush(), t.events.Flush()
	}
}

// Context ends when the turn is cancelled, or the agent floods it.
func (r *Recorder) Context() context.Context { return r.ctx }

// Note adds remarks to the result, once each and up to a limit.
func (r *Recorder) Note(notes ...string) {
	r.update(func() {
		for _, note := range notes {
			r.addNote(note)
		}
	})
}

func (t *Turn) addNote(note string) {
	if !t.keepNote(note) {
		return
	}
	t.log(events.Event{Kind: events.Note, Text: note})
	if t.background { // An interval has no summary.
		t.writeNote("Note: " + note)
	}
}

// keepNote adds a note to the result alone, and reports whether it is new.
func (t *Turn) keepNote(note string) bool {
	if t.transcript == nil || slices.Contains(t.result.Notes, note) {
		return false
	}
	if len(t.result.Notes) < maxNotes {
		t.result.Notes = append(t.result.Notes, note)
	}
	return true
}

// SetActivity says what the bridge is doing for the turn.
func (r *Recorder) SetActivity(activity string) { r.update(func() { r.setActivity(activity) }) }

func (t *Turn) setActivity(activity string) { t.result.Activity, t.result.Answering = activity, false }

// Translate has the turn show the paths under root as rewrite gives them.
func (r *Recorder) Translate(root string, rewrite func(string) string) {
	r.update(func() { r.output.paths = pathFilter{root: root, rewrite: rewrite} })
}

// Prompting says that the prompt is being sent. A slash command needs no answer.
func (r *Recorder) Prompting(isCommand bool) {
	r.prompted.Store(true)
	r.update(func() {
		r.endMessage()
		r.output.served = r.output.served || isCommand
		r.setActivity("Waiting for " + r.result.Agent)
	})
}

// Steering says that a further prompt is being sent. It is recorded where the agent takes it in,
// ahead of its answer, or at the latest when done is told that it has joined the turn.
func (r *Recorder) Steering(prompt string, attached []string) (done func(joined bool)) {
	r.update(func() { r.steering = &events.Event{Text: prompt, Paths: attached} })
	return func(joined bool) {
		r.update(func() {
			if joined {
				r.writeSteering()
			}
			r.steering = nil
		})
	}
}

func (t *Turn) writeSteering() {
	if prompt := t.steering; prompt != nil && t.transcript != nil {
		t.steering = nil
		t.writePrompt(prompt.Text, prompt.Paths)
		t.keepNote("A further prompt joined this turn while it ran.")
	}
}

// Accepted reports whether the agent has said or done anything in this turn.
func (r *Recorder) Accepted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.accepted
}

// Answered reports whether the turn has an answer, or has done what needs none.
func (r *Recorder) Answered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endMessage()
	return len(r.output.messages) > 0 || r.output.served
}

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

// Close withdraws the open questions, ends the files, and returns the final result. A turn that
// has begun is closed by Sequence.End.
func (r *Recorder) Close(end Ending) (Result, Position, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.questions) > 0 {
		r.questions[0].outlasted = true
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
	if r.transcript == nil {
		return res, Position{}, nil
	}
	if r.writeCalls(); !r.background {
		r.transcript.quote(summary(res))
		r.logEnd(res)
	} else if errors.Is(context.Cause(r.ctx), ErrFlood) {
		r.transcript.quote("Note: the rest is not kept, being too long.")
	}
	at := Position{r.transcript.size, r.output.last(), r.questionCount}
	return res, at, r.closeFiles()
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
