package mirror

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
)

// maxCollected bounds the bytes, before and after, that one turn's changes keep in memory.
const maxCollected = 512 << 20

// A Change is a file or link that the agent has changed.
type Change struct {
	Path         string
	Base, Result disk.Content
}

// Collected is what an agent did to the copy. Its paths are sorted.
type Collected struct {
	Changes       []Change
	Ignored       []string // changed entries that are ignored or hidden
	Special       []string // devices, sockets, pipes and files over the limit
	Overflow      []string // changes beyond the limit of a turn
	Repos         []string // the directories that have a .git
	Files         int      // how many files and links the copy was given, ignored ones aside
	IgnoredOutput []string // all ignored entries that the agent has made, in this turn or an earlier one

	bytes int // of the changes
}

// Admit counts a change toward the limit of a turn, and reports whether it is within that.
func (found *Collected) Admit(c Change) bool {
	size := len(c.Base.Data) + len(c.Result.Data)
	if found.bytes+size > maxCollected {
		return false
	}
	found.bytes += size
	return true
}

// Collect compares the copy with what Sync and Put made. The class of an entry
// that is new comes from classify.
func (m *Mirror) Collect(ctx context.Context, classify func(name string, isDir bool) survey.Class) (*Collected, error) {
	c := &collector{Mirror: m, classify: classify, made: map[string]bool{}, parents: map[string]bool{}}
	for name := range m.overlays {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			c.parents[dir] = true
		}
	}
	err := m.walk(ctx, func(crew *disk.Crew, top disk.Folder, stamp disk.Stamp) error {
		c.crew = crew
		for name, o := range m.overlays {
			if err := c.compare(top.Top, name, o); err != nil {
				return err
			}
		}
		return c.collectDir(&m.manifest.Root, top, stamp)
	})
	if err != nil {
		return nil, err
	}
	c.Files = m.manifest.Root.files()
	m.ignoredOutput, c.IgnoredOutput = c.made, slices.Sorted(maps.Keys(c.made))
	slices.SortFunc(c.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	for _, list := range [][]string{c.Ignored, c.Special, c.Overflow, c.Repos} {
		slices.Sort(list)
	}
	return &c.Collected, nil
}

// IgnoreFile returns the .gitignore that the copy has in dir, if it has one.
func (m *Mirror) IgnoreFile(dir string) (string, bool) {
	c, err := disk.Read(m.slot, path.Join(m.tree, dir, ".gitignore"))
	return c.Text(), err == nil && c.Type == disk.File
}

type collector struct {
	*Mirror
	crew     *disk.Crew
	classify func(name string, isDir bool) survey.Class
	parents  map[string]bool // the directories with overlays below them

	mu sync.Mutex
	Collected
	made map[string]bool // the next ignoredOutput
}

func (c *collector) list(to *[]string, names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*to = append(*to, names...)
}

func (c *collector) collectDir(e *entry, dir disk.Folder, stamp disk.Stamp) error {
	missing, strays, err := e.compareNames(dir, stamp)
	for i := 0; i < len(e.Children) && err == nil; i++ {
		if child := &e.Children[i]; missing[child.Name] {
			err = c.removed(child, dir.Join(child.Name))
		} else {
			err = c.collectEntry(child, dir)
		}
	}
	for i := 0; i < len(strays) && err == nil; i++ {
		err = c.collectEntry(&entry{Name: strays[i]}, dir)
	}
	return err
}

// collectEntry looks at one entry of the copy. If Sync did not make it, e has no class.
func (c *collector) collectEntry(e *entry, dir disk.Folder) error {
	stamp, err := dir.Lstat(e.Name)
	switch {
	case err != nil:
		return disk.IgnoreMissing(err)
	case e.isDir() && stamp.Mode.IsDir():
		return c.enter(e, dir, stamp)
	case !e.isDir() && c.intact(e, dir, stamp):
		return nil
	}
	name := dir.Join(e.Name)
	switch {
	case e.Class == 0:
		return c.added(dir, e.Name, stamp)
	case e.Class == survey.Shared:
		return nil
	case e.isDir() != stamp.Mode.IsDir():
		return errors.Join(c.removed(e, name), c.added(dir, e.Name, stamp))
	case c.overlaid(name):
		return nil
	case e.Class == survey.Ignored:
		c.list(&c.Ignored, name)
		return nil
	}
	old, err := c.base(e)
	if err != nil {
		return err
	}
	o := overlay{Base: old, Shown: old}
	if old.Type == disk.Link {
		o.Shown.Data = disk.Raw(e.Shown)
	}
	return c.compare(dir.Top, name, o)
}

func (c *collector) enter(e *entry, parent disk.Folder, stamp disk.Stamp) error {
	return enter(c.crew, parent, e.Name, stamp, func(dir disk.Folder) error { return c.collectDir(e, dir, stamp) })
}

func (c *collector) overlaid(name string) bool {
	_, ok := c.overlays[name]
	return ok
}

// removed reports e and all below it as deleted.
func (c *collector) removed(e *entry, name string) error {
	switch {
	case e.Class == 0 || e.Class == survey.Shared:
	case e.isDir():
		for i := range e.Children {
			if err := c.removed(&e.Children[i], disk.Join(name, e.Children[i].Name)); err != nil {
				return err
			}
		}
	case c.overlaid(name):
	case e.Class == survey.Ignored:
		c.list(&c.Ignored, name)
	default:
		old, err := c.base(e)
		if err != nil {
			return err
		}
		c.record(Change{Path: name, Base: old})
	}
	return nil
}

// added reports an entry that Sync did not make.
func (c *collector) added(dir disk.Folder, base string, stamp disk.Stamp) error {
	name, isDir := dir.Join(base), stamp.Mode.IsDir()
	if !isDir && c.overlaid(name) {
		return nil
	}
	switch class := c.classify(name, isDir); {
	case class == survey.Metadata:
		if base == ".git" {
			c.list(&c.Repos, dir.Path)
		}
	case isDir && (class == survey.Copied || c.parents[name]):
		return c.enter(&entry{Name: base}, dir, stamp)
	case class == survey.Copied:
		return c.compare(dir.Top, name, overlay{})
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.made[name] = true; !c.ignoredOutput[name] {
			c.Ignored = append(c.Ignored, name)
		}
	}
	return nil
}

// compare reports name if it is not as it was shown.
func (c *collector) compare(tree *os.Root, name string, o overlay) error {
	now, err := read(tree, name)
	renamedByCase := o.Spelling != "" && o.Spelling != disk.Spelling(c.Dir(), name)
	if now.Type == disk.Dir || now.Type == disk.Blocked || renamedByCase {
		now = disk.Content{}
	}
	switch {
	case err != nil || now == o.Shown:
	case now.Type == disk.Special:
		c.list(&c.Special, name)
	default:
		c.record(Change{Path: name, Base: o.Base, Result: now})
	}
	return err
}

// read is disk.Read, also for a file that the agent has made unreadable.
func read(dir *os.Root, name string) (disk.Content, error) {
	content, err := disk.Read(dir, name)
	if errors.Is(err, fs.ErrPermission) {
		if stamp, statErr := disk.Lstat(dir, name); statErr == nil && dir.Chmod(name, stamp.Mode.Perm()|0o400) == nil {
			content, err = disk.Read(dir, name)
			content.Perm = stamp.Mode.Perm()
		}
	}
	return content, disk.IgnoreMissing(err)
}

func (c *collector) record(change Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Admit(change) {
		c.Changes = append(c.Changes, change)
	} else {
		c.Overflow = append(c.Overflow, change.Path)
	}
}
