package workspace

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/repo"
)

// syncGit makes the mirror's repositories show the user's, with the held changes. It comes after the
// files are copied, of which some may have failed, and before anything is laid over them.
func (v *mirrorView) syncGit(ctx context.Context, t *turn, failed []string) (notes []string, err error) {
	m, s := v.mirror, v.survey
	plan := repo.Plan{
		Tops:   realPaths(m, slices.Sorted(maps.Keys(s.Repos))),
		Absent: realPaths(m, slices.Concat(s.Oversized, s.Unreadable, failed, s.Hidden)),
		Held:   t.heldGit.Change(),
		NoPush: t.NoPush || t.ReadOnly,
	}
	if !m.Contained {
		plan.Linked = realPaths(m, s.Shared)
	}
	notShown, err := m.Git.Sync(ctx, plan)
	if notShown != nil {
		notes = []string{fmt.Sprintf("The agent did not see the held changes to git: %v.", notShown)}
	}
	return notes, err
}

func realPaths(m *mirror.Mirror, names []string) []string {
	abs := make([]string, len(names))
	for i, name := range names {
		abs[i] = filepath.Join(m.Source, name)
	}
	return abs
}

// collectGit returns what the agent did to git in m, where the given directories have a .git.
func (v *mirrorView) collectGit(ctx context.Context, m *mirror.Mirror, t *turn, dirs []string) (repo.Collected, []string, error) {
	var unsaved, notes []string
	for _, path := range slices.Sorted(maps.Keys(t.buffers)) {
		if t.buffers[path].Dirty {
			unsaved = append(unsaved, path)
		}
	}
	// A mirror of one file, or of a part of a work tree, has no repository, and the agent's would stand in the way.
	if (v.scope.file != "" || m.Source != v.scope.policy.Top) && slices.Contains(dirs, ".") {
		dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return dir == "." })
		notes = []string{"The agent's own repository is not applied, since the mirror covers only a part of the directory's files or work tree."}
	}
	collect := m.Git.Collect
	if t.over {
		collect = m.Git.CollectLate
	}
	found, err := collect(ctx, realPaths(m, dirs), t.heldGit.Change(), unsaved)
	if err != nil {
		return found, nil, fmt.Errorf("cannot collect the changes to git from the mirror: %w", err)
	}
	shown := func(paths []string) (names []string) {
		for _, path := range paths {
			names = append(names, v.scope.display(path))
		}
		return names
	}
	notes = slices.Concat(notes,
		phrase.ListNote("The new commits were made with your unsaved text in", shown(found.Committed)),
		phrase.ListNote("Git's hooks and attributes are never applied", found.Files),
		phrase.ListNote("These settings of git are never applied", found.Keys),
		phrase.ListNote("The agent removed or replaced a repository, which is never applied, in", shown(found.Trees)),
	)
	if found.LFSHook {
		notes = append(notes, "Run git lfs update before you push, or the push leaves out the large files.")
	}
	if found.Repacked {
		notes = append(notes, "The agent repacked or pruned only the mirror's repository; run git gc to do that to yours.")
	}
	return found, notes, nil
}

// stackGit returns the git part of all that is to be applied or held after a turn.
func stackGit(t *turn, found repo.Collected) *ledger.Git {
	if found.All == nil && t.heldGit == nil {
		return nil
	}
	return &ledger.Git{Edits: found.All}
}
