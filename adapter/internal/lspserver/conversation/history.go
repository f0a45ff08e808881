package conversation

import (
	"fmt"
	"maps"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/project"
)

// An Observer hears what becomes of the conversations' changes. It must not call the list.
type Observer interface {
	// TurnBegan is called when the user has started a turn in a place.
	TurnBegan(project.Place)
	// Changed is called when a session's changes have been read, and before the user is told of them. It may wait for the pool.
	Changed(Update)
	// Undecided counts a session's hunks that the user has neither kept nor rejected.
	Undecided(id string) int
	// Shows reports whether the user may be looking at a session's changes.
	Shows(id string) bool
}

// An Update is a conversation with its changes as they now stand.
type Update struct {
	Conversation *Conversation
	Changes
	Cause Cause
}

// A Cause says why changes were read.
type Cause int

// The causes.
const (
	Other Cause = iota
	Made        // some were applied
	Kept        // some were applied that the user has reviewed
)

// Changes are those of a session that are held, and those that an undo would take back.
type Changes struct{ Held, Applied change.Diff }

// A ChangeReader is a pool that is only read.
type ChangeReader interface {
	Changes(id string, sel change.Selection) (change.Diff, error)
}

// ReadChanges returns a session's changes.
func ReadChanges(pool ChangeReader, id string) (c Changes, err error) {
	d, err := pool.Changes(id, change.Selection{})
	switch {
	case err != nil:
	case d.Has(change.Held, change.Conflict):
		c.Held = d
		c.Applied, err = pool.Changes(id, change.Selection{Applied: true})
	case d.CanUndo:
		c.Applied = d
	default: // Its report is of what was discarded or undone.
		c.Applied.CanRedo = d.CanRedo
	}
	return c, err
}

// A History is what can be undone and redone in a conversation. What its fields point to does not change.
type History struct {
	Applied *Applied // nil if there is nothing to undo
	Blocked *Blocked // nil unless the last operation met a conflict

	edits    map[int]Applied // the latest turns that could leave changes, by the session's numbers; without the changes
	canRedo  bool
	undone   []string // what this server has undone, the latest last
	undoneAt time.Time
}

// Applied is what an undo would take back.
type Applied struct {
	Turn        int // as the server numbers them; 0 if it is from elsewhere
	SessionTurn int
	title       string
	changes     change.Report
	at          time.Time
}

// Blocked is an undo or a redo that has met a conflict.
type Blocked struct {
	Operation
	Others bool // it has files that have none
}

// String names the turn and its files.
func (a *Applied) String() string { return a.title + ": " + changeNames(a.changes) }

func (a *Applied) files() change.Set {
	if a == nil {
		return nil
	}
	return a.changes.Changes
}

func (a *Applied) sessionTurn() int {
	if a == nil {
		return 0
	}
	return a.SessionTurn
}

// TitleOf returns the title of one of the session's turns, or "" if the server does not know it.
func (h *History) TitleOf(turn int) string { return h.edits[turn].title }

// Undone names what a redo would make again, or is "" if there is nothing.
func (h *History) Undone() string {
	switch {
	case !h.canRedo:
		return ""
	case len(h.undone) == 0:
		return "the last undo"
	}
	return h.undone[len(h.undone)-1]
}

// recordTurn notes the changes of a turn that has ended, as its result gives them.
func (c *Conversation) recordTurn(t *Turn) {
	c.Editor, c.Blocked = t, nil
	c.noteEdit(Applied{Turn: t.Number, SessionTurn: t.Result.Turn, title: t.Title})
	c.recordHeld(t.Result.Report(), t.Result.Turn)
	if made := only(t.Result.Report(), change.Applied, change.Unconfirmed); !made.IsEmpty() {
		c.recordApplied(made, t.Result.Turn, true)
	}
}

// recordStored notes the changes as the pool has them.
func (c *Conversation) recordStored(u Update) {
	held, applied := u.Held, u.Applied
	held.Changes, applied.Changes = c.Editor.view.Renamed(held.Changes), c.Editor.view.Renamed(applied.Changes)
	c.recordHeld(held.Report, held.Turn)
	if c.Applied, c.canRedo = nil, applied.CanRedo; !c.canRedo {
		c.undone = nil
	}
	if made := only(applied.Report, change.Applied, change.Unconfirmed); !made.IsEmpty() {
		c.recordApplied(made, applied.Turn, u.Cause != Other)
	}
}

func (c *Conversation) recordHeld(report change.Report, turn int) {
	if c.Held.IsEmpty() {
		c.HeldSince = turn
	}
	c.Held = only(report, change.Held, change.Conflict)
}

func (h *History) recordApplied(made change.Report, turn int, justNow bool) {
	edit, known := h.edits[turn]
	if !known {
		edit = Applied{SessionTurn: turn, title: fmt.Sprint("turn ", turn)}
	}
	if justNow {
		edit.at = time.Now()
		h.noteEdit(edit)
	}
	edit.changes = made
	h.Applied = &edit
}

func (h *History) noteEdit(edit Applied) {
	edits := map[int]Applied{}
	maps.Copy(edits, h.edits)
	maps.DeleteFunc(edits, func(turn int, _ Applied) bool { return turn <= edit.SessionTurn-MaxRemembered })
	edits[edit.SessionTurn] = edit
	h.edits = edits
}
