package workspace

import (
	"fmt"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/mirror"
)

// maxDeletions is how many files a turn may delete whatever the size of the project.
const maxDeletions = 100

// massDeletion returns a reason to hold changes that delete most of the project's files, or "".
// Files that were renamed do not count, nor those that the agent's git has stopped tracking.
func (w *Workspace) massDeletion(m *mirror.Mirror, changes []*change, files int) string {
	tooMany := func(deleted []*change) bool { return len(deleted) > max(maxDeletions, files/2) }
	deleted := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.Result.Type != disk.None })
	if !tooMany(deleted) {
		return ""
	}
	explained := map[*change]bool{}
	for _, from := range renames(changes) {
		explained[from] = true
	}
	if repo := git.At(m.Source); repo != nil {
		before := repo.Index(w.opts.Home)
		after, err := repo.ReadIndex(w.opts.Home, filepath.Join(m.Dir(), ".git", "index"))
		for _, c := range deleted {
			name, _ := paths.Rel(m.Source, c.Path)
			explained[c] = explained[c] || err == nil && before.Has(name) && !after.Has(name)
		}
	}
	if deleted = slices.DeleteFunc(deleted, func(c *change) bool { return explained[c] }); !tooMany(deleted) {
		return ""
	}
	return fmt.Sprintf("the turn deletes %d of the project's %d files", len(deleted), files)
}

// heads returns what the workspace's repositories have checked out, by their tops.
func (w *Workspace) heads() map[string]string {
	heads := map[string]string{}
	if repo := git.Find(w.opts.Dir); repo != nil {
		heads[repo.Top] = repo.Head(w.opts.Home)
	}
	for _, repo := range w.survey.Repos {
		heads[repo.Top] = repo.Head(w.opts.Home)
	}
	return heads
}

// branchChange returns a reason to hold changes that were made for another branch than the user now has, or "".
func (w *Workspace) branchChange(t *turn, changes []*change) string {
	for top, was := range t.heads {
		repo := git.At(top)
		if repo == nil || !slices.ContainsFunc(changes, func(c *change) bool { return paths.Within(top, c.Path) }) {
			continue
		}
		if now := repo.Head(w.opts.Home); now != was {
			return fmt.Sprintf("the turn began on %s, and you have since checked out %s", was, now)
		}
	}
	return ""
}
