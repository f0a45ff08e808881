// Package change is the vocabulary in which every part of the program speaks of what a turn
// changed. It has no state and does no I/O.
package change

// A State says what has become of a change.
type State string

// The states of a change.
const (
	Undecided   State = ""
	Applied     State = "applied"
	Unconfirmed State = "unconfirmed" // sent to the editor, but not seen in the buffer
	Held        State = "held"
	Conflict    State = "conflict" // held, since the user changed the same lines
	Discarded   State = "discarded"
	Undone      State = "undone"
)

// IsHeld reports whether a change in this state waits to be applied or discarded.
func (s State) IsHeld() bool { return s == Held || s == Conflict }

// A Kind says what a change does to its file.
type Kind string

// The kinds of change.
const (
	Modified    Kind = "modified"
	Created     Kind = "created"
	Deleted     Kind = "deleted"
	Renamed     Kind = "renamed"
	ModeChanged Kind = "mode"
)

// A Target says where a change was made.
type Target string

// The targets of a change.
const (
	ToDisk   Target = "disk"
	ToBuffer Target = "buffer"
)

// A File reports on the change to one file.
type File struct {
	Path    string `json:"path"`           // with slashes, relative to the directory asked for
	From    string `json:"from,omitempty"` // the old path of a renamed file
	Kind    Kind   `json:"kind"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Host    bool   `json:"host,omitempty"`    // to text that the host holds, and that only it can change
	Ignored bool   `json:"ignored,omitempty"` // it stands for a file or a whole directory that git does not track, and has no diff
	Files   int    `json:"files,omitempty"`   // how many changed in an ignored directory
	State   State  `json:"state"`
	Target  Target `json:"target,omitempty"`
	Reason  Reason `json:"reason,omitzero"` // why it is not applied
}
