package workspace

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/sandbox"
)

// A scope says which paths belong to a session, and what each of them is called. It needs no lock.
type scope struct {
	dir    string // the directory asked for
	file   string // if not "", the one file in dir that was asked for
	top    string // the widest directory that may be changed
	home   string
	policy *survey.Policy
	layout atomic.Pointer[layout]
}

func newScope(o Options) (*scope, error) {
	s := &scope{dir: o.Dir, file: o.File, top: o.Dir, home: o.Home}
	err := s.choose(&o)
	s.layout.Store(&layout{root: s.top, agent: s.top})
	return s, err
}

// choose decides whose ignore rules apply, and how much is covered.
func (s *scope) choose(o *Options) (err error) {
	if repo := git.Find(o.Dir); repo != nil && o.File == "" && !paths.TooWide(repo.Top, o.Home) {
		if s.policy, err = newPolicy(o, repo.Top); err != nil {
			return err
		}
		switch s.policy.Classifier(nil).Class(s.name(o.Dir), true) {
		case survey.Hidden, survey.Metadata:
			return &fs.PathError{Op: "open", Path: o.Dir, Err: sandbox.ErrHidden}
		case survey.Copied:
			if len(o.Roots) == 0 || slices.ContainsFunc(o.Roots, func(root string) bool { return paths.Within(root, repo.Top) }) {
				s.top = repo.Top
			}
			return nil
		}
	}
	s.policy, err = newPolicy(o, o.Dir) // a directory that git ignores is a plain folder
	return err
}

func newPolicy(o *Options, top string) (*survey.Policy, error) {
	hidden, err := sandbox.NewPatterns(o.Hidden...)
	if err != nil {
		return nil, fmt.Errorf("sandbox.hidden: %w", err)
	}
	shared, err := sandbox.NewPatterns(o.Share...)
	if err != nil {
		return nil, fmt.Errorf("sandbox.share: %w", err)
	}
	revealed, err := sandbox.NewPatterns(o.Reveal...)
	if err != nil {
		return nil, fmt.Errorf("sandbox.reveal: %w", err)
	}
	// A pattern may have been written for any directory from the top down to Dir.
	dir, _ := paths.Rel(top, o.Dir)
	anchors := []string{""}
	for i, r := range dir + "/" {
		if r == '/' && dir != "." {
			anchors = append(anchors, dir[:i]+"/")
		}
	}
	match := func(p sandbox.Patterns, name string) bool {
		return slices.ContainsFunc(anchors, func(anchor string) bool {
			rest, ok := strings.CutPrefix(name, anchor)
			return ok && p.Match(rest)
		})
	}
	var own []string // the bridge's directories, should they lie in the workspace
	for _, dir := range []string{mirrorsIn(o.CacheDir), checkpointsIn(o.CacheDir), remoteCacheIn(o.CacheDir), filepath.Dir(o.StateDir)} {
		if name, ok := paths.Rel(top, dir); ok {
			own = append(own, name)
		}
	}
	return &survey.Policy{
		Top: top, Home: o.Home, NoIgnored: o.Remote != nil,
		Shared:   func(name string) bool { return match(shared, name) },
		Revealed: func(name string) bool { return o.Remote == nil && match(revealed, name) },
		Hidden:   func(name string) bool { return match(hidden, name) || under(own, name) },
	}, nil
}

func mirrorsIn(cacheDir string) string { return filepath.Join(cacheDir, "mirrors") }
