package acp

import (
	"cmp"
	"maps"
)

const maxSubagents = 1024

// A subagent is a session that the agent has opened for itself. What it does
// and asks counts as its parent's.
type subagent struct {
	name    string
	working bool
	awaited bool // it was set to work in the running turn
}

type wireSubagent struct {
	ID    string    `json:"sessionId"`
	Title string    `json:"title"`
	State wireState `json:"state"`
}

func (s *Session) updateSubagent(w wireSubagent) {
	s.mu.Lock()
	if len(s.subagents) == maxSubagents {
		maps.DeleteFunc(s.subagents, func(_ string, a subagent) bool { return !a.working })
	}
	a, known := s.subagents[w.ID]
	a.name = clip(cmp.Or(w.Title, a.name, "subagent"))
	if w.State.State != "" {
		a.awaited = a.awaited || !a.working && w.State.working()
		a.working = w.State.working()
	}
	if known || len(s.subagents) < maxSubagents {
		s.subagents[w.ID] = a
	}
	t := cmp.Or(s.turn, s.between)
	s.mu.Unlock()

	e := Event{Kind: EventSubagent, Subagent: a.name, Status: w.State.State}
	if err := w.State.failure(); err != nil {
		e.Text = err.Error()
	}
	t.emit(e)
	t.wake()
}

// subagentName is empty if the session has no subagent with that id.
func (s *Session) subagentName(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.subagents[id].name
}

// workingSubagents returns their ids. The caller holds s.mu.
func (s *Session) workingSubagents() []string {
	var ids []string
	for id, a := range s.subagents {
		if a.working {
			ids = append(ids, id)
		}
	}
	return ids
}

// awaitedSubagents counts those that the running turn has set to work, and those
// of them that still are. The caller holds s.mu.
func (s *Session) awaitedSubagents() (all, working int) {
	for _, a := range s.subagents {
		if a.awaited {
			all++
		}
		if a.awaited && a.working {
			working++
		}
	}
	return all, working
}

// reportSubagent turns an update of a subagent's own session into events.
func (t *turn) reportSubagent(u *wireUpdate, name string) {
	if t.reportTool(u, name) {
		return
	}
	switch u.Kind {
	case "agent_message_chunk", "agent_message":
		t.reportMessage(Event{Kind: EventSubagent, Subagent: name}, u)
	case "agent_thought_chunk", "agent_thought":
		t.reportMessage(Event{Kind: EventThought, Subagent: name}, u)
	case "notice":
		t.report(u)
	case "state_update", "session_message", "session_message_chunk", "user_message", "user_message_chunk":
		// The parent's session has these too.
	case "config_option_update", "current_mode_update", "available_commands_update", "session_info_update", "usage_update", "cursor_update":
		// They describe a session that the user cannot prompt.
	default:
		e := unknownEvent("update", u.Kind, u.params)
		e.Subagent = name
		t.emit(e)
	}
}
