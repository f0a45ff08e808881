package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// wireUpdate has the fields of the common kinds of update, so that one pass decodes any.
type wireUpdate struct {
	Kind      string            `json:"sessionUpdate"`
	Content   list[wireContent] `json:"content"`
	MessageID string            `json:"messageId"`
	Title     string            `json:"title"`
	Status    string            `json:"status"`
	Meta      wireMeta          `json:"_meta"`

	ToolID    string          `json:"toolCallId"`
	ToolKind  ToolKind        `json:"kind"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"rawInput"`
	Output    json.RawMessage `json:"rawOutput"`
	Locations []struct {
		Path string  `json:"path"`
		Line integer `json:"line"`
	} `json:"locations"`

	Entries  []PlanEntry   `json:"entries"`
	Plan     wirePlan      `json:"plan"`
	PlanID   string        `json:"planId"`
	Commands []wireCommand `json:"availableCommands"`
	Mode     string        `json:"currentModeId"`
	Options  []wireOption  `json:"configOptions"`

	Used integer   `json:"used"`
	Size integer   `json:"size"`
	Cost *wireCost `json:"cost"`

	Severity    string            `json:"severity"`
	Description string            `json:"description"`
	Summary     list[wireContent] `json:"summary"`
	Error       string            `json:"error"`

	params []byte // the whole notification, borrowed from the reader
}

// updateAs decodes an update again, for a kind whose fields clash with those of others.
func updateAs[T any](u *wireUpdate) T {
	var n struct {
		Update T `json:"update"`
	}
	salvage(u.params, &n)
	return n.Update
}

type notification struct {
	Session string     `json:"sessionId"`
	Update  wireUpdate `json:"update"`
}

// update handles session/update, on the reader.
func (c *Conn) update(params []byte) {
	n := &c.updating
	defer func() { *n = notification{} }()
	if !salvage(params, n) {
		c.malformed(params)
		return
	}
	u := &n.Update
	u.params = params
	s, child := c.session(n.Session)
	switch {
	case s == nil:
		c.unknown("update", u.Kind+" for another session", params)
	case u.Kind == "subagent_update":
		s.updateSubagent(updateAs[wireSubagent](u))
	case child != "":
		s.receiver().reportSubagent(u, child)
	case u.Kind == "state_update":
		s.updateState(updateAs[wireState](u))
	default:
		s.revealModeChange(u)
		t := s.absorb(u)
		t.report(u)
		s.noteLeftPlanMode(t, u)
	}
}

// absorb applies an update to the session's state, and returns who gets its events.
func (s *Session) absorb(u *wireUpdate) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch u.Kind {
	case "available_commands_update":
		s.takeCommands(u.Commands)
	case "current_mode_update":
		s.settings.note(Mode, u.Mode)
	case "config_option_update":
		s.settings.take(&wireSettings{Options: u.Options})
	case "usage_update":
		s.meter.cost = *cmp.Or(u.Cost, &s.meter.cost)
	case "user_message", "user_message_chunk":
		s.accept()
	}
	if s.turn == nil {
		s.stray++
	} else if used := u.Meta.usage(); used != nil {
		s.meter.streamed = s.meter.streamed.plusTokens(used.tokens(), 1)
	}
	return cmp.Or(s.turn, s.between)
}

// report turns an update into events.
func (t *turn) report(u *wireUpdate) {
	if t.reportTool(u, "") {
		return
	}
	switch u.Kind {
	case "agent_message_chunk", "agent_message":
		t.reportMessage(Event{Kind: EventMessage}, u)
	case "agent_thought_chunk", "agent_thought":
		t.reportMessage(Event{Kind: EventThought}, u)
	case "user_message_chunk", "user_message":
		t.reportMessage(Event{Kind: EventUserMessage}, u)
	case "session_message_chunk", "session_message":
		t.reportMessage(Event{Kind: EventSubagent}, u)
	case "plan", "plan_update", "plan_removed":
		t.reportPlan(u)
	case "notice":
		text := u.Title
		if u.Description != "" {
			text += ": " + u.Description
		}
		t.emit(Event{Kind: EventNotice, Status: u.Severity, Text: text})
	case "compaction_update":
		t.emit(Event{Kind: EventCompaction, Status: u.Status, Text: cmp.Or(u.Error, joinText(u.Summary))})
	case "compaction_summary_chunk":
		t.emit(Event{Kind: EventCompaction, Status: "in_progress", Text: joinText(u.Content)})
	case "session_info_update":
		if u.Title != "" {
			t.emit(Event{Kind: EventTitle, Text: u.Title})
		}
	case "available_commands_update":
		t.emit(Event{Kind: EventCommands})
	case "current_mode_update", "config_option_update":
		t.emit(Event{Kind: EventSettings})
	case "usage_update":
		t.emit(Event{Kind: EventContext, Used: int64(u.Used), Size: int64(u.Size)})
	case "cursor_update", "replay_complete": // They mark places in the history, and say nothing.
	default:
		t.emit(unknownEvent("update", u.Kind, u.params))
	}
}

func unknownEvent(what, name string, params []byte) Event {
	return Event{Kind: EventUnknown, Status: what, Text: clip(name), Raw: slices.Clone(params)}
}

// unknown reports a message that this package cannot read or serve: to the
// session that it names, or else to all.
func (c *Conn) unknown(what, name string, params []byte) {
	if isHousekeeping(name) {
		return
	}
	var about struct {
		Session string `json:"sessionId"`
	}
	salvage(params, &about)
	e := unknownEvent(what, name, params)
	if s, _ := c.session(about.Session); s != nil {
		s.receiver().emit(e)
	} else {
		c.broadcast(e)
	}
}

// isHousekeeping recognises methods that agents send all the time, and that
// hold nothing for the user which other messages do not.
func isHousekeeping(method string) bool {
	switch strings.TrimPrefix(method, "_") {
	case "auth/status_update", "elicitation/complete", "craft/drainMidTurnQueue":
		return true
	}
	return strings.HasPrefix(method, "qwen/notify/session/")
}
