package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A Conflict says that the user has changed what a change was made from.
type Conflict string

func (c Conflict) Error() string { return string(c) }

func conflictf(format string, args ...any) error { return Conflict(fmt.Sprintf(format, args...)) }

func damaged(what string) error { return fmt.Errorf("%s is damaged", what) }

// A writer brings changes into the repositories of a site.
type writer struct {
	*job
	site
	force  bool     // the change wins over what is there
	logged int      // entries, in reftables
	made   []string // directories, which a rollback removes
}

// git returns the command for a real git directory.
func (w *writer) git(gitDir string) command {
	c := command{gitDir: w.At.out(gitDir), home: w.Home}
	if w.isMirror() { // its alternates may be a mount that only the agent has
		c = c.borrowing(filepath.Join(commonDir(gitDir), "objects"))
	}
	return c
}

// current reads a git directory. It tries again if git replaces a table under it.
func (w *writer) current(gitDir string) (files dirFiles, r refs, err error) {
	for range 3 {
		files = w.read(gitDir, nil)
		if r, err = files.refs(); err == nil {
			break
		}
	}
	return files, r, err
}

// pending returns what is still to be done of a change, apart from incidental edits and logs. An edit
// that is done already is no conflict, so that an apply that was cut short can be repeated.
func (w *writer) pending(ctx context.Context, c *Change) (*Change, error) {
	rest := &Change{ID: c.ID, Undoing: c.Undoing}
	links := map[string]string{}
	for _, e := range c.Links {
		if links[e.name()] = w.link(e.name()); links[e.name()] == "" && exists(filepath.Join(w.At.out(e.name()), ".git")) {
			links[e.name()] = "a repository"
		}
	}
	var clash []string
	if rest.Links, clash = w.remaining(c.Links, links); len(clash) > 0 {
		return nil, conflictf("you have changed the repository in %s", filepath.Base(clash[0]))
	}
	for _, d := range c.Dirs {
		left, err := w.pendingIn(ctx, d)
		if err != nil {
			if len(c.Dirs) > 1 && d.Top != "" {
				err = fmt.Errorf("in %s: %w", filepath.Base(string(d.Top)), err)
			}
			return nil, err
		}
		rest.Dirs = append(rest.Dirs, left)
	}
	return rest, nil
}

// remaining returns the edits that are not done yet, and the names that have neither of their values.
func (w *writer) remaining(edits []edit, now map[string]string) (rest []edit, clash []string) {
	for _, e := range edits {
		switch value := now[e.name()]; {
		case value == e.to():
		case value == e.from() || w.force:
			rest = append(rest, newEdit(e.name(), value, e.to()))
		default:
			clash = append(clash, e.name())
		}
	}
	return rest, clash
}

func (w *writer) pendingIn(ctx context.Context, d dirChange) (dirChange, error) {
	files, now, err := w.current(d.dir())
	rest := dirChange{Dir: d.Dir, Top: d.Top, Format: d.Format, Objects: d.Objects, Keep: d.Keep, Created: d.Created && files == nil}
	switch {
	case err != nil || files == nil && d.Removed:
		return rest, err
	case files == nil && !d.Created:
		return rest, Conflict("the repository is gone")
	case files != nil && !isLinked(d.dir()) && files.format().SHA256 != d.Format.SHA256:
		return rest, Conflict("the repository names its objects in another way")
	}
	if rest.Refs, err = w.pendingRefs(d, now); err != nil {
		return rest, err
	}
	if op := operation(files, now); d.isRequired("HEAD") && op != "" && !d.Operation.expects(op) && !w.force {
		return rest, conflictf("you have started a %s", op)
	}
	stash := now.stash().values
	rest.Stash = slices.DeleteFunc(slices.Clone(d.Stash), func(e edit) bool { return (stash[e.name()] == "") == (e.To == "") })
	if err := w.pendingFiles(ctx, d, files, &rest); err != nil {
		return rest, err
	}
	if d.Removed {
		rest = dirChange{Dir: d.Dir, Top: d.Top, Format: d.Format, Objects: d.Objects, Keep: d.Keep, Removed: true}
		return rest, w.checkNothingAdded(d, now)
	}
	return rest, nil
}

func (d *dirChange) isRequired(name string) bool {
	e := d.ref(name)
	return e != nil && e.Required
}

func (w *writer) pendingRefs(d dirChange, now refs) (rest []refEdit, err error) {
	if head := d.ref("HEAD"); head != nil && head.Required && !head.expects(now.values["HEAD"]) && !w.force {
		if !isRefValue(now.values["HEAD"]) {
			return nil, damaged("HEAD")
		}
		return nil, conflictf("you have changed branch, from %s to %s", shortValue(head.from()), shortValue(now.values["HEAD"]))
	}
	var checkedOut map[string]bool
	for _, e := range d.Refs {
		value := now.values[e.name()]
		if value == e.to() || isIncidental(e.name()) && !w.force || e.isVoid() && !e.Required {
			continue
		}
		if checkedOut == nil {
			checkedOut = w.checkedOut(d.dir())
		}
		switch name := shortName(e.name()); {
		case !isRefValue(value):
			return nil, damaged("the ref " + name)
		case w.force:
		case value != e.from() && e.From == "":
			return nil, conflictf("a %s %s exists already", kindOf(e.name()), name)
		case value != e.from() && value == "":
			return nil, conflictf("you have deleted %s", name)
		case value != e.from():
			return nil, conflictf("you have moved %s", name)
		case checkedOut[e.name()] && !e.CheckedOut:
			return nil, conflictf("you have checked out %s", name)
		}
		rest = append(rest, refEdit{edit: newEdit(e.name(), value, e.to()), CheckedOut: true})
	}
	return rest, nil
}

// checkedOut returns the branches that the work trees of a repository are on.
func (w *writer) checkedOut(common string) map[string]bool {
	dirs, found := []string{common}, map[string]bool{}
	for _, entry := range w.list(w.At.out(filepath.Join(common, "worktrees"))) {
		dirs = append(dirs, filepath.Join(common, "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		if _, now, err := w.current(dir); err == nil {
			found[strings.TrimPrefix(now.values["HEAD"], symbolic)] = true
		}
	}
	return found
}

// pendingFiles completes rest with the edits to the index, the settings and the plain files.
func (w *writer) pendingFiles(ctx context.Context, d dirChange, files dirFiles, rest *dirChange) error {
	var clash []string
	if len(d.Index) > 0 {
		objects := filepath.Join(commonDir(d.dir()), "objects")
		index, err := w.index(ctx, files, d.Format, objects)
		if err != nil {
			return err
		}
		if rest.Index, clash = w.remaining(d.Index, index.values); len(clash) > 0 {
			return conflictf("you have staged or committed %s", someOf(clash))
		}
	}
	if len(d.Config) > 0 {
		config, err := w.config(ctx, w.site, d.dir(), files)
		if err != nil {
			return err
		}
		if rest.Config, clash = w.remaining(d.Config, config.values); len(clash) > 0 {
			_, key := splitSetting(clash[0])
			return conflictf("you have changed the setting %s", key)
		}
	}
	plain, err := files.plain(w.site, d.dir())
	if err != nil {
		return err
	}
	rest.Files, clash = w.remaining(d.Files, plain.values)
	for _, name := range clash {
		if d.Created && name == "info/exclude" && onlyComments(plain.values[name]) { // as git init has left it
			i := slices.IndexFunc(d.Files, func(e edit) bool { return e.name() == name })
			rest.Files = append(rest.Files, newEdit(name, plain.values[name], d.Files[i].to()))
		} else if !isIncidental(name) {
			return conflictf("you have changed git's file %s", name)
		}
	}
	return nil
}

// checkNothingAdded refuses to remove a git directory that has more than the change knows of.
func (w *writer) checkNothingAdded(d dirChange, now refs) error {
	known := map[string]bool{stashRef: true}
	for _, e := range d.Refs {
		known[e.name()] = true
	}
	for _, name := range slices.Sorted(maps.Keys(now.values)) {
		if !known[name] && !isIncidental(name) && !strings.HasPrefix(name, keptRefs) && !w.force {
			return conflictf("you have added %s", shortName(name))
		}
	}
	for _, name := range now.stash().names {
		if !slices.Contains(namesOf(d.Stash), name) && !w.force {
			return Conflict("you have stashed work")
		}
	}
	return nil
}

func kindOf(ref string) string {
	if strings.HasPrefix(ref, branches) {
		return "branch"
	}
	return "ref"
}

func shortName(ref string) string { return strings.TrimPrefix(ref, branches) }

// shortValue returns the value of a ref as git shows it.
func shortValue(value string) string {
	if target, ok := strings.CutPrefix(value, symbolic); ok {
		return shortName(target)
	}
	return cmp.Or(value[:min(len(value), 7)], "none")
}

func someOf(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
}
