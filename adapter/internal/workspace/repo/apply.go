package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// Check returns nil if a change can be applied to the user's repositories now,
// and else the reason, which may be a [Conflict]. It changes nothing there.
func (s Store) Check(ctx context.Context, c *Change) error {
	if c == nil {
		return nil
	}
	w := &writer{job: &job{Store: s}}
	defer w.close()
	rest, err := w.check(ctx, c)
	if err != nil {
		return err
	}
	l := &locks{id: c.ID}
	for i, d := range rest.Dirs {
		for _, name := range slices.Concat(c.Dirs[i].lockedByUs(), d.lockedByGit()) {
			if err := l.await(filepath.Join(d.dir(), name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// check returns what is pending of a change, if the objects that it needs are there.
func (w *writer) check(ctx context.Context, c *Change) (*Change, error) {
	if c.Broken != "" {
		return nil, errors.New(c.Broken)
	}
	rest, err := w.pending(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, d := range rest.Dirs {
		if isLinked(d.dir()) {
			continue
		}
		files, now, err := w.current(d.dir())
		if err != nil {
			return nil, err
		}
		h, err := w.history(ctx, rest, d, files, now.ids(), w.objectsOf(&d), filepath.Join(d.dir(), "objects"))
		if err == nil {
			err = h.verify(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("the repository lacks objects, or is damaged: %w", err)
		}
	}
	return rest, nil
}

// Apply makes a change in the user's repositories, wholly or not at all. Its errors are those
// of Check, and those of writing. If the process dies meanwhile, Apply can be called again.
// Call Finish once the files of the same turn have been written.
func (s Store) Apply(ctx context.Context, c *Change) error {
	if c == nil {
		return nil
	}
	w := &writer{job: &job{Store: s}}
	defer w.close()
	return w.apply(context.WithoutCancel(ctx), c) // a git that is killed leaves its locks
}

func (w *writer) apply(ctx context.Context, c *Change) error {
	l := &locks{id: c.ID}
	defer w.removeStaged(c)
	defer l.release()
	for _, d := range c.Dirs {
		for _, name := range d.lockedByUs() {
			if dir := w.At.out(d.dir()); exists(filepath.Join(dir, "HEAD")) {
				if err := l.take(filepath.Join(dir, name)); err != nil {
					return err
				}
			}
		}
	}
	rest, err := w.check(ctx, c)
	if err != nil {
		return err
	}
	if err := w.write(ctx, rest); err != nil {
		if failed := w.rollBack(ctx, rest); failed != nil {
			return fmt.Errorf("%w; and what was done before that could not be taken back: %w", err, failed)
		}
		return err
	}
	for _, d := range c.Dirs {
		if !d.Removed {
			w.writeIncidental(ctx, d, c.Undoing)
		}
	}
	return nil
}

// Unlock removes the locks and temporary files of an apply that was cut short, and is not to be repeated.
func (s Store) Unlock(c *Change) {
	if c == nil {
		return
	}
	l := &locks{id: c.ID}
	for _, d := range c.Dirs {
		for _, name := range d.lockedByUs() {
			if lock := filepath.Join(d.dir(), name+".lock"); l.isOurs(lock) {
				l.held = append(l.held, lock)
			}
		}
	}
	l.release()
	site{}.removeStaged(c)
}

func (s site) removeStaged(c *Change) {
	dirs := namesOf(c.Links)
	for _, d := range c.Dirs {
		dirs = append(dirs, d.dir(), filepath.Dir(d.dir()))
	}
	for _, dir := range dirs {
		_ = os.RemoveAll(stagingDir(s.At.out(dir), c.ID)) // git pays it no heed
	}
}

// write does what is pending. All that takes room comes first, and is not yet seen by the user.
func (w *writer) write(ctx context.Context, c *Change) error {
	for _, d := range c.Dirs {
		if err := w.prepare(ctx, c.ID, d); err != nil {
			return err
		}
	}
	for _, d := range c.Dirs {
		if err := w.moveRefs(ctx, d, reasonFor(c.Undoing)); err != nil {
			return err
		}
		if err := w.installStaged(c.ID, d); err != nil {
			return err
		}
	}
	for _, e := range c.Links {
		if err := w.writeLink(c.ID, e); err != nil {
			return err
		}
	}
	for _, d := range slices.Backward(c.Dirs) {
		if d.Removed {
			if err := w.remove(ctx, c, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// rollBack takes back what write has done of a change.
func (w *writer) rollBack(ctx context.Context, c *Change) error {
	w.removeStaged(c)
	reversed := &Change{ID: c.ID, Links: reverseEdits(c.Links)}
	for _, d := range c.Dirs {
		if !d.Removed {
			d = d.reversed()
			d.Objects = ""
			reversed.Dirs = append(reversed.Dirs, d)
		}
	}
	// What git has refused to move, since the user was quicker, stays theirs.
	for i := range reversed.Dirs {
		d := &reversed.Dirs[i]
		_, now, _ := w.current(d.dir())
		d.Refs = slices.DeleteFunc(d.Refs, func(e refEdit) bool { return now.values[e.name()] != e.from() })
	}
	rest, err := w.pending(ctx, reversed)
	if err == nil {
		err = w.write(ctx, rest)
	}
	for _, d := range c.Dirs {
		w.writeLogs(ctx, dirChange{Dir: d.Dir})
	}
	for _, dir := range slices.Backward(w.made) {
		_ = os.Remove(dir) // unless something else is in it by now
	}
	return err
}

func (w *writer) prepare(ctx context.Context, id string, d dirChange) error {
	if d.Created {
		if err := w.create(ctx, id, d); err != nil {
			return err
		}
	}
	git, staged := w.git(d.dir()), stagingDir(w.At.out(d.dir()), id)
	if err := importObjects(ctx, git, w.objectsOf(&d), d.Format); err != nil || len(d.Index)+len(d.Config)+len(d.Files) == 0 {
		return err
	}
	if err := errors.Join(os.RemoveAll(staged), os.Mkdir(staged, 0o777)); err != nil {
		return err
	}
	files := w.read(d.dir(), nil)
	if len(d.Index) > 0 {
		if err := w.stageIndex(ctx, git, files["index"], d.Index, d.Format, filepath.Join(staged, "index")); err != nil {
			return err
		}
	}
	for _, e := range d.Config {
		name, _ := splitSetting(e.name())
		if old, ok := files[name]; ok && !exists(filepath.Join(staged, name)) {
			if err := os.WriteFile(filepath.Join(staged, name), []byte(old.Data), old.Stamp.Mode.Perm()); err != nil {
				return err
			}
		}
		if err := stageConfig(ctx, git, w.site, d.dir(), e, staged); err != nil {
			return err
		}
	}
	for _, e := range d.Files {
		if e.To != "" {
			if err := writeFile(filepath.Join(staged, e.name()), w.plainOut(e.name(), e.to())); err != nil {
				return err
			}
		}
	}
	return nil
}

// installStaged renames what prepare has written into place, and removes the files that go.
func (w *writer) installStaged(id string, d dirChange) error {
	dir := w.At.out(d.dir())
	names := slices.DeleteFunc(d.lockedByUs(), func(name string) bool { return name == "index" && len(d.Index) == 0 })
	for _, e := range d.Files {
		if e.To != "" {
			names = append(names, e.name())
			continue
		}
		if err := disk.IgnoreMissing(os.Remove(filepath.Join(dir, e.name()))); err != nil {
			return err
		}
		// To git, the directory alone says that a rebase is in progress.
		for parent := path.Dir(e.name()); parent != "." && parent != "rr-cache" && os.Remove(filepath.Join(dir, parent)) == nil; {
			parent = path.Dir(parent)
		}
	}
	for _, name := range names {
		if err := w.install(filepath.Join(stagingDir(dir, id), name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// install replaces a file by one that has reached the device. A link of the user's stays a link.
func (w *writer) install(staged, name string) error {
	if !w.isMirror() {
		name = resolveLinks(name)
		f, err := os.OpenFile(staged, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return disk.Replace(staged, name)
}

func (w *writer) writeLink(id string, e edit) error {
	top := w.At.out(e.name())
	if e.To == "" {
		return disk.IgnoreMissing(os.Remove(filepath.Join(top, ".git")))
	}
	staged := stagingDir(top, id)
	defer os.Remove(staged)
	w.noteMissing(top)
	if err := writeFile(staged, w.linkText(e.name(), e.to())); err != nil {
		return err
	}
	return w.install(staged, filepath.Join(top, ".git"))
}
