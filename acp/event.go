package acp

import "encoding/json"

// An Event is a step of a turn. Its kind says which other fields are set.
type Event struct {
	Kind EventKind

	Text      string
	MessageID string // where the agent gives one, chunks of one message share it
	Block     *Block // a chunk that is not plain text; Text then describes it
	Status    string
	Replaces  bool   // Text begins the message anew: the agent has taken back its earlier chunks
	Subagent  string // the name of the subagent whose step it is, if any

	Tool *ToolCall
	New  bool // Tool appears for the first time

	Plan       []PlanEntry
	Used, Size int64
	Raw        json.RawMessage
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
	EventCompaction  EventKind = "compaction"   // the history is being summarised: Status, which ends as completed, failed or cancelled, and Text of the summary or error
	EventTitle       EventKind = "title"        // Text is the session's new title
	EventCommands    EventKind = "commands"     // [Session.Commands] changed
	EventSettings    EventKind = "settings"     // a [Session.Choice] changed
	EventSkipped     EventKind = "skipped"      // a message was lost because it is malformed; Text says so
	EventContext     EventKind = "context"      // Used tokens of the context window's Size are taken
	EventPlanText    EventKind = "plan_text"    // Text is a whole plan in Markdown
	EventSubagent    EventKind = "subagent"     // Text is a chunk of what a subagent says or is told, or its Status is now running, requires_action or idle
	EventState       EventKind = "state"        // between turns, the agent's Status is now running or idle; not every agent says so
	EventSteered     EventKind = "steered"      // the prompt of [Session.Steer] has joined the turn, at this point among its events
	EventUnknown     EventKind = "unknown"      // Text names an update, notification or refused request, as Status says; Raw is its parameters
)
