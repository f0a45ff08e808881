package workspace

import (
	"context"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/checkpoint"
	"acpbridge/adapter/internal/workspace/ledger"
)

// recordGit returns what the turn did to git, and adds that to its undo if it can be taken back.
// A repository that cannot be read is only a note, so that the files can still be undone.
func (v *directView) recordGit(ctx context.Context, found checkpoint.Differences) (g *ledger.Git, notes []string, err error) {
	if found.GitAfter == nil {
		return nil, nil, nil
	}
	done, err := v.ledger.GitStore().Compare(ctx, found.GitBefore, found.GitAfter)
	if err != nil {
		return nil, []string{fmt.Sprintf("What the turn did to git is not known, and cannot be undone: %v.", err)}, nil
	}
	g = &ledger.Git{Edits: done.Change, State: change.Applied}
	notes = slices.Concat(
		phrase.ListNote("Undo will not take back the changes to git's hooks and attributes", done.Files),
		phrase.ListNote("Undo will not take back the changes to these settings of git", done.Keys),
	)
	switch {
	case len(done.Trees) > 0: // to undo its creation in another place would remove it
		return g, append(notes, v.listNote("Undo will take back only the files, since a repository was removed or moved from", slices.Values(done.Trees))...), nil
	case done.Pruned:
		return g, append(notes, "Undo will take back only the files, since git has pruned what the turn replaced."), nil
	case done.Change == nil || done.Change.Incidental() && !v.ledger.HasApplied():
		return g, notes, nil
	}
	// An interrupted turn may have recorded it already.
	if v.isRecovered {
		if applied, err := v.ledger.Applied(); err != nil || applied.Git.Change() != nil {
			return g, notes, err
		}
	}
	return g, notes, v.ledger.NoteOwn(nil, done.Change)
}
