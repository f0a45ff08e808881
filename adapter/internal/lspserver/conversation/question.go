package conversation

import (
	"errors"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session/turn"
)

var errStaleQuestion = errors.New("that question is no longer open")

// announce tells of a new question, which is a diagnostic too.
func (l *List) announce(t *Turn, q *turn.Question) {
	message := markup.Label(t.Agent) + " asks: " + q.Title
	switch {
	case l.client.Behind():
	case l.client.Popups:
		l.client.Go(func() { l.popUp(t, q, message) })
	default:
		l.client.Tell(client.Warning, message)
	}
}

// popUp asks in a pop-up. One that is dismissed leaves the question open.
func (l *List) popUp(t *Turn, q *turn.Question, message string) {
	ctx, stop := q.While(l.client.Context())
	defer stop()
	choice := l.client.PopUp(ctx, message, "Reject", "Allow")
	if choice != "Reject" && choice != "Allow" {
		return
	}
	if err := t.Respond(q.ID, turn.Answer{Allow: choice == "Allow"}); err != nil {
		l.client.Tell(client.Warning, "acp: "+err.Error())
	}
}

// Respond answers one of the turn's questions for the user.
func (t *Turn) Respond(id string, answer turn.Answer) error {
	answer.By = "the user, in the editor"
	err := t.live.Respond(id, answer)
	if errors.Is(err, turn.ErrStaleQuestion) {
		return errStaleQuestion
	}
	return err
}
