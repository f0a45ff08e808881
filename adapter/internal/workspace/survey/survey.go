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
	"sync/atomic"
	"syscall"
	"time"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
)

// The limits of a mirror.
const (
	MaxFiles = 200_000
	MaxBytes = 4 << 30

	// An ignored file or directory is copied only within these.
	smallFiles = 256
	smallBytes = 4 << 20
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

	bulky bool       // an ignored directory that was too large with this stamp
	rules *rules     // of a directory
	shown disk.Stamp // of a directory, when Children was read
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
	Oversized  []string
	Unreadable []string

	policy    *Policy
	dir, only string
	limit     int64 // of files
	mu        sync.Mutex
}

// New returns an empty survey of dir, which is relative to the policy's top.
// If only is not empty, the survey has no entry but the file of that name.
func New(policy *Policy, dir, only string) *Survey {
	return &Survey{policy: policy, dir: dir, only: only, limit: MaxFiles}
}

// Dir returns the absolute path of the directory.
func (s *Survey) Dir() string { return filepath.Join(s.policy.Top, s.dir) }

// Refresh brings the survey up to date. It reads the status of each entry, but
// lists and classifies again only where something has changed.
func (s *Survey) Refresh(ctx context.Context) error {
	s.Repos, s.Shared, s.Oversized, s.Unreadable = map[string]*git.Repo{}, nil, nil, nil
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
	err = disk.Walk(ctx, root, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		s.Root.Stamp = stamp
		w := &walk{Survey: s, crew: crew, start: time.Now()}
		w.files.Store(s.limit)
		w.bytes.Store(MaxBytes)
		return w.scan(&s.Root, top, outer)
	})
	if err != nil {
		s.Root = Node{}
	}
	if errors.Is(err, ErrTooLarge) {
		return fmt.Errorf(`%s is %w (over 200,000 files or 4 GiB): ask for a smaller directory, or set view = "direct"`, s.Dir(), err)
	}
	slices.Sort(s.Shared)
	slices.Sort(s.Oversized)
	slices.Sort(s.Unreadable)
	return err
}

func (s *Survey) list(to *[]string, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*to = append(*to, name)
}

// A walk scans a tree within a budget. Without a crew it uses one goroutine.
type walk struct {
	*Survey
	crew         *disk.Crew
	start        time.Time
	files, bytes atomic.Int64 // what is left
}

func (w *walk) spend(files, bytes int64) error {
	if w.files.Add(-files) < 0 || w.bytes.Add(-bytes) < 0 {
		return ErrTooLarge
	}
	return nil
}

// scan updates the directory n, whose stamp is already fresh.
func (w *walk) scan(n *Node, dir disk.Folder, outer *rules) error {
	if err := w.relist(n, dir); err != nil {
		return err
	}
	var repo *git.Repo
	if n.Class == Copied && n.Child(".git") != nil {
		repo = git.At(filepath.Join(w.Dir(), dir.Path))
	}
	if n.IsRepo = repo != nil; n.IsRepo {
		w.mu.Lock()
		w.Repos[dir.Path] = repo
		w.mu.Unlock()
	}
	var ignore string
	if n.Child(".gitignore") != nil {
		if c, _ := disk.Read(dir.Top, dir.Join(".gitignore")); c.Type == disk.File {
			ignore = c.Text()
		}
	}
	old := n.rules
	n.rules = w.policy.enter(outer, old, disk.Join(w.dir, dir.Path), ignore, repo)
	for i := range n.Children {
		child := &n.Children[i]
		if n.rules != old {
			child.Class = 0
		}
		if err := w.visit(n, child, dir); err != nil {
			return err
		}
	}
	return nil
}

// relist reads the names in n, unless its stamp shows that they are the same.
func (w *walk) relist(n *Node, dir disk.Folder) error {
	if n.shown == n.Stamp {
		return nil
	}
	names := []string{w.only}
	if w.only == "" {
		var err error
		if names, err = dir.Names(); err != nil {
			return disk.IgnoreMissing(err)
		}
	}
	if w.crew == nil && len(names) > smallFiles {
		return ErrTooLarge
	}
	children := make([]Node, len(names))
	for i, name := range names {
		if old := n.Child(name); old != nil {
			children[i] = *old
		}
		children[i].Name = name
	}
	n.Children, n.shown = children, disk.Stamp{}
	if n.Stamp.Settled(w.start) {
		n.shown = n.Stamp
	}
	return nil
}

// visit updates n, an entry of parent.
func (w *walk) visit(parent, n *Node, dir disk.Folder) error {
	n.Present = false
	stamp, err := dir.Lstat(n.Name)
	if err != nil {
		return w.skip(err, dir.Join(n.Name))
	}
	if stamp.Mode.Type() != n.Stamp.Mode.Type() {
		*n = Node{Name: n.Name}
	}
	changed := stamp != n.Stamp || n.Racy
	n.Stamp, n.Racy = stamp, !stamp.Settled(w.start)
	if n.Class == 0 {
		n.Class = w.policy.classify(parent.rules, parent.Class, disk.Join(w.dir, dir.Join(n.Name)), stamp.Mode.IsDir())
		changed = true
	}
	switch {
	case n.Class == Hidden || n.Class == Metadata:
	case n.Class == Shared:
		n.Present = true
		w.list(&w.Shared, dir.Join(n.Name))
	case stamp.Mode.IsDir():
		n.bulky = n.bulky && !changed
		return w.descend(parent, n, dir)
	case stamp.IsLink():
		if changed {
			n.Link, _ = dir.Top.Readlink(dir.Join(n.Name))
		}
		n.Present = n.Link != ""
		return w.spend(1, 0)
	case !stamp.Mode.IsRegular() || n.Class == Ignored && stamp.Size > smallBytes:
	case stamp.Size > disk.MaxFile:
		w.list(&w.Oversized, dir.Join(n.Name))
	default:
		n.Present = true
		return w.spend(1, stamp.Size)
	}
	return nil
}

func (w *walk) descend(parent, n *Node, dir disk.Folder) error {
	if n.bulky {
		return nil
	}
	sub, err := dir.Enter(n.Name)
	if err != nil {
		return w.skip(err, sub.Path)
	}
	n.Present = true
	if w.crew != nil && n.Class == Copied {
		w.crew.Visit(sub, func(sub disk.Folder) error { return w.scan(n, sub, parent.rules) })
		return nil
	}
	defer sub.Close()
	if w.crew == nil {
		if err := w.spend(1, 0); err != nil {
			return err
		}
		return w.scan(n, sub, parent.rules)
	}
	small := &walk{Survey: w.Survey, start: w.start}
	small.files.Store(smallFiles)
	small.bytes.Store(smallBytes)
	if err := small.scan(n, sub, parent.rules); err != nil {
		*n = Node{Name: n.Name, Stamp: n.Stamp, Class: n.Class, bulky: true}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.Shared = slices.DeleteFunc(w.Shared, func(s string) bool { return strings.HasPrefix(s, sub.Path+"/") })
		return nil
	}
	return w.spend(smallFiles-small.files.Load(), smallBytes-small.bytes.Load())
}

// skip passes over an entry that has gone or may not be read.
func (w *walk) skip(err error, name string) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		w.list(&w.Unreadable, name)
	case !errors.Is(err, syscall.ENOTDIR):
		return disk.IgnoreMissing(err)
	}
	return nil
}
