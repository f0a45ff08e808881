package repo

import (
	"cmp"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/workspace/disk"
)

// A Change is what one or more turns did to git. It can be stored as JSON. Nil is no change.
type Change struct {
	ID      string      `json:"id"` // names the locks and temporary files of its apply
	Dirs    []dirChange `json:"dirs,omitempty"`
	Links   []edit      `json:"links,omitempty"`   // by work tree, the git directory that its .git file names
	Broken  string      `json:"broken,omitempty"`  // why it can never be applied
	Sound   *Change     `json:"sound,omitempty"`   // of a broken one, what earlier turns did
	Undoing bool        `json:"undoing,omitempty"` // it is the reverse of another
}

// A dirChange is the part of a change in one git directory. They are in the order of their paths.
type dirChange struct {
	Dir     disk.Raw `json:"dir"`
	Top     disk.Raw `json:"top,omitempty"` // its work tree
	Format  format   `json:"format,omitzero"`
	Created bool     `json:"created,omitempty"`
	Removed bool     `json:"removed,omitempty"`

	Refs      []refEdit `json:"refs,omitempty"`
	Stash     []edit    `json:"stash,omitempty"`
	Index     []edit    `json:"index,omitempty"`
	Files     []edit    `json:"files,omitempty"`
	Config    []edit    `json:"config,omitempty"`
	Operation edit      `json:"operation,omitzero"` // the name of the one in progress

	Objects string   `json:"objects,omitempty"` // the directory in the store that has the new ones
	Keep    []string `json:"keep,omitempty"`    // commits that are to stay reachable
	Outside *outside `json:"outside,omitempty"`
}

// A refEdit is an edit to a ref. One that is void may still add to the log, or be required.
type refEdit struct {
	edit
	Required   bool       `json:"required,omitempty"`    // the rest of the change assumes its value
	CheckedOut bool       `json:"checked_out,omitempty"` // before or after, in any work tree
	Log        []disk.Raw `json:"log,omitempty"`
	LogStart   int        `json:"log_start,omitempty"` // how many entries were there before those
	Commits    int        `json:"commits,omitempty"`   // how many new ones it reaches
	Subjects   []string   `json:"subjects,omitempty"`  // of the newest of those, the oldest first
}

func newChange() *Change { return &Change{ID: strings.ToLower(rand.Text()[:12])} }

func (c *Change) dirs() []dirChange {
	if c == nil {
		return nil
	}
	return c.Dirs
}

// sound returns as much of a change as can be applied.
func (c *Change) sound() *Change {
	if c != nil && c.Broken != "" {
		return c.Sound
	}
	return c
}

// dir returns the part for a git directory, which it adds if there is none.
// The pointer is good until another is added.
func (c *Change) dir(gitDir string) *dirChange {
	i, found := slices.BinarySearchFunc(c.Dirs, gitDir, func(d dirChange, dir string) int { return strings.Compare(d.dir(), dir) })
	if !found {
		c.Dirs = slices.Insert(c.Dirs, i, dirChange{Dir: disk.Raw(gitDir)})
	}
	return &c.Dirs[i]
}

// orNil drops the parts that do nothing, and returns nil if that leaves none.
func (c *Change) orNil() *Change {
	needed := map[string]bool{}
	for _, d := range c.Dirs {
		if !d.isEmpty() {
			needed[d.dir()], needed[commonDir(d.dir())] = true, true
		}
	}
	c.Dirs = slices.DeleteFunc(c.Dirs, func(d dirChange) bool { return !needed[d.dir()] })
	if len(c.Dirs)+len(c.Links) == 0 && c.Broken == "" {
		return nil
	}
	return c
}

func (d *dirChange) dir() string { return string(d.Dir) }

func (d *dirChange) isEmpty() bool {
	return !d.Created && !d.Removed && len(d.Stash)+len(d.Index)+len(d.Files)+len(d.Config)+len(d.Keep) == 0 &&
		!slices.ContainsFunc(d.Refs, func(e refEdit) bool { return !e.isVoid() || len(e.Log) > 0 })
}

// ref returns the edit to a ref, or nil.
func (d *dirChange) ref(name string) *refEdit {
	if i := slices.IndexFunc(d.Refs, func(e refEdit) bool { return e.name() == name }); i >= 0 {
		return &d.Refs[i]
	}
	return nil
}

// require notes that the change assumes the value of a ref.
func (d *dirChange) require(name, value string) {
	if d.ref(name) == nil {
		d.Refs = append(d.Refs, refEdit{edit: newEdit(name, value, value)})
	}
	d.ref(name).Required = true
}

// Incidental reports whether the change does no more than a fetch or a push does, or
// a command that left things as they were. Such a change is no reason to hold anything.
func (c *Change) Incidental() bool {
	if c == nil {
		return true
	}
	matters := func(e edit) bool { return !e.isVoid() && !isIncidental(e.name()) }
	return c.Broken == "" && len(c.Links) == 0 && !slices.ContainsFunc(c.Dirs, func(d dirChange) bool {
		return d.Created || d.Removed || len(d.Stash)+len(d.Index)+len(d.Config) > 0 || slices.ContainsFunc(d.Files, matters) ||
			slices.ContainsFunc(d.Refs, func(e refEdit) bool { return matters(e.edit) || e.logs("commit") })
	})
}

// RunsCommands reports whether the change leaves a rebase that runs commands of the agent's when it is continued.
func (c *Change) RunsCommands() bool {
	return slices.ContainsFunc(c.dirs(), func(d dirChange) bool { return slices.ContainsFunc(d.Files, addsCommands) })
}

// Stack returns the change that does what first and then second do, with the objects of the second. Either may be nil.
func Stack(first, second *Change) *Change {
	both := newChange()
	for _, c := range []*Change{first, second} {
		if c == nil {
			continue
		}
		both.Links = stackEdits(both.Links, c.Links)
		for _, d := range c.Dirs {
			both.dir(d.dir()).add(d)
		}
	}
	both.Dirs = slices.DeleteFunc(both.Dirs, func(d dirChange) bool { return d.Created && d.Removed })
	if second != nil {
		both.Broken = second.Broken
	}
	return both.orNil()
}

func (d *dirChange) add(later dirChange) {
	if d.isEmpty() {
		d.Created, d.Operation = later.Created, later.Operation
	} else if d.Operation.isVoid() && !later.Operation.isVoid() {
		d.Operation.From = later.Operation.From
	}
	d.Top, d.Format, d.Removed = cmp.Or(later.Top, d.Top), later.Format, later.Removed
	d.Operation.To, d.Outside, d.Objects = later.Operation.To, cmp.Or(later.Outside, d.Outside), cmp.Or(later.Objects, d.Objects)
	d.Stash, d.Index = stackEdits(d.Stash, later.Stash), stackEdits(d.Index, later.Index)
	d.Files, d.Config = stackEdits(d.Files, later.Files), stackEdits(d.Config, later.Config)
	position := map[disk.Raw]int{}
	for i, e := range d.Refs {
		position[e.Name] = i
	}
	for _, e := range later.Refs {
		i, ok := position[e.Name]
		if !ok {
			d.Refs = append(d.Refs, e)
			continue
		}
		old := &d.Refs[i]
		if old.isVoid() && !old.Required {
			old.From = e.From
		}
		if len(old.Log) == 0 {
			old.LogStart = e.LogStart
		}
		old.To, old.Log = e.To, slices.Concat(old.Log, e.Log)
		old.Commits, old.Subjects = old.Commits+e.Commits, slices.Concat(old.Subjects, e.Subjects)
		old.Required, old.CheckedOut = old.Required || e.Required, old.CheckedOut || e.CheckedOut
	}
}

// Relocate gives each path of the change the place where it now is.
func (c *Change) Relocate(moved func(path string) string) {
	move := func(path *disk.Raw, prefix, suffix string) {
		if *path != "" {
			*path = disk.Raw(prefix + moved(strings.TrimSuffix(string(*path)[len(prefix):], suffix)) + suffix)
		}
	}
	for i := range c.dirs() {
		d := &c.Dirs[i]
		move(&d.Dir, "", "")
		move(&d.Top, "", "")
		for k, e := range d.Files {
			if e.Name == "gitdir" {
				move(&d.Files[k].From, filePrefix, "")
				move(&d.Files[k].To, filePrefix, "")
			}
		}
		for k, e := range d.Config {
			if _, key := splitSetting(e.name()); key == "core.worktree" {
				move(&d.Config[k].From, "", "\x00")
				move(&d.Config[k].To, "", "\x00")
			}
		}
	}
	if c != nil {
		c.Sound.Relocate(moved)
		for i := range c.Links {
			move(&c.Links[i].Name, "", "")
			move(&c.Links[i].From, "", "")
			move(&c.Links[i].To, "", "")
		}
		slices.SortFunc(c.Dirs, func(a, b dirChange) int { return strings.Compare(a.dir(), b.dir()) })
	}
}

// Untracked returns the real paths that the change takes out of an index, or out of a sparse checkout.
func (c *Change) Untracked() map[string]bool {
	gone := map[string]bool{}
	for _, d := range c.dirs() {
		for _, e := range d.Index {
			if e.To == "" || strings.Contains(e.to(), skipFlag) {
				gone[filepath.Join(string(d.Top), e.name())] = true
			}
		}
	}
	return gone
}

// Stages returns a function that reports whether the change puts a file, with exactly these bytes, in an index.
func (c *Change) Stages() func(path, data string) bool {
	type blob struct {
		ids    []string
		format format
	}
	staged := map[string]blob{}
	for _, d := range c.dirs() {
		for _, e := range d.Index {
			staged[filepath.Join(string(d.Top), e.name())] = blob{blobsOf(e.to()), d.Format}
		}
	}
	return func(path, data string) bool {
		b, ok := staged[path]
		return ok && slices.Contains(b.ids, b.format.blobID(data))
	}
}

// Reverse returns the change that takes c back. The commits that it would leave behind
// are kept under refs/acp/undone/. What is known of remotes stays, since a push is real.
func (c *Change) Reverse() *Change {
	if c == nil {
		return nil
	}
	reversed := newChange()
	reversed.Undoing, reversed.Links = !c.Undoing, reverseEdits(c.Links)
	for _, d := range c.Dirs {
		r := d.reversed()
		if !r.Created && !r.Removed {
			r.Refs = slices.DeleteFunc(r.Refs, func(e refEdit) bool { return isIncidental(e.name()) || e.isVoid() && !e.Required })
			r.Files = slices.DeleteFunc(r.Files, func(e edit) bool { return isIncidental(e.name()) || e.Name == "shallow" })
		}
		if r.Removed && reversed.Undoing && !isLinked(d.dir()) { // so that its own reverse has them
			r.Objects = undoneDir + "/" + reversed.ID + "-" + shortDigest(d.dir())
		}
		*reversed.dir(d.dir()) = r
		common := reversed.dir(commonDir(d.dir()))
		common.Keep = append(common.Keep, d.newTips()...)
	}
	return reversed.orNil()
}

// reversed returns d with every edit turned round, and without logs.
func (d dirChange) reversed() dirChange {
	refs := make([]refEdit, len(d.Refs))
	for i, e := range d.Refs {
		refs[i] = refEdit{edit: e.reversed(), Required: e.Required, CheckedOut: e.CheckedOut}
	}
	d.Refs, d.Created, d.Removed, d.Operation, d.Keep = refs, d.Removed, d.Created, d.Operation.reversed(), nil
	d.Stash, d.Index, d.Files, d.Config = reverseEdits(d.Stash), reverseEdits(d.Index), reverseEdits(d.Files), reverseEdits(d.Config)
	return d
}

// newTips returns the newest commits of the work that the change brings.
func (d *dirChange) newTips() []string {
	var tips []string
	for _, e := range d.Refs {
		if e.Commits > 0 && isObjectID(e.to()) && !isIncidental(e.name()) {
			tips = append(tips, e.to())
		}
	}
	for _, e := range d.Stash {
		if e.From == "" {
			tips = append(tips, stashCommit(e.name()))
		}
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}
