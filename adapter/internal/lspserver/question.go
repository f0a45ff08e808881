package lspserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/session/turn"

	"go.lsp.dev/protocol"
)

func questionID(result turn.Result) string {
	if result.Question == nil {
		return ""
	}
	return result.Question.ID
}

// asking returns the turns that wait for an answer, oldest first.
func (s *server) asking() []*run {
	return slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.result.Question == nil })
}

// announceQuestion shows the question that a turn now has, or takes the last one away.
// It is a diagnostic, because a modal prompt takes the user's next keystrokes for the answer.
// The result stops the wait for a pop-up.
func (s *server) announceQuestion(r *run) (closePopup func()) {
	s.publish()
	q := r.result.Question
	if q == nil || s.out.behind() {
		return func() {}
	}
	message := label(r.agent) + " asks: " + q.Title
	if !s.profile.popups {
		s.tell(protocol.MessageTypeWarning, message)
		return func() {}
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.workers.start(func() { s.popUp(ctx, r.turn, q.ID, message) })
	return cancel
}

// popUp asks in a pop-up, one at a time. One that is dismissed leaves the question open.
// If the question is settled some other way, the request is cancelled.
func (s *server) popUp(ctx context.Context, t *turn.Turn, id, message string) {
	select {
	case s.popup <- struct{}{}:
		defer func() { <-s.popup }()
	case <-ctx.Done():
		return
	}
	var choice struct{ Title string }
	err := protocol.Call(ctx, s.conn, protocol.MethodWindowShowMessageRequest, &protocol.ShowMessageRequestParams{
		Type: protocol.MessageTypeWarning, Message: oneLine(message, s.profile.columns),
		Actions: []protocol.MessageActionItem{{Title: "Reject"}, {Title: "Allow"}},
	}, &choice)
	if err != nil || choice.Title != "Reject" && choice.Title != "Allow" {
		return
	}
	if err := respond(t, id, turn.Answer{Allow: choice.Title == "Allow"}); err != nil {
		s.tell(protocol.MessageTypeWarning, "acp: "+err.Error())
	}
}

func (s *server) allow(_ context.Context, args arguments) error {
	return s.answer(args, turn.Answer{Allow: true, Values: args.Values})
}

func (s *server) reject(_ context.Context, args arguments) error {
	return s.answer(args, turn.Answer{})
}

// answer settles the question that args name. Questions are shown wherever the user is, so the only one
// can be answered from anywhere; of several, it is the only one in the command's scope.
func (s *server) answer(args arguments, answer turn.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scopeOf(args)
	if err != nil {
		return err
	}
	named := cmp.Or(args.Session, args.words) != ""
	asking := slices.DeleteFunc(s.asking(), func(r *run) bool {
		return named && !sc.hasRun(r) || args.Request != "" && args.Request != questionID(r.result)
	})
	switch asking = prefer(asking, sc.hasRun); {
	case len(asking) == 1:
		return respond(asking[0].turn, questionID(asking[0].result), answer)
	case len(asking) > 1:
		return fmt.Errorf("%d questions wait; answer with a code action", len(asking))
	}
	if args.Request != "" {
		return errStaleQuestion
	}
	return errors.New("no question is waiting")
}

var errStaleQuestion = errors.New("that question is no longer open")

func respond(t *turn.Turn, id string, answer turn.Answer) error {
	answer.By = "the user, in the editor"
	err := t.Respond(id, answer)
	if errors.Is(err, turn.ErrStaleQuestion) {
		return errStaleQuestion
	}
	return err
}
