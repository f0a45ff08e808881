package lspserver

import (
	"context"
	"slices"
	"time"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
)

// pace is the least time between two reports on one turn.
const pace = 100 * time.Millisecond

// follow calls report with the turn's state now and after its changes, coalesced, until it ends.
func follow(turn *turn.Turn, report func(turn.Result)) {
	for {
		changed := turn.Changed()
		result := turn.Result()
		if result.Status.Ended() {
			<-turn.Done()
			return
		}
		report(result)
		select {
		case <-time.After(pace):
			<-changed
		case <-turn.Done():
		}
	}
}

// watch keeps the editor up with a turn, and reports its end.
func (s *server) watch(r *run) {
	defer context.AfterFunc(s.ctx, r.turn.Cancel)()
	progressEnded := s.startProgress(r)
	live := liveView{s: s, run: r}
	closePopup := func() {}
	follow(r.turn, func(result turn.Result) {
		s.locked(func() {
			asks := questionID(result) != questionID(r.result)
			if r.result = result; asks {
				closePopup()
				closePopup = s.announceQuestion(r)
			}
		})
		if !s.out.behind() {
			live.update()
		}
	})
	closePopup()

	// Helix clears its status line when a progress ends, and the summary would go with it.
	select {
	case <-progressEnded:
	case <-time.After(time.Second):
	}
	s.locked(func() { s.finish(r, r.turn.Result()) })
	for more := true; more; {
		more = s.out.awaitReader(s.ctx) && live.update()
	}
}

// finish records how a turn ended, and tells the user.
func (s *server) finish(r *run, result turn.Result) {
	r.result = result
	findings := -1
	if c := r.conversation; c != nil {
		r.result.Changes = c.renamed(result.Changes)
		// A turn that only reads, or that fails before its changes are known, leaves what was held as it was.
		if r.action.Result == config.ResultEdit && (result.Status != turn.Failed || len(result.Changes) > 0) {
			c.editor = r
			c.record(r.result.Changes)
		}
		s.touch(c)
		findings = s.updateFindings(r)
	}
	r.text = ""
	s.remember(r)
	s.publish()
	for _, note := range result.Notes {
		s.notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{Type: protocol.MessageTypeInfo, Message: label(r.agent) + ": " + note})
	}
	level, summary := r.summarize(findings)
	r.summary = summary
	s.tell(level, summary)
	if r.turn == nil {
		s.sendStatus(r.status())
	}
}

// updateFindings publishes the findings of a review and returns their number, or -1 for any other turn.
// It drops those that the turn has fixed.
func (s *server) updateFindings(r *run) int {
	b := s.buffers[r.asked.document]
	switch {
	case b == nil || r.result.Status != turn.Done:
	case r.action.Result == config.ResultDiagnostics:
		found := parseFindings(r.result.Answer, r.file, r.text, s.encoding)
		for _, shift := range shifts(r.text, b.doc.Text(), s.encoding) {
			found = moveFindings(found, shift)
		}
		if !r.asked.Empty() { // what an earlier review found in the rest of the file still stands
			b.findings = slices.DeleteFunc(b.findings, func(f finding) bool { return sharesLine(f.at, r.asked.Range) })
			b.findings = append(found, b.findings...)[:min(maxFindings, len(found)+len(b.findings))]
		} else {
			b.findings = found
		}
		return len(found)
	case r.action.Name == actionFix && len(inState(r.result.Changes, change.Applied)) > 0:
		b.findings = slices.DeleteFunc(b.findings, func(f finding) bool {
			return slices.ContainsFunc(r.problems, func(p problem) bool { return p.Message == f.message })
		})
	}
	return -1
}
