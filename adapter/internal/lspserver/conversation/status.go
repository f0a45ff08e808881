package conversation

import (
	"cmp"
	"reflect"

	"acpbridge/adapter/internal/session/turn"
)

// methodStatus is a notification of our own, for a client with the experimental capability acpStatus.
const methodStatus = "acp/status"

type statusParams struct {
	Session  string          `json:"session,omitempty"`
	Turn     int             `json:"turn,omitzero"`
	Agent    string          `json:"agent"`
	Title    string          `json:"title,omitempty"`
	Status   turn.Status     `json:"status"`
	Activity string          `json:"activity,omitempty"`
	Question *statusQuestion `json:"question,omitempty"`
	Held     int             `json:"held,omitzero"`
	Undo     statusUndo      `json:"undo,omitzero"`
	Redo     string          `json:"redo,omitempty"`   // what acp.redo would make again
	Marks    int             `json:"marks,omitzero"`   // hunks that are neither kept nor rejected
	Branch   string          `json:"branch,omitempty"` // a name under which the held commits can be taken
	Append   string          `json:"append,omitempty"` // more of the answer
}

// A statusUndo is what acp.undo would take back in the session, which may be an earlier turn's work.
type statusUndo struct {
	Turn  int    `json:"turn"`
	Title string `json:"title"`
}

type statusQuestion struct {
	ID      string        `json:"id"`
	Title   string        `json:"title"`
	Options []turn.Option `json:"options,omitempty"`
	Session bool          `json:"session,omitzero"` // it can be allowed for the session
}

func (l *List) sendStatus(status statusParams) {
	if l.client.WantsStatus {
		l.client.Notify(methodStatus, &status)
	}
}

// SendIdle says which agent the next turn goes to.
func (l *List) SendIdle(agent string) { l.sendStatus(statusParams{Status: "idle", Agent: agent}) }

func (l *List) status(t *Turn) statusParams {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := statusParams{
		Session: t.Session, Turn: t.Number, Agent: t.Agent, Title: t.Title,
		Status: t.Result.Status, Activity: cmp.Or(t.summary, t.Result.Activity),
	}
	if q := t.Result.Question; q != nil {
		status.Question = &statusQuestion{q.ID, q.Title, q.Options, q.Grant != ""}
	}
	if c := l.state.Conversation(t.Session); c != nil {
		status.Held, status.Branch = c.Held.Count(), c.Branch()
		status.Redo, status.Marks = c.Undone(), l.observer.Undecided(c.ID)
		if c.Applied != nil {
			status.Undo = statusUndo{c.Applied.Turn, c.Applied.String()}
		}
	}
	return status
}

// A statusStream sends a turn's status and words. The words wait in the transcript, not in memory.
type statusStream struct {
	list   *List
	turn   *Turn
	source *turn.Turn // the turn, or the interval after it
	lead   string     // goes before the first words
	offset int64
	sent   statusParams
}

// update sends what is new, and reports whether there was anything.
func (s *statusStream) update() bool {
	if !s.list.client.WantsStatus {
		return false
	}
	words, err := s.source.Said(s.offset)
	if err != nil {
		s.list.client.Log.Warn("cannot read the agent's answer", "error", err)
	}
	s.offset += int64(len(words))
	status := s.list.status(s.turn)
	if reflect.DeepEqual(status, s.sent) && words == "" {
		return false
	}
	s.sent = status
	if words != "" {
		status.Append, s.lead = s.lead+words, ""
	}
	s.list.sendStatus(status)
	return true
}
