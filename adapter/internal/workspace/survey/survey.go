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
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/watch"
)

// ErrTooLarge means that a directory is over the limits of a mirror.
var ErrTooLarge = errors.New("too large to mirror")

// A Survey lists one directory of a workspace. Its exported fields are as of
// the last Refresh, and their paths are relative to that directory.
type Survey struct {
	Root    Node
	Sources Size // of the files that are not ignored
	Repos   map[string]*git.Repo
	Lists

	policy              *Policy
	dir, only           string
	limit, ignoredLimit Size
	outer               *rules // those of the directory above
	events              *watch.Subscription
	few                 int64          // how many files are read whatever the events say
	changed             *watch.Changes // since TakeChanges
	started             time.Time      // the last walk
	trusted             bool           // it passed entries by for want of an event
}

// Lists name the entries that are not simply copied. Each is sorted.
type Lists struct {
	Shared     []string
	Linked     []string // those of Shared that are so for being over the budget
	Omitted    []string // other ignored entries that are over it
	Hidden     []string // by the policy, and not in an ignored directory
	Secrets    []string
	Oversized  []string
	Unreadable []string
	Missed     []string // sources that had changed before the previous refresh, which no event told it
}

// New returns an empty survey of dir, which is relative to the policy's top.
// If only is not empty, the survey has no entry but the file of that name.
func New(policy *Policy, dir, only string) *Survey {
	return &Survey{
		policy: policy, dir: dir, only: only, changed: watch.Everything(),
		limit: Size{MaxFiles, MaxBytes}, ignoredLimit: Size{MaxIgnoredFiles, MaxIgnoredBytes},
	}
}

// Follow has the survey learn of changes from events, until Close. Some writes cause none, so it
// goes on reading the status of each source, or of each file, while there are no more than few of those.
func (s *Survey) Follow(watchers *watch.Group, few int64) {
	if s.only == "" {
		s.events, s.few = watchers.Subscribe(s.Dir()), few
	}
}

// WantsEvents reports whether the survey follows events, and has found enough files to need them.
func (s *Survey) WantsEvents() bool {
	all := s.Root.summary()
	return s.events != nil && all.sources.Files+all.ignored.Files > s.few
}

// Close ends what Follow began. The survey may be nil.
func (s *Survey) Close() {
	if s != nil {
		s.events.Close()
	}
}

// Dir returns the absolute path of the directory.
func (s *Survey) Dir() string { return filepath.Join(s.policy.Top, s.dir) }

// EachIgnoreFile calls visit with the patterns in force in the directory, except those of its own
// .gitignore, and with the directory that they are for.
func (s *Survey) EachIgnoreFile(visit func(dir, patterns string)) {
	if s.Root.dir != nil && s.Root.dir.rules != nil {
		r := s.Root.dir.rules
		for _, file := range r.sources {
			if file.patterns != "" && (file.dir != strings.TrimPrefix(s.dir, ".") || file.patterns != r.key.ignore) {
				visit(file.dir, file.patterns)
			}
		}
	}
}

// Refresh brings the survey up to date. It reads the status of each entry that may have changed,
// which without events is every one. It lists and classifies again only where something has.
func (s *Survey) Refresh(ctx context.Context) error {
	w := &walk{Survey: s}
	if err := w.run(ctx); err != nil || !w.metHardLink.Load() {
		return err
	}
	return s.rescan(ctx)
}

// rescan is Refresh for every entry, whatever the events say.
func (s *Survey) rescan(ctx context.Context) error { return (&walk{Survey: s, isWhole: true}).run(ctx) }

// Recheck reads the status of every source, whatever the events say. It does that for
// the ignored entries too if the last walk took the events' word for them.
func (s *Survey) Recheck(ctx context.Context) error {
	return (&walk{Survey: s, isWhole: s.trusted, readsSources: true, isRecheck: true}).run(ctx)
}

// Confirm rescans if one of some files is not as it was listed.
func (s *Survey) Confirm(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.Dir())
	if err != nil {
		return disk.IgnoreMissing(err)
	}
	defer root.Close()
	for _, name := range names {
		if n := s.Root.find(name); n != nil && n.Present {
			if now, _ := disk.Lstat(root, name); now != n.Stamp {
				return s.rescan(ctx)
			}
		}
	}
	return nil
}

// TakeChanges returns where Root has changed since the last call.
func (s *Survey) TakeChanges() *watch.Changes {
	taken := s.changed
	s.changed = &watch.Changes{}
	return taken
}

// Conceals reports whether an absolute path, which may lie above the directory, is kept from the agent.
func (s *Survey) Conceals(abs string) bool {
	name, ok := paths.Rel(s.policy.Top, abs)
	return ok && s.policy.Conceals(name)
}

func (w *walk) run(ctx context.Context) error {
	changes := w.events.Take()
	w.readsSources = w.readsSources || w.Sources.Files <= w.few
	w.isWhole = w.isWhole || changes.All() || !w.Root.isWatched() || !w.WantsEvents()
	w.isAllNew = w.changed.All()
	defer func() { w.started, w.trusted = w.start, !w.isWhole }()
	w.start, w.Lists, w.Repos = time.Now(), Lists{}, map[string]*git.Repo{}
	w.Root.Class, w.Root.Present = Copied, true
	err := w.scanRoot(ctx, changes)
	if w.Sources = w.Root.summary().sources; err == nil && w.Sources.Exceeds(w.limit) {
		err = ErrTooLarge
	}
	if err != nil {
		w.Root, w.changed = Node{Class: Copied, Present: true}, watch.Everything()
	}
	switch {
	case w.only != "" && errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf(`%s is %w (over 200,000 files or 4 GiB): ask for a smaller directory, or set view = "direct"`, w.Dir(), err)
	case err != nil:
		return err
	}
	w.keepWithinBudget()
	w.fillLists(&w.Root, ".")
	for _, list := range [][]string{w.Shared, w.Linked, w.Omitted, w.Hidden, w.Secrets, w.Oversized, w.Unreadable, w.Missed} {
		slices.Sort(list)
	}
	return nil
}

func (w *walk) scanRoot(ctx context.Context, changes *watch.Changes) error {
	root, err := os.OpenRoot(w.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	if w.dir != "." {
		w.outer = w.outer.updated(w.policy.Classifier(nil).dir(path.Dir(w.dir)).rules)
	}
	return disk.Walk(ctx, root, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		w.Root.Stamp, w.crew = stamp, crew
		return w.scan(&w.Root, top, inherited{w.outer, changes, new(tally)})
	})
}

// fillLists adds what is below the directory n to the lists and to Repos.
func (s *Survey) fillLists(n *Node, dir string) {
	if n.IsRepo {
		s.Repos[dir] = n.dir.repo
	}
	for i := range n.Children {
		child := &n.Children[i]
		if !child.summary().remarkable {
			continue
		}
		switch name := disk.Join(dir, child.Name); child.remark {
		case hidden:
			if n.Class == Copied {
				s.Hidden = append(s.Hidden, name)
			}
		case secret:
			s.Secrets = append(s.Secrets, name)
		case linked:
			s.Linked = append(s.Linked, name)
			fallthrough
		case shared:
			s.Shared = append(s.Shared, name)
		case omitted:
			s.Omitted = append(s.Omitted, name)
		case oversized:
			s.Oversized = append(s.Oversized, name)
		case unreadable:
			s.Unreadable = append(s.Unreadable, name)
		default:
			s.fillLists(child, name)
		}
	}
}
