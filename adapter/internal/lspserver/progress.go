package lspserver

import (
	"cmp"
	"context"
	"strconv"

	"acpbridge/adapter/internal/session/turn"

	"go.lsp.dev/protocol"
)

func (r *run) progressToken() string { return "acp-" + strconv.Itoa(r.number) }

// startProgress returns a channel that is closed once the turn's progress display is over.
func (s *server) startProgress(r *run) <-chan struct{} {
	ended := make(chan struct{})
	show := func() {
		defer close(ended)
		s.showProgress(r)
	}
	if !s.profile.progress || !s.workers.start(show) {
		close(ended)
	}
	return ended
}

// showProgress reports what a turn is doing in the editor's own progress display.
func (s *server) showProgress(r *run) {
	token := protocol.String(r.progressToken())
	ctx, cancel := context.WithTimeout(s.ctx, s.timing.answer)
	defer cancel()
	if s.out.behind() || s.call(ctx, protocol.MethodWindowWorkDoneProgressCreate, &protocol.WorkDoneProgressCreateParams{Token: token}, nil) != nil {
		return
	}
	send := func(value any) {
		s.notify(protocol.MethodProgress, &protocol.ProgressParams{Token: token, Value: wireValue(value)})
	}
	title := oneLine(label(r.agent)+": "+r.title, s.profile.columns)
	send(protocol.WorkDoneProgressBegin{Kind: "begin", Title: title, Cancellable: new(true)})
	var shown string
	follow(r.turn, func(result turn.Result) {
		// Editors put the title and the message on one line.
		message := oneLine(activity(result), max(20, s.profile.columns-len(title)))
		if message != shown && !s.out.behind() {
			shown = message
			send(protocol.WorkDoneProgressReport{Kind: "report", Message: &message, Cancellable: new(true)})
		}
	})
	send(protocol.WorkDoneProgressEnd{Kind: "end"})
}

func activity(result turn.Result) string {
	if result.Question != nil {
		return "asks: " + result.Question.Title
	}
	return cmp.Or(result.Activity, "Working")
}

func (s *server) cancelProgress(p *struct{ Token string }) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := latest(s.runs, func(r *run) bool { return !r.ended() && r.progressToken() == p.Token }); r != nil {
		r.turn.Cancel()
	}
}
