package repo

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// Collected is what an agent did to the repositories of a mirror.
type Collected struct {
	// Turn is the turn's own change, to describe. It cannot be applied.
	Turn *Change
	// All is Turn on top of the held change, with its objects in the store.
	All *Change
	Omissions
	Committed []string // those of the watched files that the turn's commits touch
}

// Collect compares the copy with what Sync made. The tops are the directories in which the copy has a .git,
// by their real paths; those that Sync knew may be left out. A change that cannot be read, or
// whose objects fail git's check, is no error: it is one that Check refuses.
func (m *Mirror) Collect(ctx context.Context, tops []string, held *Change, watched []string) (Collected, error) {
	return m.collect(ctx, m.state.Base, tops, held, watched)
}

// CollectLate is Collect for what was done since the last of either, as by a command that outlived its turn.
func (m *Mirror) CollectLate(ctx context.Context, tops []string, held *Change, watched []string) (Collected, error) {
	return m.collect(ctx, m.collected, tops, held, watched)
}

func (m *Mirror) collect(ctx context.Context, base *Snapshot, tops []string, held *Change, watched []string) (Collected, error) {
	if base == nil {
		return Collected{All: held}, nil
	}
	j := &job{Store: m.Store}
	defer j.close()
	roots := map[string]bool{}
	for root := range m.state.Roots {
		roots[root] = true
	}
	after := m.snapshot(roots, slices.Concat(tops, slices.Collect(maps.Keys(base.Trees))))
	m.collected = after
	turn, omitted, err := j.compare(ctx, base, after)
	found := Collected{All: held.sound(), Omissions: omitted} // the rest was not shown, and the agent could do it again
	if err != nil {
		if ctx.Err() != nil || isDiskError(err) {
			return found, err
		}
		turn = newChange()
		turn.Broken, err = "the agent left its repository unreadable: "+err.Error(), nil
	}
	if turn != nil {
		unmarkAbsent(turn, m.state.Plan.Absent)
		m.placeOutside(turn)
		found.Turn = turn.orNil()
	}
	if m.state.Shown {
		found.forgetRemoved(after)
	}
	if found.Turn == nil {
		return found, nil
	}
	earlier := found.All
	found.All = Stack(earlier, found.Turn)
	if found.All == nil {
		return found, nil
	}
	if found.All.Broken == "" {
		err = m.complete(ctx, j, &found, earlier, base, after, watched)
	}
	if bad, ok := errors.AsType[badObjects](err); ok {
		found.All.Broken, err = "the agent's objects fail git's check: "+bad.Error(), nil
	}
	if found.All.Broken != "" {
		found.All.Sound = earlier
	}
	return found, err
}

// forgetRemoved drops from the held change the repositories that it made, and that the agent has removed again.
func (c *Collected) forgetRemoved(after *Snapshot) {
	isRemoved := func(d dirChange) bool { return d.Created && after.Dirs[commonDir(d.dir())] == nil }
	if !slices.ContainsFunc(c.All.dirs(), isRemoved) {
		return
	}
	c.Trees = slices.DeleteFunc(c.Trees, func(top string) bool { return slices.Contains(c.All.tops(), top) })
	rest := *c.All
	rest.Dirs = slices.DeleteFunc(slices.Clone(rest.Dirs), isRemoved)
	c.All = rest.orNil()
}

// complete stores the objects of the stacked change, and lists the commits of both.
func (m *Mirror) complete(ctx context.Context, j *job, found *Collected, earlier *Change, base, after *Snapshot, watched []string) error {
	for i := range found.All.dirs() {
		d := &found.All.Dirs[i]
		if isLinked(d.dir()) {
			continue
		}
		var stored string
		if parts := earlier.partsOf(d.dir()); len(parts) > 0 {
			stored = j.objectsOf(parts[0])
		}
		usersFiles := site{}.read(d.dir(), nil)
		users, _ := usersFiles.refs() // if they cannot be read, Check says so
		agents, _ := after.Dirs[d.dir()].refs()
		if err := j.storeObjects(ctx, found.All, d, m.state.Site, stored, users.ids(), agents.ids(), usersFiles); err != nil {
			return err
		}
		h, err := j.history(ctx, found.All, *d, usersFiles, users.ids(), j.objectsOf(d), filepath.Join(d.dir(), "objects"))
		if err != nil {
			return err
		}
		if err := errors.Join(h.verify(ctx), h.listCommits(ctx)); err != nil {
			return blame(err)
		}
		if h.parts = found.Turn.partsOf(d.dir()); len(h.parts) == 0 {
			continue
		}
		if earlier != nil {
			shown, _ := base.Dirs[d.dir()].refs()
			h.known, _, _ = sortOut(ctx, h.git, slices.Concat(h.known, shown.ids()))
			err = h.listCommits(ctx)
		} else {
			for k, same := range found.All.partsOf(d.dir()) {
				h.parts[k].Refs = same.Refs
			}
		}
		committed, errCommitted := h.committed(ctx, watched)
		if err = errors.Join(err, errCommitted); err != nil {
			return blame(err)
		}
		found.Committed = append(found.Committed, committed...)
	}
	return nil
}

// placeOutside finds the real place of each work tree that an uncontained agent has added outside
// the copy. One beside the copy belongs beside the workspace. A contained agent's are in their places.
func (m *Mirror) placeOutside(c *Change) {
	var neighbours mapping
	neighbours.add(filepath.Dir(m.Source), filepath.Dir(m.Copy))
	for i := range c.Dirs {
		d := &c.Dirs[i]
		made := string(d.Top)
		if m.Contained || !d.Created || !isLinked(d.dir()) || paths.Within(m.Source, made) {
			continue
		}
		link, err := m.state.Site.readText(filepath.Join(made, ".git"))
		if err != nil {
			continue
		}
		top := neighbours.back(made)
		d.Top, d.Outside = disk.Raw(top), &outside{disk.Raw(made), disk.Raw(link)}
		for k, e := range d.Files {
			if e.Name == "gitdir" {
				d.Files[k].To = disk.Raw(filePrefix + filepath.Join(top, ".git"))
			}
		}
	}
}
