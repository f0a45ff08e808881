package lspserver

import (
	"cmp"

	"acpbridge/adapter/internal/session/turn"
)

// methodStatus is a notification of our own, for a client with the experimental capability acpStatus.
const methodStatus = "acp/status"

type statusParams struct {
	Session  string         `json:"session,omitempty"`
	Turn     int            `json:"turn,omitzero"`
	Agent    string         `json:"agent"`
	Title    string         `json:"title,omitempty"`
	Status   turn.Status    `json:"status"`
	Activity string         `json:"activity,omitempty"`
	Question statusQuestion `json:"question,omitzero"`
	Held     int            `json:"held,omitzero"`
	Undo     statusUndo     `json:"undo,omitzero"`
	Append   string         `json:"append,omitempty"` // more of the answer
}

// A statusUndo is what acp.undo would take back in the session, which may be an earlier turn's work.
type statusUndo struct {
	Turn  int    `json:"turn"`
	Title string `json:"title"`
}

type statusQuestion struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func (s *server) sendStatus(status statusParams) {
	if s.profile.status {
		s.notify(methodStatus, &status)
	}
}

// sendIdle says which agent the next turn goes to.
func (s *server) sendIdle() {
	if s.profile.status {
		s.sendStatus(statusParams{Status: "idle", Agent: s.agentFor(s.projectAt(s.placeOf(s.buffers[s.cursor.document]), projectTTL))})
	}
}

func (r *run) status() statusParams {
	status := statusParams{
		Session: r.result.Session, Turn: r.number, Agent: r.agent, Title: r.title,
		Status: r.result.Status, Activity: cmp.Or(r.summary, r.result.Activity),
	}
	if q := r.result.Question; q != nil {
		status.Question = statusQuestion{q.ID, q.Title}
	}
	if c := r.conversation; c != nil {
		status.Held = len(c.held)
		if c.applied != nil {
			status.Undo = statusUndo{c.applied.by.number, c.applied.describe()}
		}
	}
	return status
}

// A liveView streams a turn's status and words. The words wait in the transcript, not in memory.
type liveView struct {
	s      *server
	run    *run
	offset int64
	sent   statusParams
}

// update sends what is new, and reports whether there was anything.
func (v *liveView) update() bool {
	if !v.s.profile.status {
		return false
	}
	words, err := v.run.turn.Said(v.offset)
	if err != nil {
		v.s.log.Warn("cannot read the agent's answer", "error", err)
	}
	v.offset += int64(len(words))
	v.s.mu.Lock()
	defer v.s.mu.Unlock()
	status := v.run.status()
	if status == v.sent && words == "" {
		return false
	}
	v.sent = status
	status.Append = words
	v.s.sendStatus(status)
	return true
}
