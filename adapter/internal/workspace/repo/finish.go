package repo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
)

// Finish completes an applied change once the work trees have their files. It tells git's index of them,
// and makes and removes directories as git would, though never the directory stays. What
// fails here is done by git when it next runs, or is only a directory too many.
func (s Store) Finish(ctx context.Context, c *Change, stays string) {
	if c == nil {
		return
	}
	ctx = context.WithoutCancel(ctx)
	untracked := c.Untracked()
	for _, e := range c.Links {
		if e.To == "" && (isLinked(e.from()) || untracked[e.name()]) {
			removeEmpty(e.name(), stays)
		} else if e.To == "" {
			_ = os.MkdirAll(e.name(), 0o777) // a submodule that is not checked out
		}
	}
	for _, d := range slices.Backward(c.Dirs) {
		git := command{gitDir: d.dir(), workTree: string(d.Top), home: s.Home}
		switch {
		case d.Top == "":
		case d.Removed:
			if filepath.Base(d.dir()) == ".git" {
				removeEmpty(string(d.Top), stays)
			}
		case len(d.Index) > 0 || d.Outside != nil:
			if d.Outside != nil {
				d.Outside.bring(ctx, git)
			}
			for _, e := range d.Index {
				if strings.HasPrefix(e.to(), gitlinkMode) && !strings.Contains(e.to(), skipFlag) {
					_ = os.MkdirAll(filepath.Join(string(d.Top), e.name()), 0o777)
				}
			}
			refreshIndex(ctx, git)
		}
	}
}

// refreshIndex has git note the files that are as the index has them. Some commands,
// such as git merge --abort, take a file with another time for one that has changed.
func refreshIndex(ctx context.Context, git command) {
	_ = git.do(ctx, "", "update-index", "-q", "--unmerged", "--ignore-missing", "--ignore-submodules", "--refresh")
}

// removeEmpty removes a directory and its parents, as far as they are empty.
func removeEmpty(dir, stays string) {
	for !paths.Within(dir, stays) && (!exists(dir) || stampOf(dir).Mode.IsDir() && os.Remove(dir) == nil) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
}
