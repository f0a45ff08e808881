package workspace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/sandbox"
)

// holdIfUnsafe holds the agent's changes if applying them could lose the user's text.
func (w work) holdIfUnsafe() {
	if reason := massDeletion(w.changes, w.git.Turn, w.files); reason != "" {
		ledger.HoldRest(w.changes, change.Because(reason))
	}
	if w.lostTo != "" {
		ledger.HoldRest(removingText(w.changes), change.Because("text may have moved to "+w.lostTo+", which is never applied"))
	}
}

// removingText returns the changes that take a line out of the user's files, other than by a rename.
func removingText(changes []*ledger.Change) []*ledger.Change {
	changes = slices.DeleteFunc(slices.Clone(changes), (*ledger.Change).IsDiscarded)
	renamedTo := map[*ledger.Change]*ledger.Change{}
	for to, from := range ledger.Renames(changes) {
		renamedTo[from] = to
	}
	return slices.DeleteFunc(changes, func(c *ledger.Change) bool {
		_, removed := text.Stat(c.Base.Text(), cmp.Or(renamedTo[c], c).Result.Text())
		return removed == 0
	})
}

// maxDeletions is how many files a turn may delete whatever the size of the project.
const maxDeletions = 100

// massDeletion returns a reason to hold changes that delete most of the project's files, or "".
// Files that were renamed do not count, nor those that the agent's git has stopped tracking.
func massDeletion(changes []*ledger.Change, inGit *repo.Change, files int) string {
	tooMany := func(deleted []*ledger.Change) bool { return len(deleted) > max(maxDeletions, files/2) }
	deleted := slices.DeleteFunc(slices.Clone(changes), func(c *ledger.Change) bool { return c.Result.Type != disk.None })
	if !tooMany(deleted) {
		return ""
	}
	explained := map[*ledger.Change]bool{}
	for _, from := range ledger.Renames(changes) {
		explained[from] = true
	}
	untracked := inGit.Untracked()
	if deleted = slices.DeleteFunc(deleted, func(c *ledger.Change) bool { return explained[c] || untracked[c.Path] }); !tooMany(deleted) {
		return ""
	}
	return fmt.Sprintf("the turn deletes %d of the project's %d files", len(deleted), files)
}

// heads returns what the workspace's repositories have checked out, by their tops.
func (s *scope) heads(repos map[string]*git.Repo) map[string]string {
	heads := map[string]string{}
	if found := git.Find(s.dir); found != nil {
		heads[found.Top] = repo.Head(found.Top)
	}
	for _, found := range repos {
		heads[found.Top] = repo.Head(found.Top)
	}
	return heads
}

// branchChange returns a reason to hold changes that were made for another branch than the user now has, or "".
func branchChange(heads map[string]string, changes []*ledger.Change) string {
	for top, was := range heads {
		if !slices.ContainsFunc(changes, func(c *ledger.Change) bool { return paths.Within(top, c.Path) }) {
			continue
		}
		if now := repo.Head(top); now != was && now != "" {
			return fmt.Sprintf("the turn began on %s, and you have since checked out %s", was, now)
		}
	}
	return ""
}

// holdReason returns why a change is not to be applied unasked, or "".
func (s *scope) holdReason(c *ledger.Change) string {
	switch {
	case c.Host:
		return "the host holds its unsaved text, and applies the diff itself"
	case isExecuted(s.name(c.Path)):
		return "tools execute it on sight, so a person must apply it"
	case s.file != "" && c.Path != s.file:
		return "it is not the file asked about"
	case !paths.Within(s.dir, c.Path):
		return "it lies outside the directory asked for"
	case c.Result.Type == disk.Link && s.leadsOut(c.Path, c.Result.Text()):
		return "it is a link out of the workspace"
	}
	return ""
}

// leadsOut reports whether a link at path would lead out of the workspace, or
// to a part of it that agents are kept from. Other links count as the agent left them.
func (s *scope) leadsOut(path, target string) bool {
	if paths.IsPartlyAbsolute(target) {
		return true
	}
	l := s.layout.Load()
	name, _ := paths.Rel(l.root, filepath.Dir(path))
	if !filepath.IsAbs(target) {
		target = filepath.Join(cmp.Or(l.mirror, l.root), name) + string(filepath.Separator) + target
	}
	target, err := sandbox.RealPath(target)
	if err == nil {
		target, err = s.resolve(l, target)
	}
	return err != nil || isProtected(s.name(target))
}

// hold holds a batch if there is a reason to, and reports whether it did.
func (v *mirrorView) hold(b ledger.Batch, reason change.Reason) bool {
	for _, c := range b.Files {
		if c.State != change.Undecided {
			continue
		}
		if own := v.scope.holdReason(c); own != "" {
			c.Hold(own)
		}
	}
	if b.Git.Change().RunsCommands() {
		b.Git.Set(change.Held, change.Because("continuing its rebase runs commands, so a person must apply it"))
	}
	if reason = cmp.Or(reason, v.ledger.HeldWith(b)); reason.IsZero() {
		return false
	}
	if b.HoldRest(reason); len(b.Files) == 0 && len(b.Ignored) == 0 && b.Git.Change().Incidental() {
		b.Git.Set(change.Discarded, reason)
	}
	return true
}

// absorb adds to c an earlier change to the same file, which the agent did not
// see. If they conflict in a file that is executed, the newer one stands alone.
func (s *scope) absorb(c, earlier *ledger.Change) {
	if earlier == nil {
		return
	}
	if both, how := ledger.Merge(earlier.Base, c.Result, earlier.Result); how == ledger.Clean || !isExecuted(s.name(c.Path)) {
		c.Result = both
	}
}
