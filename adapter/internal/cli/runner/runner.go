// Package runner is the face for a shell: it follows one turn, asks its
// questions at the prompt, and reports what changed.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session/turn"
)

// Turn is what a Runner needs of a [turn.Turn].
type Turn interface {
	Follow(pause, heartbeat time.Duration) iter.Seq[turn.Result]
	Said(offset int64) (string, error)
	Cancel()
	Respond(id string, a turn.Answer) error
}

// A Runner shows one turn.
type Runner struct {
	Answer *console.Output // the agent's text alone; nil for none
	Status *console.Output // everything else
	Input  *console.Input  // nil if nobody can be asked

	offset     int64
	strip      console.Stripper
	midLine    bool      // the answer's last line is unfinished
	endedEarly bool      // that line was ended to make room, so its own newline is not due
	lastText   time.Time // when the answer last grew
	asked      string    // the last question that was put
	shownPlan  string    // in a question
}

const (
	frame   = 100 * time.Millisecond
	pause   = 3 * frame // of silence, after which a new activity may end the answer's line
	spinner = `|/-\`
)

// Follow streams the turn until it ends. The end of ctx cancels it, as does a failure to read its answer.
func (r *Runner) Follow(ctx context.Context, t Turn) (result turn.Result, err error) {
	defer context.AfterFunc(ctx, t.Cancel)()
	defer r.clear()
	start := time.Now()
	for result = range t.Follow(frame/10, frame) {
		if err = cmp.Or(err, r.stream(t)); err != nil {
			t.Cancel()
		}
		stopping := ctx.Err() != nil || err != nil
		switch q := result.Question; {
		case q != nil && q.ID != r.asked && r.Input != nil && !stopping:
			r.clear()
			r.asked = q.ID
			r.ask(ctx, t, result.Agent, q)
		case !result.Status.Ended():
			r.showActivity(result, time.Since(start), stopping)
		}
	}
	if plan := result.UnseenPlan(); r.Answer != nil && !strings.Contains(r.shownPlan, plan) {
		r.clear()
		r.Answer.Line(console.Plain, "%s", console.Strip(plan))
	}
	return result, err
}

// stream prints what the agent has said since the last call.
func (r *Runner) stream(t Turn) error {
	for r.Answer != nil {
		said, err := t.Said(r.offset)
		if err != nil || said == "" {
			return err
		}
		r.offset += int64(len(said))
		text := r.strip.Strip(said)
		if text == "" {
			continue
		}
		if r.endedEarly {
			text = strings.TrimPrefix(text, "\n")
		}
		r.endedEarly, r.midLine, r.lastText = false, text != "" && !strings.HasSuffix(text, "\n"), time.Now()
		r.Status.Live("")
		_, _ = io.WriteString(r.Answer, text) // A reader that has gone, such as head, does not stop the work.
	}
	return nil
}

// showActivity keeps out of the way of a sentence that is being written.
func (r *Runner) showActivity(result turn.Result, elapsed time.Duration, stopping bool) {
	// Behind a pipe, the answer may reach the same terminal at any moment.
	if !r.Status.Terminal() || r.Answer != nil && !r.Answer.Terminal() {
		return
	}
	activity := console.Strip(result.Activity)
	switch {
	case stopping:
		activity = "Stopping session " + result.Session + " (Ctrl-C again to end the agent at once)"
	case r.midLine && (result.Answering || time.Since(r.lastText) < pause):
		return
	case activity == "":
		activity = result.Agent + " is working"
	}
	r.endLine()
	r.Status.Live(fmt.Sprintf("%c %s %s", spinner[int(elapsed/frame)%len(spinner)], elapsed.Truncate(time.Second), activity))
}

// endLine ends the answer's unfinished line.
func (r *Runner) endLine() {
	if r.midLine {
		r.midLine, r.endedEarly = false, true
		_, _ = io.WriteString(r.Answer, "\n")
	}
}

func (r *Runner) clear() {
	r.Status.Live("")
	r.endLine()
}
