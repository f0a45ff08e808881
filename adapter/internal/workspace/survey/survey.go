package survey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// ErrTooLarge means that a directory is over the limits of a mirror.
var ErrTooLarge = errors.New("too large to mirror")

// A Node is an entry of the workspace.
type Node struct {
	Name     string
	Stamp    disk.Stamp
	Link     string // a link's target
	Children []Node // sorted by name
	Class    Class
	Present  bool // it belongs in the mirror
	Racy     bool // it may have changed since without a new stamp
	IsRepo   bool

	overBudget bool       // an ignored entry that was too large with this stamp
	classified Class      // of a directory, when its entries were
	rules      *rules     // of a directory
	shown      disk.Stamp // of a directory, when Children was read
}

// Child returns the entry called name, or nil.
func (n *Node) Child(name string) *Node {
	i, found := slices.BinarySearchFunc(n.Children, name, func(c Node, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &n.Children[i]
}

// A Survey lists one directory of a workspace. Its exported fields are as of
// the last Refresh, and their paths are relative to that directory.
type Survey struct {
	Root       Node
	Repos      map[string]*git.Repo
	Shared     []string
	Linked     []string // those of Shared that are so for being over the budget
	Omitted    []string // other ignored entries that are over it
	Secrets    []string
	Oversized  []string
	Unreadable []string

	policy              *Policy
	dir, only           string
	limit, ignoredLimit Size
	mu                  sync.Mutex
}

// New returns an empty survey of dir, which is relative to the policy's top.
// If only is not empty, the survey has no entry but the file of that name.
func New(policy *Policy, dir, only string) *Survey {
	return &Survey{policy: policy, dir: dir, only: only, limit: Size{MaxFiles, MaxBytes}, ignoredLimit: Size{MaxIgnoredFiles, MaxIgnoredBytes}}
}

// Dir returns the absolute path of the directory.
func (s *Survey) Dir() string { return filepath.Join(s.policy.Top, s.dir) }

// EachIgnoreFile calls visit with the patterns in force in the directory, except those of its own
// .gitignore, and with the directory that they are for.
func (s *Survey) EachIgnoreFile(visit func(dir, patterns string)) {
	if r := s.Root.rules; r != nil {
		for _, file := range r.sources {
			if file.patterns != "" && (file.dir != strings.TrimPrefix(s.dir, ".") || file.patterns != r.key.ignore) {
				visit(file.dir, file.patterns)
			}
		}
	}
}

// Refresh brings the survey up to date. It reads the status of each entry, but
// lists and classifies again only where something has changed.
func (s *Survey) Refresh(ctx context.Context) error { return s.refresh(ctx, true) }

// RefreshSources is Refresh without a look into ignored directories, after which only Root can be relied on.
func (s *Survey) RefreshSources(ctx context.Context) error { return s.refresh(ctx, false) }

// Conceals reports whether an absolute path, which may lie above the directory, is kept from the agent.
func (s *Survey) Conceals(abs string) bool {
	name, ok := paths.Rel(s.policy.Top, abs)
	return ok && s.policy.Conceals(name)
}

func (s *Survey) refresh(ctx context.Context, withIgnored bool) error {
	lists := []*[]string{&s.Shared, &s.Linked, &s.Omitted, &s.Secrets, &s.Oversized, &s.Unreadable}
	for _, list := range lists {
		*list = nil
	}
	s.Repos = map[string]*git.Repo{}
	s.Root.Class, s.Root.Present = Copied, true
	root, err := os.OpenRoot(s.Dir())
	if s.only != "" && errors.Is(err, fs.ErrNotExist) {
		s.Root.Children = nil
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	var outer *rules
	if s.dir != "." {
		outer = s.policy.Classifier(nil).dir(path.Dir(s.dir)).rules
	}
	w := &walk{Survey: s, start: time.Now(), withIgnored: withIgnored}
	err = disk.Walk(ctx, root, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		s.Root.Stamp, w.crew = stamp, crew
		return w.scan(&s.Root, top, outer, new(tally))
	})
	if err != nil {
		s.Root = Node{}
	} else {
		w.keepWithinBudget()
	}
	if errors.Is(err, ErrTooLarge) {
		return fmt.Errorf(`%s is %w (over 200,000 files or 4 GiB): ask for a smaller directory, or set view = "direct"`, s.Dir(), err)
	}
	for _, list := range lists {
		slices.Sort(*list)
	}
	return err
}

func (s *Survey) list(to *[]string, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*to = append(*to, name)
}
