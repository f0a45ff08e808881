package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// gitName stands for the git part of a batch where a file's path would.
const gitName = "the changes to git"

// A Git is what a batch does to the user's repositories. It is stored as it is.
type Git struct {
	Edits  *repo.Change  `json:"edits"` // nil if what was held has come to nothing
	State  change.State  `json:"state,omitempty"`
	Reason change.Reason `json:"reason,omitzero"`
	// Apart says that some of its turn's files were discarded, so it can only be taken as a branch.
	Apart bool `json:"apart,omitempty"`

	refusal error // why it cannot be applied, where that is known without asking git
}

// Change returns the edits of g, which may be nil.
func (g *Git) Change() *repo.Change {
	if g == nil {
		return nil
	}
	return g.Edits
}

// Set gives g a state, unless it is nil.
func (g *Git) Set(state change.State, reason change.Reason) {
	if g != nil {
		g.State, g.Reason = state, reason
	}
}

// IsHeld reports whether g waits to be applied or discarded.
func (g *Git) IsHeld() bool { return g.Change() != nil && g.State.IsHeld() }

func (g *Git) isUndecided() bool { return g.Change() != nil && g.State == change.Undecided }

func (g *Git) isApplied() bool { return g.Change() != nil && g.State == change.Applied }

// refuse holds g for an error of git's. What a fetch did is not worth holding anything for.
func (g *Git) refuse(err error) {
	_, isConflict := errors.AsType[repo.Conflict](err)
	switch reason := change.Because(err.Error()); {
	case g.Edits.Incidental():
		g.Set(change.Discarded, reason)
	case isConflict:
		g.Set(change.Conflict, reason)
	default:
		g.Set(change.Held, reason)
	}
}

// GitStore returns where the objects of the session's changes are kept.
func (l *Ledger) GitStore() repo.Store { return l.gitStore }

// CheckGit holds g, with the reason, if it cannot be applied now.
func (l *Ledger) CheckGit(ctx context.Context, g *Git) {
	if g.Change() != nil && g.refusal != nil {
		g.refuse(g.refusal)
	} else if err := l.gitStore.Check(ctx, g.Change()); err != nil {
		g.refuse(err)
	}
}

// applyGit comes after all other writes, since it is the one that takes itself back if it fails.
func (l *Ledger) applyGit(ctx context.Context, g *Git) (ok bool) {
	if !g.isUndecided() {
		return true
	}
	if err := l.gitStore.Apply(ctx, g.Edits); err != nil {
		g.refuse(err)
		return !g.IsHeld()
	}
	l.gitStore.Finish(ctx, g.Edits, l.dir)
	g.State = change.Applied
	return true
}

func (l *Ledger) reportGit(g *Git) change.GitSet {
	entries := g.Change().Describe()
	if g.Change() != nil && g.State == change.Discarded && g.Edits.Incidental() {
		entries = slices.DeleteFunc(entries, func(e change.Git) bool { return !e.Pushed })
	}
	for i := range entries {
		e := &entries[i]
		if e.State, e.Reason = g.State, g.Reason; paths.Within(e.Repo, l.dir) || e.Repo == "" {
			e.Repo = ""
		} else {
			e.Repo = l.display(e.Repo)
		}
	}
	return entries
}

// takeAsBranch adds the held commits to the repository as a new branch, and changes no file.
// The held changes to files are dropped as far as that branch has them.
func (l *Ledger) takeAsBranch(ctx context.Context, held Batch, of record, name string) (change.Report, error) {
	taken, err := held.Git.Change().AsBranch(name)
	if err == nil {
		err = l.gitStore.Check(ctx, taken)
	}
	if err != nil {
		return change.Report{}, fmt.Errorf("cannot take the commits as a branch: %w", err)
	}
	g, results := &Git{Edits: taken}, map[string]disk.Content{}
	for _, c := range held.Files {
		results[c.Path] = c.Result
	}
	var onBranch []string
	entry := record{First: of.First, Turn: of.Turn, Branch: name}
	err = l.Apply(ctx, Batch{Git: g}, Application{entry: entry, Decided: func() error {
		if !g.isApplied() {
			return nil
		}
		found, _ := l.gitStore.OnBranch(ctx, taken, results) // or else they stay held
		for _, c := range held.Files {
			if c.Hold("it is not as the branch " + name + " has it"); found[c.Path] {
				c.Set(change.Discarded, change.Reason{})
				onBranch = append(onBranch, l.display(c.Path))
			}
		}
		return l.store(Batch{Files: held.Files, Git: g}, of.Turn)
	}})
	if !g.isApplied() {
		return change.Report{}, errors.Join(err, fmt.Errorf("cannot take the commits as a branch: %s", g.Reason))
	}
	notes := phrase.ListNote("On the branch "+name+", and not in your files", onBranch)
	entry.Action, entry.Changes = change.ActionDiscard, storedAll(slices.DeleteFunc(slices.Clone(held.Files), (*Change).IsHeld))
	if err == nil { // or else the journal is still there
		notes = append(notes, l.recordDiscard(entry)...)
	}
	rest := Batch{slices.DeleteFunc(held.Files, (*Change).IsDiscarded), g, held.Ignored}
	return l.Report(rest, notes), err
}
