package repo

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// Omissions are what a turn did to git that is never applied.
type Omissions struct {
	Files    []string // hooks and attributes, by their paths in a git directory
	Keys     []string // of settings
	Trees    []string // work trees whose git directory was removed, or put elsewhere
	Repacked bool
	LFSHook  bool // without which a push leaves out the large files
}

// A comparison finds the change between two snapshots of one site.
type comparison struct {
	*job
	before, after *Snapshot
	change        *Change
	omitted       Omissions
	refs          map[string][2]refs // before and after, of the git directories that were looked at
}

func (j *job) compare(ctx context.Context, before, after *Snapshot) (*Change, Omissions, error) {
	c := &comparison{job: j, before: before, after: after, change: newChange(), refs: map[string][2]refs{}}
	c.compareLinks()
	all := maps.Clone(after.Dirs)
	maps.Copy(all, before.Dirs)
	for _, dir := range slices.Sorted(maps.Keys(all)) {
		if err := c.compareDir(ctx, dir); err != nil {
			return nil, c.omitted, err
		}
	}
	for _, d := range slices.Clone(c.change.Dirs) {
		if err := c.addRequirements(d.dir()); err != nil {
			return nil, c.omitted, err
		}
	}
	return c.change.orNil(), c.omitted, nil
}

func (c *comparison) compareLinks() {
	all := maps.Clone(c.after.Trees)
	maps.Copy(all, c.before.Trees)
	for _, top := range slices.Sorted(maps.Keys(all)) {
		from, to, own := c.before.Trees[top], c.after.Trees[top], filepath.Join(top, ".git")
		switch {
		case from == to || from == "" && to == own:
		case from == own || to == own || to != "" && c.after.Dirs[to] == nil:
			c.omitted.Trees = append(c.omitted.Trees, top)
		default:
			c.change.Links = append(c.change.Links, newEdit(top, from, to))
		}
	}
}

// isGone reports whether a linked work tree has gone for the user too, or goes with this
// change. In a mirror, git also prunes those that it merely cannot see.
func (c *comparison) isGone(gitDir string) bool {
	top := c.before.top(gitDir)
	return isLinked(gitDir) && c.after.Dirs[commonDir(gitDir)] != nil &&
		(!exists(filepath.Join(top, ".git")) || slices.Contains(c.change.Links, newEdit(top, gitDir, "")))
}

func (c *comparison) compareDir(ctx context.Context, dir string) error {
	before, after := c.before.Dirs[dir], c.after.Dirs[dir]
	if before.same(after, func(string) bool { return true }) || after == nil && !c.isGone(dir) {
		return nil
	}
	common := commonDir(dir)
	d := dirChange{
		Dir: disk.Raw(dir), Top: disk.Raw(cmp.Or(c.after.top(dir), c.before.top(dir))),
		Format: c.after.Dirs[common].format(), Created: before == nil, Removed: after == nil,
	}
	if !before.same(after, isRefFile) {
		if err := c.compareRefs(&d); err != nil {
			return err
		}
	}
	// differ compares one part of the state, if the files that hold it are not the same.
	var err error
	differ := func(holds func(name string) bool, read func(dirFiles) (*table, error)) []edit {
		if err != nil || before.same(after, holds) {
			return nil
		}
		from, errBefore := read(before)
		to, errAfter := read(after)
		if err = cmp.Or(errBefore, errAfter); err != nil {
			return nil
		}
		return editsBetween(from, to)
	}
	s, objects := c.after.Site, filepath.Join(common, "objects")
	d.Index = differ(isIndexFile, func(f dirFiles) (*table, error) { return c.index(ctx, f, d.Format, objects, s.At.out(objects)) })
	d.Files = differ(isPlainFile, func(f dirFiles) (*table, error) { return f.plain(s, dir) })
	for _, e := range differ(isConfigFile, func(f dirFiles) (*table, error) { return c.config(ctx, s, dir, f) }) {
		_, key := splitSetting(e.name())
		setByGit := formatKey().MatchString(key) && (e.From == "" || key == "core.repositoryformatversion")
		if isCarried(e, string(d.Top)) {
			d.Config = append(d.Config, e)
		} else if !d.Removed && !setByGit {
			c.omitted.Keys = append(c.omitted.Keys, key)
		}
	}
	if d.Created { // git init writes these again
		d.Files = slices.DeleteFunc(d.Files, func(e edit) bool { return e.Name == "info/exclude" && onlyComments(e.to()) })
	}
	c.listOmittedFiles(before, after)
	*c.change.dir(dir) = d
	c.change.dir(common).Format = d.Format
	return err
}

func onlyComments(value string) bool {
	return !slices.ContainsFunc(split(strings.TrimPrefix(value, filePrefix), "\n"), func(line string) bool { return !strings.HasPrefix(line, "#") })
}

func (c *comparison) listOmittedFiles(before, after dirFiles) {
	all := dirFiles{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case name == "info/refs": // which only a repack writes
			c.omitted.Repacked = c.omitted.Repacked || before[name].Stamp != after[name].Stamp
		case before[name].Data == after[name].Data || strings.HasSuffix(name, ".sample"):
		case isHook(name) || strings.HasPrefix(name, "info/") && !isPlainFile(name):
			c.omitted.Files = append(c.omitted.Files, name)
			c.omitted.LFSHook = c.omitted.LFSHook || name == "hooks/pre-push" && strings.Contains(after["config"].Data, "[lfs")
		}
	}
}

// bothRefs returns the refs of a git directory before and after.
func (c *comparison) bothRefs(dir string) (before, after refs, err error) {
	if both, ok := c.refs[dir]; ok {
		return both[0], both[1], nil
	}
	before, errBefore := c.before.Dirs[dir].refs()
	after, errAfter := c.after.Dirs[dir].refs()
	if err = cmp.Or(errBefore, errAfter); err == nil {
		c.refs[dir] = [2]refs{before, after}
	}
	return before, after, err
}

func (c *comparison) compareRefs(d *dirChange) error {
	before, after, err := c.bothRefs(d.dir())
	if err != nil {
		return err
	}
	d.Stash = editsBetween(before.stash(), after.stash())
	all := maps.Clone(before.values)
	maps.Copy(all, after.values)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := refEdit{edit: newEdit(name, before.values[name], after.values[name]), LogStart: strings.Count(before.logs[name], "\n")}
		for _, line := range addedEntries(before.logs[name], after.logs[name]) {
			e.Log = append(e.Log, disk.Raw(c.after.Site.Seen.backInText(line)))
		}
		switch {
		case name == stashRef || e.isVoid() && len(e.Log) == 0:
		case !isRefValue(e.to()):
			return damaged("the ref " + name)
		default:
			d.Refs = append(d.Refs, e)
		}
	}
	return nil
}

// addRequirements records what the edits to a git directory assume about the work trees that use it.
func (c *comparison) addRequirements(gitDir string) error {
	if isLinked(gitDir) {
		return nil
	}
	commonBefore, commonAfter, err := c.bothRefs(gitDir)
	if err != nil {
		return err
	}
	for _, dir := range c.usersOf(gitDir) {
		before, after, err := c.bothRefs(dir)
		if err != nil {
			return err
		}
		heads := []string{before.values["HEAD"], after.values["HEAD"]}
		d := c.change.dir(dir)
		moved := heads[0] != heads[1]
		affected := moved || len(d.Index) > 0 || slices.ContainsFunc(d.Files, func(e edit) bool { return !isIncidental(e.name()) })
		for _, head := range heads {
			branch, ok := strings.CutPrefix(head, symbolic)
			if e := c.change.dir(gitDir).ref(branch); ok && e != nil {
				e.CheckedOut = true
				affected = affected || !e.isVoid()
			}
			if ok && moved && commonBefore.values[branch] == commonAfter.values[branch] {
				c.change.dir(gitDir).require(branch, commonBefore.values[branch]) // the index is that commit's
			}
		}
		d.Operation = newEdit("", operation(c.before.Dirs[dir], before), operation(c.after.Dirs[dir], after))
		if affected {
			d.require("HEAD", heads[0])
			d.Top, d.Format = disk.Raw(cmp.Or(c.after.top(dir), c.before.top(dir))), c.after.Dirs[gitDir].format()
		}
	}
	return nil
}

// usersOf returns a common directory and the git directories of its linked work trees.
func (c *comparison) usersOf(common string) []string {
	users := []string{common}
	for _, s := range []*Snapshot{c.before, c.after} {
		for dir := range s.Dirs {
			stays := c.after.Dirs[dir] != nil || c.isGone(dir)
			if dir != common && commonDir(dir) == common && stays && !slices.Contains(users, dir) {
				users = append(users, dir)
			}
		}
	}
	return users
}

// relativeTo returns the paths that lie under top, relative to it.
func relativeTo(top string, names []string) []string {
	var inside []string
	for _, name := range names {
		if rel, ok := paths.Rel(top, name); ok {
			inside = append(inside, rel)
		}
	}
	return inside
}
