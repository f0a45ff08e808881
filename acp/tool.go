package acp

import "encoding/json"

// A ToolCall is everything that the agent has said about one use of a tool. Its
// slices are shared with later events, so they must not be changed.
type ToolCall struct {
	ID, Title, Name string
	Kind            ToolKind
	Status          ToolStatus
	Locations       []Location
	Diffs           []Diff
	Command         string          // what it runs, as a shell line; if empty, see [ToolCall.UnreadCommand]
	Output          string          // the text that the agent shows for the call; of long streamed output, the end
	Blocks          []Block         // the images and other binary data that Output only names
	Exit            *Exit           // how its command ended, if the agent says
	Terminal        string          // the id of a terminal that it shows
	Input           json.RawMessage // the tool's arguments, in a form of the agent's own
}

// A ToolKind is what a tool does.
type ToolKind string

// The kinds of tool. A missing or unknown kind is ToolOther.
const (
	ToolRead       ToolKind = "read"
	ToolEdit       ToolKind = "edit"
	ToolDelete     ToolKind = "delete"
	ToolMove       ToolKind = "move"
	ToolSearch     ToolKind = "search"
	ToolExecute    ToolKind = "execute"
	ToolThink      ToolKind = "think"
	ToolFetch      ToolKind = "fetch"
	ToolSwitchMode ToolKind = "switch_mode"
	ToolOther      ToolKind = "other"
)

// known maps a kind that is given but unknown to ToolOther.
func (k ToolKind) known() ToolKind {
	switch k {
	case "", ToolRead, ToolEdit, ToolDelete, ToolMove, ToolSearch, ToolExecute, ToolThink, ToolFetch, ToolSwitchMode:
		return k
	default:
		return ToolOther
	}
}

// A ToolStatus is how far a tool call has come.
type ToolStatus string

// The states of a tool call.
const (
	ToolPending    ToolStatus = "pending"
	ToolInProgress ToolStatus = "in_progress"
	ToolCompleted  ToolStatus = "completed"
	ToolFailed     ToolStatus = "failed"
	ToolCancelled  ToolStatus = "cancelled"
)

// A Location is a place that a tool call touches.
type Location struct {
	Path string
	Line int // zero if not given
}

// A Diff is a change as the agent shows it. The texts may be snippets, hunks or
// whole files, so they are for showing and not for applying.
type Diff struct {
	Path, Old, New string
	Created        bool

	// Version 2 has these in place of Old and New.
	Deleted bool
	From    string // the file that was moved or copied to Path
	Patch   string // in git's format, for this diff and those after it that have none
}
