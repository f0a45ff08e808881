package change

import (
	"cmp"
	"slices"
)

// A Set lists changes in the order of their paths.
type Set []File

// In returns the changes that are in one of the states.
func (s Set) In(states ...State) Set {
	return slices.DeleteFunc(slices.Clone(s), func(f File) bool { return !slices.Contains(states, f.State) })
}

// Has reports whether any change is in one of the states.
func (s Set) Has(states ...State) bool {
	return slices.ContainsFunc(s, func(f File) bool { return slices.Contains(states, f.State) })
}

// Totals sums a set of changes.
type Totals struct {
	Files     int           `json:"files"`
	Added     int           `json:"added"`
	Removed   int           `json:"removed"`
	States    map[State]int `json:"states"`
	InBuffers int           `json:"unsaved,omitempty"` // files whose change is only in an editor
}

// Totals returns the sums of the set.
func (s Set) Totals() Totals {
	t := Totals{Files: len(s), States: map[State]int{}}
	for _, f := range s {
		t.Added += f.Added
		t.Removed += f.Removed
		t.States[f.State]++
		if f.Target == ToBuffer && (f.State == Applied || f.State == Unconfirmed) {
			t.InBuffers++
		}
	}
	return t
}

// A Report is what a turn, or an action on its changes, has to tell the user.
type Report struct {
	Changes Set
	Git     GitSet
	Notes   []string
	Marked  []string // the files that conflict markers have been written into
	Turn    int      // the latest turn that the changes are from, where that is known

	// NeedSaving names the files that were undone in their buffers, while the disk still has the change.
	NeedSaving []string

	// NotUndone says that an undo left changes in place. They are Applied, or in
	// Conflict with later work; none of them is held.
	NotUndone bool
	// NotRedone says the same of a redo. What it left is Undone, or in Conflict.
	NotRedone bool
}

// Has reports whether any change, to a file or to git, is in one of the states.
func (r Report) Has(states ...State) bool { return r.Changes.Has(states...) || r.Git.Has(states...) }

// IsEmpty reports whether there is no change, to a file or to git.
func (r Report) IsEmpty() bool { return r.Count() == 0 }

// Count returns the number of changed files, or if there are none, of the changes to git.
func (r Report) Count() int { return cmp.Or(len(r.Changes), len(r.Git)) }

// A Step is what the user can do next about the changes of a report.
type Step int

// The steps. Changes that are held can always be shown and discarded too.
const (
	NothingHeld Step = iota
	UndoAgain        // once what kept the undo from happening is gone
	ApplyInHost      // only the host can make the changes
	Resolve          // apply with markers, or have the agent redo the work
	Apply
	RedoAgain
	ResolveGit // take held commits as a branch, or apply the files alone with markers
)

// Next returns what can be done with the changes as they now stand.
func (r Report) Next() Step {
	held := r.Changes.In(Held, Conflict)
	switch {
	case r.NotUndone:
		return UndoAgain
	case r.NotRedone:
		return RedoAgain
	case r.Git.Has(Conflict):
		return ResolveGit
	case len(held) > 0 && !r.Git.Has(Held) && !slices.ContainsFunc(held, func(f File) bool { return !f.Host }):
		return ApplyInHost
	case r.Has(Conflict):
		return Resolve
	case r.Has(Held):
		return Apply
	}
	return NothingHeld
}
