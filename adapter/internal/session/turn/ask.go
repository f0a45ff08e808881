package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

type pending struct {
	Question
	answer    chan Answer // has room for the one answer
	close     context.CancelFunc
	outlasted bool // its turn ended first
}

// Respond answers the question with the given id.
func (t *Turn) Respond(id string, a Answer) error {
	if t.interval != nil {
		return t.interval.Respond(id, a)
	}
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
	chosen, err := q.check(a)
	if err != nil {
		return err
	}
	a.Option = chosen.ID
	by := " by " + cmp.Or(a.By, "the caller")
	switch {
	case !a.Allow:
		t.closeQuestion(q, a, "Rejected"+by)
	case chosen.ID != "":
		t.closeQuestion(q, a, fmt.Sprintf("Answered %q%s", chosen.Name, by))
	case q.Kind == ChoiceQuestion:
		values, _ := json.Marshal(a.Values) // They fit the schema.
		t.closeQuestion(q, a, fmt.Sprintf("Answered %s%s", values, by))
	case a.Session && q.Grant != "":
		for _, same := range slices.Clone(t.questions) {
			if same.Grant == q.Grant {
				t.closeQuestion(same, a, "Allowed for this session"+by)
			}
		}
	default:
		t.closeQuestion(q, a, "Allowed"+by)
	}
	if a.Allow && a.Session && q.Grant == "" {
		t.addNote("Allowed only once, since only a command can be allowed for the session: " + q.Title)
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
	t.log(events.Event{Kind: events.Answer, ID: q.ID, Text: how})
	t.touch()
}

// ask waits on the request's context, not the turn's: only once that has ended does the agent
// hear "cancelled". The question is not settled if the turn ended first.
func (r *Recorder) ask(ctx context.Context, question Question) (a Answer, settled bool) {
	if !r.attended {
		reason := "nobody can be asked here"
		if question.Kind == CommandQuestion || question.Kind == PermissionQuestion {
			reason += "; see --permissions and allow_commands"
		}
		r.decided(question, false, reason)
		return Answer{}, true
	}
	q := r.addQuestion(question)
	if q == nil {
		return Answer{}, false
	}
	timeout := time.NewTimer(QuestionTimeout)
	defer timeout.Stop()
	how := "Withdrawn"
	select {
	case <-q.Open.Done():
	case <-ctx.Done():
	case <-timeout.C:
		how = fmt.Sprintf("Rejected, since nobody answered in %.0f minutes", QuestionTimeout.Minutes())
		r.Note(how + ": " + q.Title)
	}
	r.update(func() { r.closeQuestion(q, Answer{}, how) })
	return <-q.answer, !q.outlasted
}

// addQuestion returns nil if the turn is closed.
func (t *Turn) addQuestion(question Question) *pending {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.transcript == nil {
		return nil
	}
	q := &pending{Question: question, answer: make(chan Answer, 1)}
	q.Open, q.close = context.WithCancel(context.Background())
	t.questionCount++
	q.ID = "r" + strconv.Itoa(t.questionCount)
	t.questions = append(t.questions, q)
	t.output.accepted = true
	q.Offset = t.transcript.size
	switch {
	case q.Kind == PlanQuestion && q.Detail != "":
		t.keepPlan(q.Detail)
	case q.Kind == CommandQuestion && strings.HasSuffix(q.Title, "…"):
		t.writeNote(fmt.Sprintf("Asked (%s):\n%s", q.ID, q.Detail))
	default:
		q.Offset = 0
	}
	t.log(events.Event{Kind: events.Question, ID: q.ID, Title: q.Title, Text: q.Detail, URL: q.URL, Schema: q.Schema, Options: q.optionLabels()})
	t.touch()
	t.asked.fire()
	return q
}

// decided records a request that was settled without asking. What the agent wanted to ask or
// to propose is then kept whole, since nobody has seen it.
func (t *Turn) decided(q Question, allowed bool, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.transcript == nil {
		return
	}
	defer t.touch()
	t.output.accepted = true
	if allowed {
		t.writeNote(fmt.Sprintf("Allowed: %s (%s)", q.Title, reason))
		t.log(events.Event{Kind: events.Decision, Status: "allowed", Title: q.Title, Text: reason})
		return
	}
	if q.Kind == PlanQuestion && q.Detail != "" {
		t.endMessage()
		t.say(q.Detail)
		t.result.PlanText = phrase.Clip(q.Detail, maxPlanText)
	}
	if q.Kind != PlanQuestion && q.Kind != PermissionQuestion && strings.HasSuffix(q.Title, "…") {
		t.writeNote("Asked:\n" + q.Detail)
	}
	if q.URL != "" {
		reason += "; the page was " + phrase.Flatten(q.URL)
	}
	if len(q.Options) > 0 {
		reason += "; the choices were " + phrase.Title(strings.Join(q.optionNames(), ", "))
	}
	line := fmt.Sprintf("Rejected: %s (%s)", q.Title, reason)
	t.writeNote(line)
	t.keepNote(line)
	t.log(events.Event{Kind: events.Decision, Status: "rejected", Title: q.Title, Text: reason})
}
