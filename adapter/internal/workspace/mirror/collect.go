package mirror

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/adapter/internal/workspace/watch"
)

// maxCollected bounds the bytes, before and after, that one turn's changes keep in memory.
const maxCollected = 512 << 20

// A Change is a file or link that the agent has changed.
type Change struct {
	Path         string
	Base, Result disk.Content
	Modified     int64 // when the agent last wrote it
}

// Collected is what an agent did to the copy. Its paths are sorted.
type Collected struct {
	Changes  []Change
	Ignored  []Ignored
	Hidden   []string // hidden entries that the agent made
	Beside   []string // what it made outside the copy, among the neighbours, by real path
	Special  []string // devices, sockets, pipes and files over the limit
	Overflow []string // changes beyond the limit of a turn
	Files    int      // how many files and links the copy was given, ignored ones aside
	Repos    []string // the directories that have a .git
}

// Collect compares all of the copy with what Sync and Put made, whatever events have
// said. The class of an entry that is new comes from classify.
func (m *Mirror) Collect(ctx context.Context, classify func(name string, isDir bool) survey.Class) (*Collected, error) {
	c := &collector{Mirror: m, classify: classify, parents: map[string]bool{}, start: time.Now()}
	c.written, m.compared = map[string]disk.Stamp{}, nil
	events := m.events.Take()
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
		return c.collectDir(&m.manifest.Root, folder{Folder: top, events: events}, stamp)
	})
	if err == nil {
		err = m.madeBeside(func(name, actual string) error {
			// A linked work tree is part of what the turn did to git.
			if link, err := disk.Lstat(m.slot, name+"/.git"); err != nil || link.Mode.IsDir() {
				c.Beside = append(c.Beside, actual)
			}
			return nil
		})
	}
	if err != nil {
		m.manifest.Root.watched = false // the events are lost
		return nil, err
	}
	m.compared = new(c.comparison)
	c.Files = m.manifest.Root.files()
	slices.SortFunc(c.Ignored, func(a, b Ignored) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(c.Changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	for _, list := range [][]string{c.Hidden, c.Special, c.Overflow, c.Repos} {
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
	start    time.Time
	classify func(name string, isDir bool) survey.Class
	parents  map[string]bool // the directories with overlays below them

	mu sync.Mutex
	Collected
	comparison
	bytes int // of the changes
}

func (c *collector) list(to *[]string, names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*to = append(*to, names...)
}

// A folder is a directory of the copy.
type folder struct {
	disk.Folder
	top    string         // the outermost ignored directory that it is or lies in, if any
	events *watch.Changes // since the last Collect
}

// ignored records a change to an entry that git does not track.
func (c *collector) ignored(name, top string, class survey.Class, was, now disk.Stamp) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Ignored = append(c.Ignored, Ignored{Path: name, Top: cmp.Or(top, name), Was: was, Now: now, Dependency: class == survey.Dependency})
}

func (c *collector) collectDir(e *entry, dir folder, stamp disk.Stamp) error {
	if dir.events.All() || !e.watched {
		dir.events = watch.Everything()
		if e.watched = c.events.Watch(dir.Folder); !e.watched {
			c.missesEvents()
		} else if !dir.Has(e.Copy) { // a name may have come since its stamp was read, and before the watch
			e.Copy = disk.Stamp{}
		}
	}
	missing, strays, err := e.compareNames(dir.Folder, stamp, c.start)
	isNew, isEmpty := e.Source == disk.Stamp{}, len(missing) == len(e.Children) && len(strays) == 0
	switch {
	case dir.Path == ".":
	case dir.top != "" && isNew && !c.parents[dir.Path], dir.top == "" && isEmpty && (isNew || len(missing) > 0):
		c.ignored(dir.Path, dir.top, e.Class, e.Source, stamp)
	}
	for i := 0; i < len(e.Children) && err == nil; i++ {
		if child := &e.Children[i]; missing[child.Name] {
			c.differs(dir.Join(child.Name), disk.Stamp{})
			err = c.removed(child, dir.Join(child.Name), dir.top)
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
func (c *collector) collectEntry(e *entry, dir folder) error {
	stamp, err := dir.Lstat(e.Name)
	switch {
	case err != nil:
		c.differs(dir.Join(e.Name), disk.Stamp{})
		return disk.IgnoreMissing(err)
	case e.isDir() && stamp.Mode.IsDir():
		return c.enter(e, dir, stamp)
	case !e.isDir() && c.intact(e, dir.Folder, stamp):
		return nil
	}
	name := dir.Join(e.Name)
	switch c.differs(name, stamp); {
	case e.Class == 0:
		return c.added(dir, e.Name, stamp)
	case e.Class == survey.Shared:
		return nil
	case e.isDir() != stamp.Mode.IsDir():
		return errors.Join(c.removed(e, name, dir.top), c.added(dir, e.Name, stamp))
	case c.overlaid(name):
		return nil
	case e.Class.IsIgnored() && isCopyable(stamp):
		c.ignored(name, dir.top, e.Class, e.Source, stamp)
		return nil
	case e.Class.IsIgnored():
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

// isCopyable reports whether an entry is a file or a link, and so no socket, pipe or device.
func isCopyable(s disk.Stamp) bool { return s.Mode.IsRegular() || s.IsLink() }

func (c *collector) enter(e *entry, parent folder, stamp disk.Stamp) error {
	top := parent.top
	if top == "" && e.Class.IsIgnored() {
		top = parent.Join(e.Name)
	}
	return enter(c.crew, parent.Folder, e.Name, stamp, func(dir disk.Folder) error {
		return c.collectDir(e, folder{dir, top, parent.events.In(e.Name)}, stamp)
	})
}

func (c *collector) overlaid(name string) bool {
	_, ok := c.overlays[name]
	return ok
}

// removed reports e and all below it as deleted. Top is the ignored directory that it lies in, if any.
func (c *collector) removed(e *entry, name, top string) error {
	switch {
	case e.Class == 0 || e.Class == survey.Shared:
	case e.isDir():
		if e.Class.IsIgnored() || len(e.Children) == 0 {
			top = cmp.Or(top, name)
			c.ignored(name, top, e.Class, e.Source, disk.Stamp{})
		}
		for i := range e.Children {
			if err := c.removed(&e.Children[i], disk.Join(name, e.Children[i].Name), top); err != nil {
				return err
			}
		}
	case c.overlaid(name):
	case e.Class.IsIgnored():
		c.ignored(name, top, e.Class, e.Source, disk.Stamp{})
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
func (c *collector) added(dir folder, base string, stamp disk.Stamp) error {
	name, isDir := dir.Join(base), stamp.Mode.IsDir()
	if !isDir && c.overlaid(name) {
		return nil
	}
	switch class := c.classify(name, isDir); {
	case class == survey.Metadata:
		if base == ".git" {
			c.list(&c.Repos, dir.Path)
		}
	case class == survey.Hidden:
		c.list(&c.Hidden, name)
	case isDir:
		if class == survey.Shared { // the workspace has none yet to link to
			class = survey.Dependency
		}
		return c.enter(&entry{Name: base, Class: class}, dir, stamp)
	case class == survey.Copied && dir.top == "":
		return c.compare(dir.Top, name, overlay{})
	case isCopyable(stamp):
		c.ignored(name, dir.top, class, disk.Stamp{}, stamp)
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
		stamp, _ := disk.Lstat(tree, name)
		c.record(Change{Path: name, Base: o.Base, Result: now, Modified: stamp.Modified})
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
	if size := len(change.Base.Data) + len(change.Result.Data); c.bytes+size <= maxCollected {
		c.bytes += size
		c.Changes = append(c.Changes, change)
	} else {
		c.Overflow = append(c.Overflow, change.Path)
	}
}
