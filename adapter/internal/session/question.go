package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// QuestionTimeout is how long a question waits before it is rejected.
const QuestionTimeout = 10 * time.Minute

// A Question is a request for permission, or for information, that waits for an answer.
type Question struct {
	ID     string `json:"id"`               // unique in the session
	Title  string `json:"title"`            // one line
	Detail string `json:"detail,omitempty"` // the whole command, the diff, or the agent's message
	URL    string `json:"url,omitempty"`    // a page that the agent wants the user to visit
	// Schema, a flat JSON Schema object, describes the values that the agent asks for.
	Schema json.RawMessage `json:"schema,omitempty"`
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
}

// Respond answers the question with the given id.
func (t *Turn) Respond(id string, a Answer) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.questions, func(q *pending) bool { return q.ID == id })
	switch {
	case i < 0 && len(t.questions) > 0:
		return fmt.Errorf("%w: %q; the one that waits is %q", ErrStaleQuestion, oneLine(id), t.questions[0].ID)
	case i < 0:
		return fmt.Errorf("%w: %q was answered or withdrawn; wait on the session to see where it stands", ErrStaleQuestion, oneLine(id))
	}
	q := t.questions[i]
	if err := q.checkValues(a); err != nil {
		return err
	}
	verb := "Rejected"
	if a.Allow {
		verb = "Allowed"
	}
	t.settle(q, a, verb+" by "+cmp.Or(a.By, "the caller"))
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
			return fmt.Errorf("request %s has no field %q; send only those of its schema", q.ID, oneLine(name))
		}
		if resolved, err := field.Resolve(nil); err == nil {
			if err := resolved.Validate(a.Values[name]); err != nil {
				return fmt.Errorf("the value for %q does not fit request %s: %s", oneLine(name), q.ID, oneLine(err.Error()))
			}
		}
	}
	return nil
}

// settle gives a question its answer, unless it has one. The caller holds t.mu.
func (t *Turn) settle(q *pending, a Answer, how string) {
	i := slices.Index(t.questions, q)
	if i < 0 {
		return
	}
	t.questions = slices.Delete(t.questions, i, i+1)
	q.answer <- a
	t.remark(fmt.Sprintf("%s: %s (%s)", how, q.Title, q.ID))
	t.changed.fire()
	t.asked.fire()
}

// ask puts a question to whoever watches the turn. Silence is a rejection. It waits on the
// request's context, not the turn's: only once that has ended does the agent hear "cancelled".
func (t *Turn) ask(ctx context.Context, question Question) Answer {
	if !t.attended {
		reason := "nobody can be asked here"
		if question.Schema == nil && question.URL == "" {
			reason += "; see --permissions and allow_commands"
		}
		t.decided(question.Title, ruling{reject, reason})
		return Answer{}
	}
	q := &pending{Question: question, answer: make(chan Answer, 1)}
	t.mu.Lock()
	t.questionCount++
	q.ID = "r" + strconv.Itoa(t.questionCount)
	t.questions = append(t.questions, q)
	t.speech.heard = true
	t.changed.fire()
	t.asked.fire()
	t.mu.Unlock()

	timeout := time.NewTimer(QuestionTimeout)
	defer timeout.Stop()
	how := "Withdrawn"
	select {
	case a := <-q.answer:
		return a
	case <-ctx.Done():
	case <-timeout.C:
		how = fmt.Sprintf("Rejected, since nobody answered in %.0f minutes", QuestionTimeout.Minutes())
		t.note(how + ": " + q.Title)
	}
	t.mu.Lock()
	t.settle(q, Answer{}, how)
	t.mu.Unlock()
	return <-q.answer
}

// decided records a request that the bridge settled without asking.
func (t *Turn) decided(title string, r ruling) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.speech.heard = true
	if r.decision == allow {
		t.remark(fmt.Sprintf("Allowed: %s (%s)", title, r.reason))
		return
	}
	line := fmt.Sprintf("Rejected: %s (%s)", title, r.reason)
	t.remark(line)
	t.addNote(line)
}
