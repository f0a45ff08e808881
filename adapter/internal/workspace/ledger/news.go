package ledger

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
)

// The bounds on what an agent is told at once.
const (
	maxNewsActions = 20
	maxNewsFiles   = 40      // for each action
	maxNewsHunks   = 8 << 10 // bytes
)

// News tells an agent what the user has rejected, undone or redone since a place in the history. It is
// empty if there is nothing to tell. It also returns the place that the history has reached.
func (l *Ledger) News(after int) (news string, reached int) {
	var actions []record
	redone := map[int]bool{}
	for rec, err := range l.records.history(after) {
		switch reached = max(reached, rec.number); {
		case err != nil, rec.Continues, redone[rec.number]:
		case rec.Action == change.ActionRedo && rec.Redoes > after && len(rec.Except) == 0:
			redone[rec.Redoes] = true
		case rec.Action == change.ActionDiscard, rec.Action == change.ActionUndo, rec.Action == change.ActionRedo:
			// A host discards the changes that it has made itself.
			if rec.Changes = slices.DeleteFunc(rec.Changes, func(s storedChange) bool { return s.Host }); !rec.isEmpty() || rec.Branch != "" {
				actions = append(actions, rec)
			}
		}
	}
	if reached = max(reached, after); len(actions) == 0 {
		return "", reached
	}
	var out, hunks strings.Builder
	out.WriteString("Since your last turn the user has reviewed your changes. " +
		"Read these files again before you rely on them, and do not bring back what was rejected or undone unless asked to.\n")
	if earlier := len(actions) - maxNewsActions; earlier > 0 {
		fmt.Fprintf(&out, "- (%s left out)\n", phrase.Count(earlier, "earlier action"))
	}
	for _, rec := range slices.Backward(actions[:min(len(actions), maxNewsActions)]) {
		verb := map[change.Action]string{change.ActionDiscard: "Rejected", change.ActionUndo: "Undone", change.ActionRedo: "Restored after an undo"}[rec.Action]
		if rec.Branch != "" {
			verb = "Moved out of the working tree to the new branch " + rec.Branch
		}
		fmt.Fprintf(&out, "- %s, from %s: %s\n", verb, turnsName(rec.First, rec.Turn), phrase.Some(l.namesForAgent(rec), maxNewsFiles))
		if diff := l.rejectedHunks(rec); hunks.Len()+len(diff) <= maxNewsHunks {
			hunks.WriteString(diff)
		}
	}
	if hunks.Len() > 0 {
		out.WriteString("\nThe hunks that were rejected or undone, as you had made them:\n" + strings.ToValidUTF8(hunks.String(), "\uFFFD"))
	}
	return out.String(), reached
}

func (l *Ledger) namesForAgent(rec record) (names []string) {
	if rec.Branch != "" {
		names = append(names, "your commits")
	} else if !rec.Git.Change().Incidental() {
		names = append(names, gitName)
	}
	for _, s := range rec.Changes {
		if name := quote(l.display(string(s.Path))); s.Some {
			names = append(names, "part of "+name)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range l.displayAll(rec.Ignored.topPaths()) {
		names = append(names, quote(name))
	}
	return names
}

// rejectedHunks returns the diff of the files that a record took only some hunks of.
func (l *Ledger) rejectedHunks(rec record) string {
	if rec.Action == change.ActionRedo {
		return ""
	}
	some, _ := l.records.read(slices.DeleteFunc(slices.Clone(rec.Changes), func(s storedChange) bool { return !s.Some })) // the names are enough
	if rec.Action == change.ActionUndo {
		turnRound(some)
	}
	return l.unified(some)
}
