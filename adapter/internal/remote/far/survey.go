package far

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/adapter/internal/remote/wire"
	"acpbridge/adapter/internal/workspace/disk"
)

const watchPause = 100 * time.Millisecond

// survey lists what may cross, and the entries that may not because they are ignored or have no work tree that does.
func (m *mirror) survey(ctx context.Context) (items []tree.Item, left map[string]bool, err error) {
	layout := m.slot.Load().layout
	isIgnored := m.state.Rules.Matcher(m.base, layout)
	left = map[string]bool{}
	include := func(name string, isDir bool) bool {
		switch {
		case m.index.Has(name):
		case m.state.Local[name], layout.IsGit(name) && strings.HasSuffix(name, ".lock"):
			return false
		case isIgnored(name, isDir):
			left[name] = true
			return false
		}
		return true
	}
	m.changes.Take()
	m.watched = true
	enter := func(dir disk.Folder) { m.watched = m.watched && m.changes.Watch(dir) }
	items, err = tree.List(ctx, m.base, layout.Dirs(), tree.ListOptions{Include: include, Enter: enter})
	for i, item := range items {
		if item.Kind == tree.File && item.Stamp.Size > disk.MaxFile && !layout.IsGit(item.Name) {
			items[i].Kind = 0
		}
	}
	for _, dir := range m.strandedWorkTrees(items) {
		left[dir] = true
		items = slices.DeleteFunc(items, func(item tree.Item) bool { return tree.Within(dir, item.Name) })
	}
	return items, left, err
}

// awaitChange returns once something may have changed since the last survey. Where the system
// reports no changes, that is at once.
func (m *mirror) awaitChange(ctx context.Context, _ wire.None) (wire.None, error) {
	m.mu.Lock()
	changes, watched := m.changes, m.watched
	m.mu.Unlock()
	for watched && changes.Quiet() && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(watchPause):
		}
	}
	return wire.None{}, nil
}

// strandedWorkTrees returns the git directories of the new linked work trees that are not among
// items. The user's repository would list such a one, and keep its branch for it, without having it.
func (m *mirror) strandedWorkTrees(items []tree.Item) (dirs []string) {
	s := m.slot.Load()
	for _, item := range items {
		dir, base := path.Dir(item.Name), path.Base(item.Name)
		if base != "gitdir" || path.Base(path.Dir(dir)) != "worktrees" || !s.layout.IsGit(dir) || m.index.Has(dir) {
			continue
		}
		content, _ := disk.Read(m.base, item.Name) // What cannot be read names no work tree.
		link := filepath.FromSlash(strings.TrimSpace(content.Text()))
		if !filepath.IsAbs(link) {
			link = filepath.Join(s.inBase(dir), link)
		}
		if !slices.ContainsFunc(items, func(other tree.Item) bool { return path.Base(other.Name) == ".git" && s.inBase(other.Name) == link }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// inTree returns the names that are in the tree and not git's, relative to it.
func inTree(layout tree.Layout, names []string) (short []string) {
	for _, name := range names {
		if !layout.IsGit(name) {
			short = append(short, strings.TrimPrefix(name, layout.Tree+"/"))
		}
	}
	return short
}

// workTreesIn returns git's names for the work trees among what a survey has left.
func workTreesIn(layout tree.Layout, left []string) (names []string) {
	for _, name := range left {
		if layout.IsGit(name) {
			names = append(names, path.Base(name))
		}
	}
	return names
}
