package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"acpbridge/adapter/internal/phrase"
)

// QuestionTimeout is how long a question waits before it is rejected.
const QuestionTimeout = 10 * time.Minute

// ErrStaleQuestion means that an answer came too late, or names no question.
var ErrStaleQuestion = errors.New("no such request is waiting")

// A Question is a request for permission, or for information, that waits for an answer.
type Question struct {
	ID     string `json:"id"`               // unique in the session
	Title  string `json:"title"`            // one line
	Detail string `json:"detail,omitempty"` // the whole command, the diff, or the agent's message
	URL    string `json:"url,omitempty"`    // a page that the agent wants the user to visit
	// Schema, a flat JSON Schema object, describes the values that the agent asks for.
	Schema json.RawMessage `json:"schema,omitempty"`

	// Open ends when the question is answered, by anybody, or withdrawn.
	Open context.Context `json:"-"`
}

// While returns a context that ends with ctx, or when the question is no longer open.
func (q *Question) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(q.Open, cancel)
	return ctx, func() { stop(); cancel() }
}

// An Answer settles a Question.
type Answer struct {
	Allow  bool
	Values map[string]any
	By     string // who answered and how, for the transcript
}

type pending struct {
	Question
	answer chan Answer // has room for the one answer
	close  context.CancelFunc
}

// Respond answers the question with the given id.
func (t *Turn) Respond(id string, a Answer) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.questions, func(q *pending) bool { return q.ID == id })
	switch {
	case i < 0 && len(t.questions) > 0:
		return fmt.Errorf("%w: %q; the one that waits is %q", ErrStaleQuestion, phrase.Title(id), t.questions[0].ID)
	case i < 0:
		return fmt.Errorf("%w: %q was answered or withdrawn; wait on the session to see where it stands", ErrStaleQuestion, phrase.Title(id))
	}
	q := t.questions[i]
	if err := q.checkValues(a); err != nil {
		return err
	}
	verb := "Rejected"
	if a.Allow {
		verb = "Allowed"
	}
	t.closeQuestion(q, a, verb+" by "+cmp.Or(a.By, "the caller"))
	return nil
}

// checkValues refuses to accept a form whose values do not fit it.
func (q *Question) checkValues(a Answer) error {
	// A schema that cannot be used requires nothing: the agent judges the values.
	var form jsonschema.Schema
	if !a.Allow || json.Unmarshal(q.Schema, &form) != nil {
		return nil
	}
	for _, field := range form.Required {
		if _, ok := a.Values[field]; !ok {
			return fmt.Errorf("request %s needs a value for %q; send it in values, or reject the request", q.ID, field)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Values)) {
		field := form.Properties[name]
		if field == nil {
			return fmt.Errorf("request %s has no field %q; send only those of its schema", q.ID, phrase.Title(name))
		}
		if resolved, err := field.Resolve(nil); err == nil {
			if err := resolved.Validate(a.Values[name]); err != nil {
				return fmt.Errorf("the value for %q does not fit request %s: %s", phrase.Title(name), q.ID, phrase.Title(err.Error()))
			}
		}
	}
	return nil
}

// closeQuestion gives a question its answer, unless it has one. The caller holds t.mu.
func (t *Turn) closeQuestion(q *pending, a Answer, how string) {
	i := slices.Index(t.questions, q)
	if i < 0 {
		return
	}
	t.questions = slices.Delete(t.questions, i, i+1)
	q.close()
	q.answer <- a
	t.writeNote(fmt.Sprintf("%s: %s (%s)", how, q.Title, q.ID))
	t.changed.fire()
}

// Ask puts a question to whoever watches the turn. Silence is a rejection. It waits on the
// request's context, not the turn's: only once that has ended does the agent hear "cancelled".
func (r *Recorder) Ask(ctx context.Context, question Question) Answer {
	if !r.attended {
		reason := "nobody can be asked here"
		if question.Schema == nil && question.URL == "" {
			reason += "; see --permissions and allow_commands"
		}
		r.Decided(question.Title, false, reason)
		return Answer{}
	}
	q := &pending{Question: question, answer: make(chan Answer, 1)}
	q.Open, q.close = context.WithCancel(context.Background())
	r.mu.Lock()
	r.questionCount++
	q.ID = "r" + strconv.Itoa(r.questionCount)
	r.questions = append(r.questions, q)
	r.output.accepted = true
	r.changed.fire()
	r.asked.fire()
	r.mu.Unlock()

	timeout := time.NewTimer(QuestionTimeout)
	defer timeout.Stop()
	how := "Withdrawn"
	select {
	case a := <-q.answer:
		return a
	case <-ctx.Done():
	case <-timeout.C:
		how = fmt.Sprintf("Rejected, since nobody answered in %.0f minutes", QuestionTimeout.Minutes())
		r.Note(how + ": " + q.Title)
	}
	r.mu.Lock()
	r.closeQuestion(q, Answer{}, how)
	r.mu.Unlock()
	return <-q.answer
}

// Decided records a request that the bridge settled without asking.
func (r *Recorder) Decided(title string, allowed bool, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.output.accepted = true
	if allowed {
		r.writeNote(fmt.Sprintf("Allowed: %s (%s)", title, reason))
		return
	}
	line := fmt.Sprintf("Rejected: %s (%s)", title, reason)
	r.writeNote(line)
	r.addNote(line)
}
