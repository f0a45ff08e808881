package change

import (
	"cmp"
	"strings"
)

// An Action is what is done with a selection of a session's changes.
type Action string

// The actions.
const (
	ActionApply   Action = "apply"
	ActionDiscard Action = "discard"
	ActionUndo    Action = "undo"
	ActionRedo    Action = "redo"
)

// WholeSession is the [Selection.Turn] that stands for all turns.
const WholeSession = -1

// TurnAsGiven returns the [Selection.Turn] for a number from a user, to whom 0 is the whole session.
func TurnAsGiven(n int) int { return cmp.Or(n, WholeSession) }

// A Selection picks some of a session's changes. The zero Selection is all that is held, or else
// all that was last applied. Paths and Hunks add up.
type Selection struct {
	Turn    int      // from 1; for an undo, this turn and all later ones
	Applied bool     // show what an undo would take back, even if changes are held
	Paths   []string // of files or directories: real, or as reports give them
	Hunks   []string // by id
	Dir     string   // where relative Paths are looked for first
}

// IsPartial reports whether the selection names files or hunks.
func (s Selection) IsPartial() bool { return len(s.Paths)+len(s.Hunks) > 0 }

// A Diff is a selection of changes with their hunks.
type Diff struct {
	Report
	Files   []FileDiff // without the ignored ones
	CanUndo bool
	CanRedo bool // there has been an undo since the last turn that changed anything
}

// Text returns the unified diff.
func (d Diff) Text() string {
	var parts []string
	for _, f := range d.Files {
		parts = append(parts, f.Header)
		for _, h := range f.Hunks {
			parts = append(parts, h.Patch)
		}
	}
	return strings.Join(parts, "")
}

// A Place says where a hunk is.
type Place struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	Line int    `json:"line"` // the first that it changes in the new text, from 1

	Start, End int `json:"-"` // its bytes in [Diff.Text]
}

// Places lists the hunks of all the files.
func (d Diff) Places() (places []Place) {
	end := 0
	for _, f := range d.Files {
		start := end
		end += len(f.Header)
		for _, h := range f.Hunks {
			end += len(h.Patch)
			places, start = append(places, Place{h.ID, f.Path, h.Line(), start, end}), end
		}
	}
	return places
}

// A FileDiff is one file's part of a diff: its Header, and then the Patch of each hunk.
type FileDiff struct {
	File
	Real          string // the path
	Before, After string // the texts that the hunks' lines count in; empty for a binary file
	Header        string
	Hunks         []Hunk
}

// A Hunk is the least that can be applied or rejected by itself.
type Hunk struct {
	ID       string // made from its content, so that an old one names this hunk or none
	State    State
	Old, New Passage
	// Lead and Trail count the unchanged lines with which both passages start and end.
	Lead, Trail int
	Whole       bool   // it is all of a file that is created, deleted, renamed, not text, or changed only in mode
	Patch       string // from its "@@" line on
}

// Line returns the first line that the hunk changes in the new text, counted from 1.
func (h Hunk) Line() int { return h.New.Start + h.Lead + 1 }

// A Passage is the lines of a text from Start up to, but not including, End. They count from zero.
type Passage struct {
	Start, End int
	Text       string
}
