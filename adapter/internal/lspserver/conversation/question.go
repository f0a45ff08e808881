package conversation

import (
	"errors"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

var errStaleQuestion = errors.New("that question is no longer open")

// A notice has so much of a question's detail. The conversation has it all.
const (
	maxNoticeLines = 12
	maxNoticeBytes = 800
)

// detail returns what a question says beyond its title.
func detail(q *turn.Question) string {
	if strings.Contains(q.Title, strings.TrimSpace(q.Detail)) {
		return ""
	}
	return markup.Visible(strings.TrimSpace(q.Detail))
}

// NeedsPage reports whether a question may not be whole in a menu or a message.
func NeedsPage(q *turn.Question) bool {
	const narrowMenu = 45
	return detail(q) != "" || len(q.Title) > narrowMenu || len(q.Options) > 0 || q.URL != "" || len(q.Schema) > 0
}

// questionNotice words the turn's question for a diagnostic. It has all of a command or a plan, or says that it has not.
func (t *Turn) questionNotice() string {
	q := t.Result.Question
	how := "allow or reject"
	if len(q.Options) > 0 {
		how = "answer"
	}
	notice := markup.Label(t.Agent) + " asks: " + markup.OneLine(q.Title+" "+q.URL, markup.MaxLine) + " (" + how + " with a code action)"
	whole := detail(q)
	if whole == "" || q.Kind == turn.PermissionQuestion {
		return notice
	}
	lines := strings.SplitN(phrase.Prefix(whole, maxNoticeBytes), "\n", maxNoticeLines+1)
	part := strings.Join(lines[:min(len(lines), maxNoticeLines)], "\n")
	if part != whole {
		part += "\n(This is cut. See Show question.)"
	}
	return notice + "\n" + part
}

// QuestionPage words the question that waits in Markdown, whole. It is "" if none does.
func (t *Turn) QuestionPage() string {
	q := t.Result.Question
	if q == nil {
		return ""
	}
	parts := []string{"> **" + markup.Label(t.Agent) + " asks:**", markup.Fenced("", markup.Paragraphs(q.Title, detail(q), markup.Visible(q.URL)))}
	if len(q.Options) == 0 {
		parts = append(parts, "Allow or reject it with a code action.")
	} else {
		var options []string
		for _, o := range q.Options {
			options = append(options, o.Label())
		}
		parts = append(parts, "Answer with a code action:", markup.Fenced("", markup.Visible(strings.Join(options, "\n"))))
	}
	if len(q.Schema) > 0 {
		parts = append(parts, "To fill in its form, run `acp.allow` with `{\"values\": {...}}`:", markup.Fenced("json", string(q.Schema)))
	}
	return markup.Paragraphs(parts...)
}

// announce tells of a new question, which is a diagnostic too.
func (l *List) announce(t *Turn, q *turn.Question) {
	message := markup.Label(t.Agent) + " asks: " + q.Title
	switch {
	case l.client.Behind():
	case l.client.Popups:
		l.client.Go(func() { l.popUp(t.Number, q, message) })
	default:
		l.client.Tell(client.Warning, message)
	}
}

// maxButtons is how many options a pop-up has room for. With more, it only leads to the conversation.
const maxButtons = 4

// popUp asks in a pop-up. One that is dismissed leaves the question open.
func (l *List) popUp(number int, q *turn.Question, message string) {
	const show = "Show Question"
	buttons, answers := []string{"Reject"}, map[string]turn.Answer{"Reject": {}}
	offer := func(title string, answer turn.Answer) {
		buttons, answers[title] = append(buttons, title), answer
	}
	if NeedsPage(q) {
		buttons = append(buttons, show)
	}
	switch {
	case len(q.Options) == 0:
		offer("Allow", turn.Answer{Allow: true})
	case len(q.Options) <= maxButtons:
		for i, o := range q.Options {
			offer(fmt.Sprintf("%d. %s", i+1, markup.OneLine(o.Name, 40)), turn.Answer{Allow: true, Option: o.ID})
		}
	}
	if q.Grant != "" {
		offer("Allow for This Session", turn.Answer{Allow: true, Session: true})
	}

	ctx, stop := q.While(l.client.Context())
	defer stop()
	for chosen := show; chosen == show; {
		chosen = l.client.PopUp(ctx, message, buttons...)
		answer, answered := answers[chosen]
		if !answered && chosen != show {
			return
		}
		t, err := l.Snapshot().Asker(Scope{}, "", number, q.ID)
		if err == nil && answered {
			err = t.Respond(answer)
		} else if err == nil {
			err = l.show(t)
		}
		if err != nil {
			l.client.Tell(client.Warning, "acp: "+err.Error())
			return
		}
	}
}

// Respond answers the turn's question for the user.
func (t *Turn) Respond(answer turn.Answer) error {
	q, asker := t.Result.Question, t.live
	if t.Ended() {
		asker = t.live.After()
	}
	if answer.Allow && len(q.Options) > 0 && answer.Option == "" && len(answer.Values) == 0 {
		return errors.New("choose one of the answers; see code actions")
	}
	answer.By = "the user, in the editor"
	err := asker.Respond(q.ID, answer)
	if errors.Is(err, turn.ErrStaleQuestion) {
		return errStaleQuestion
	}
	return err
}
