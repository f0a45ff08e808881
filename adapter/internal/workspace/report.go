package workspace

import (
	"slices"
	"strings"
)

// A State says what has become of a change.
type State string

// The states of a change.
const (
	Applied     State = "applied"
	Unconfirmed State = "unconfirmed" // sent to the editor, but not seen in the buffer
	Held        State = "held"
	Conflict    State = "conflict" // held, since the user changed the same lines
	Discarded   State = "discarded"
	Undone      State = "undone"
)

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

// A Change reports on one file.
type Change struct {
	Path    string `json:"path"`           // with slashes, relative to the directory asked for
	From    string `json:"from,omitempty"` // the old path of a renamed file
	Kind    Kind   `json:"kind"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
	Host    bool   `json:"host,omitempty"` // to text that the host holds, and that only it can change
	State   State  `json:"state"`
	Target  Target `json:"target,omitempty"`
	Reason  string `json:"reason,omitempty"` // why it is not applied
}

const heldWithPrefix = "held together with "

func heldWith(name string) string { return heldWithPrefix + name }

// HeldForAnother reports whether the change is held only because another is.
func (c Change) HeldForAnother() bool { return strings.HasPrefix(c.Reason, heldWithPrefix) }

// A Report lists changes in the order of their paths, with notes for the user.
type Report struct {
	Changes []Change
	Notes   []string
	Marked  []string // the files that an apply has written conflict markers into

	// NotUndone says that an undo left changes in place. They are Applied, or in
	// Conflict with later work; none of them is held.
	NotUndone bool
}

// Has reports whether any change is in one of the states.
func (r Report) Has(states ...State) bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return slices.Contains(states, c.State) })
}

// AwaitsHost reports whether changes are held, and all of them are the host's to apply.
func (r Report) AwaitsHost() bool {
	return r.Has(Held, Conflict) && !slices.ContainsFunc(r.Changes, func(c Change) bool { return !c.Host && (c.State == Held || c.State == Conflict) })
}
