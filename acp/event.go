package acp

import (
	"cmp"
	"encoding/json"
)

// An Event is a step of a turn. Its kind says which other fields are set.
type Event struct {
	Kind EventKind

	Text      string
	MessageID string // where the agent gives one, chunks of one message share it
	Block     *Block // a chunk that is not plain text; Text then describes it
	Status    string

	Tool *ToolCall
	New  bool // Tool appears for the first time

	Plan       []PlanEntry
	Used, Size int64
}

// An EventKind is a kind of [Event]. Later releases may add more.
type EventKind string

// The kinds of event.
const (
	EventMessage     EventKind = "message"      // Text is a chunk of what the agent says
	EventThought     EventKind = "thought"      // Text is a chunk of its reasoning
	EventUserMessage EventKind = "user_message" // Text is a chunk of what it was told
	EventTool        EventKind = "tool"         // Tool began or changed
	EventPlan        EventKind = "plan"         // Plan replaces the earlier one
	EventNotice      EventKind = "notice"       // Text is for the user; Status is info, warning or error
	EventCompaction  EventKind = "compaction"   // the history is being summarised: Status, and Text of the summary or error
	EventTitle       EventKind = "title"        // Text is the session's new title
	EventCommands    EventKind = "commands"     // [Session.Commands] changed
	EventSettings    EventKind = "settings"     // a [Session.Choice] changed
	EventSkipped     EventKind = "skipped"      // a message was lost because it is malformed; Text says so
	EventContext     EventKind = "context"      // Used tokens of the context window's Size are taken
)

// A PlanEntry is one step of the agent's plan.
type PlanEntry struct {
	Text     string `json:"content"`
	Priority string `json:"priority"` // high, medium or low
	Status   string `json:"status"`   // pending, in_progress or completed
}

// wireUpdate has the fields of every kind of update, so that one pass decodes any.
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
	Locations []struct {
		Path string  `json:"path"`
		Line integer `json:"line"`
	} `json:"locations"`

	Entries  []PlanEntry `json:"entries"`
	Commands []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Input       struct {
			Hint string `json:"hint"`
		} `json:"input"`
	} `json:"availableCommands"`
	Mode    string       `json:"currentModeId"`
	Options []wireOption `json:"configOptions"`

	Used integer   `json:"used"`
	Size integer   `json:"size"`
	Cost *wireCost `json:"cost"`

	Severity    string            `json:"severity"`
	Description string            `json:"description"`
	Summary     list[wireContent] `json:"summary"`
	Error       string            `json:"error"`
}

// update handles session/update, on the reader.
func (c *Conn) update(params []byte) {
	var n struct {
		Session string     `json:"sessionId"`
		Update  wireUpdate `json:"update"`
	}
	if !salvage(params, &n) {
		c.malformed(params)
		return
	}
	if s := c.session(n.Session); s != nil {
		if t := s.absorb(&n.Update); t != nil {
			t.report(&n.Update, len(params))
		}
	}
}

// absorb applies an update to the session's state, and returns the turn that it
// belongs to, if any.
func (s *Session) absorb(u *wireUpdate) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch u.Kind {
	case "available_commands_update":
		if s.commands == nil {
			close(s.hasCommands)
		}
		s.commands = make([]Command, len(u.Commands))
		for i, c := range u.Commands {
			s.commands[i] = Command{Name: c.Name, Description: c.Description, Hint: c.Input.Hint}
		}
	case "current_mode_update":
		s.settings.note(Mode, u.Mode)
	case "config_option_update":
		s.settings.take(&wireSettings{Options: u.Options})
	case "usage_update":
		s.meter.cost = *cmp.Or(u.Cost, &s.meter.cost)
	}
	if s.turn == nil {
		s.stray++
	} else if used := u.Meta.usage(); used != nil {
		s.meter.streamed = s.meter.streamed.plusTokens(used.tokens(), 1)
	}
	return s.turn
}

// report turns an update of size bytes into events.
func (t *turn) report(u *wireUpdate, size int) {
	switch u.Kind {
	case "agent_message_chunk":
		t.chunks(EventMessage, u)
	case "agent_thought_chunk":
		t.chunks(EventThought, u)
	case "user_message_chunk":
		t.chunks(EventUserMessage, u)
	case "tool_call", "tool_call_update":
		tool, isNew := t.tools.merge(u, size)
		t.emit(Event{Kind: EventTool, Tool: &tool, New: isNew})
	case "plan":
		t.emit(Event{Kind: EventPlan, Plan: u.Entries})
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
	}
}

// chunks skips empty ones, which agents send to carry usage.
func (t *turn) chunks(kind EventKind, u *wireUpdate) {
	for i := range u.Content {
		if text := u.Content[i].text(); text != "" {
			t.emit(Event{Kind: kind, Text: text, MessageID: u.MessageID, Block: u.Content[i].block()})
		}
	}
}
