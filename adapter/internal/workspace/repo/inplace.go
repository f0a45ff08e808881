package repo

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Done is what was done to the user's repositories themselves.
type Done struct {
	Change *Change // it has been applied; nil if there is none
	Omissions
	Pruned bool // objects that its reverse needs have been removed
}

// Compare returns what was done to the user's repositories between two snapshots of them.
func (s Store) Compare(ctx context.Context, before, after *Snapshot) (done Done, err error) {
	j := &job{Store: s}
	defer j.close()
	c, omitted, err := j.compare(ctx, before, after)
	if err != nil || c == nil {
		return Done{Omissions: omitted}, err
	}
	c.dropOtherWorkTrees(before, after)
	done = Done{Change: c.orNil(), Omissions: omitted}
	for _, d := range c.dirs() {
		if isLinked(d.dir()) {
			continue
		}
		objects := filepath.Join(d.dir(), "objects")
		old, _ := before.Dirs[d.dir()].refs() // compare has read them
		h, err := j.history(ctx, c, d, after.Dirs[d.dir()], old.ids(), objects)
		if err == nil {
			err = h.listCommits(ctx)
		}
		if err != nil {
			return done, err
		}
		now, _ := after.Dirs[d.dir()].refs()
		h.parts = c.Reverse().partsOf(d.dir())
		if h.known, _, err = sortOut(ctx, h.git, now.ids()); err != nil {
			return done, err
		}
		done.Pruned = done.Pruned || h.verify(ctx) != nil
	}
	return done, nil
}

// dropOtherWorkTrees removes what happened in the work trees that only share a repository with
// those of the snapshots, and to the branches checked out there. That is other people's work.
func (c *Change) dropOtherWorkTrees(before, after *Snapshot) {
	own := slices.Concat(slices.Collect(maps.Values(before.Trees)), slices.Collect(maps.Values(after.Trees)))
	branchesOf := func(gitDir string) (names []string) {
		for _, s := range []*Snapshot{before, after} {
			r, _ := s.Dirs[gitDir].refs() // if they cannot be read, no branch is known
			if branch, ok := strings.CutPrefix(r.values["HEAD"], symbolic); ok {
				names = append(names, filepath.Join(commonDir(gitDir), branch))
			}
		}
		return names
	}
	var ownBranches, otherBranches []string
	for _, dir := range own {
		ownBranches = append(ownBranches, branchesOf(dir)...)
	}
	for dir := range before.Dirs {
		isShared := slices.ContainsFunc(own, func(o string) bool { return commonDir(o) == commonDir(dir) })
		if slices.Contains(own, dir) || !isShared || after.Dirs[dir] == nil {
			continue
		}
		otherBranches = append(otherBranches, branchesOf(dir)...)
		d := c.dir(dir)
		d.Index, d.Files, d.Operation = nil, nil, edit{}
		d.Refs = slices.DeleteFunc(d.Refs, func(e refEdit) bool { return isLinked(dir) || isRootRef(e.name()) })
	}
	for i := range c.Dirs {
		d := &c.Dirs[i]
		d.Refs = slices.DeleteFunc(d.Refs, func(e refEdit) bool {
			branch := filepath.Join(d.dir(), e.name())
			return slices.Contains(otherBranches, branch) && !slices.Contains(ownBranches, branch)
		})
	}
}
