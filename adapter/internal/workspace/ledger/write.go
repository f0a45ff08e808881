package ledger

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// writeFiles runs all the steps on the disk and in git, or none. It returns the name of what failed.
func (l *Ledger) writeFiles(ctx context.Context, p *plan) (failed string) {
	defer l.lockDisk(ctx)()
	if s := p.recheck(); s != nil {
		return l.display(s.Path)
	}
	if !l.moveIgnored(p) {
		return ignoredName
	}
	if s := l.commit(p); s != nil {
		failed = l.display(s.Path)
	} else if !l.applyGit(ctx, p.git) && !p.markers {
		failed = gitName
	}
	if failed != "" {
		l.putBackFiles(p)
		l.putBackIgnored(p)
	}
	return failed
}

// recheck returns a step that no longer merges, if there is one: editing takes a while, and files may have been saved meanwhile.
func (p *plan) recheck() *step {
	defer p.files.sweep()()
	for _, s := range p.steps {
		if s.target != change.ToDisk || p.markers {
			continue
		}
		if p.fillFromDisk(new(*s), s.before, s.after); s.IsHeld() {
			return s
		}
	}
	return nil
}

// putBackFiles reverses the steps that were made on the disk. One that cannot be reversed stays applied.
func (l *Ledger) putBackFiles(p *plan) {
	back := &plan{files: p.files, finishing: true}
	var done []*step
	for _, s := range p.steps {
		if s.target != change.ToDisk || s.State != change.Applied {
			continue
		}
		r := &step{Change: &Change{Path: s.Path}, before: s.after, after: s.before, target: change.ToDisk}
		if r.replaces() {
			r.temp = tempIn(disk.NearestDir(p.files.root, p.files.name(r.Path)))
			defer func() { _ = p.files.root.Remove(r.temp) }() // unless it is in place by then
			back.stage(r)
		}
		back.steps, done = append(back.steps, r), append(done, s)
	}
	for more := true; more; {
		more = l.commit(back) != nil // each call goes on after the step that failed
	}
	for i, s := range done {
		if back.steps[i].State == change.Applied {
			s.Reset()
		}
	}
}

// lockDisk keeps other sessions, in any process, from replacing a file between
// its last merge and its own replacement. It goes on without a lock that it
// cannot have, since a stopped bridge must not stop the others.
func (l *Ledger) lockDisk(ctx context.Context) (unlock func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(l.lockDir, "apply.lock"))
	if os.MkdirAll(l.lockDir, 0o700) == nil {
		_, _ = lock.TryLockContext(ctx, time.Millisecond)
	}
	return func() { _ = lock.Close() }
}

// commit runs the steps on the disk, until one fails. Deletions go first, to make
// way, and as in git they take the directories that they leave empty.
func (l *Ledger) commit(p *plan) (failed *step) {
	p.deleted = nil // from here on, only what is really gone makes way
	defer p.files.sweep()()
	emptied := map[string]bool{}
	for _, deletions := range []bool{true, false} {
		for _, s := range p.steps {
			if s.target != change.ToDisk || s.State != change.Undecided || (s.after.Type == disk.None) != deletions {
				continue
			}
			dir := path.Dir(p.files.name(s.Path))
			if s.before.Type == disk.None && len(emptied) > 0 {
				if err := disk.Respell(p.files.root, dir, func(old string) bool { return emptied[old] }); err != nil {
					s.Hold("cannot write it: " + Cause(err).Error())
					return s
				}
			}
			p.write(s)
			if s.State == change.Held || s.State == change.Conflict && !p.markers && !p.finishing {
				return s
			}
			for ; deletions && s.State == change.Applied && dir != "."; dir = path.Dir(dir) {
				emptied[dir] = true
			}
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(emptied))) {
		if abs := filepath.Join(l.top, dir); !paths.Within(abs, l.dir) && !slices.Contains(p.emptyDirs, abs) {
			p.removeEmpty(dir)
		}
	}
	return nil
}

func (p *plan) removeEmpty(dir string) {
	if c, err := disk.Read(p.files.root, dir); err == nil && c.Type == disk.Dir {
		_ = p.files.root.Remove(dir) // which fails if it is not empty
	}
}

// write makes a change on the disk, merged anew if the file was saved meanwhile.
// A scanner or an indexer may have the file open for a moment, so it tries again.
func (p *plan) write(s *step) {
	const tries, pause = 10, 50 * time.Millisecond
	err := p.tryWrite(s)
	for try := 1; disk.IsBusy(err) && try < tries; try++ {
		time.Sleep(pause)
		p.files.near.Close()
		err = p.tryWrite(s)
	}
	if err != nil {
		s.Hold("cannot write it: " + Cause(err).Error())
	} else if !s.IsHeld() {
		s.State, s.Target = change.Applied, change.ToDisk
	}
}

func (p *plan) tryWrite(s *step) error {
	staged := s.after
	p.fillFromDisk(s, s.before, s.after)
	root, name := p.files.find(p.files.name(s.Path))
	switch {
	case s.IsHeld() || s.before == s.after:
		return nil
	case s.after.Type == disk.None:
		return root.Remove(name)
	case !s.replaces():
		return root.Chmod(name, s.after.Perm)
	case s.after != staged && !p.stage(s):
		return nil
	}
	err := p.moveIntoPlace(s)
	s.moved = err == nil
	return err
}

func (p *plan) moveIntoPlace(s *step) error {
	root, name := p.files.root, p.files.name(s.Path)
	if s.before.Type != disk.None && path.Dir(s.temp) == path.Dir(name) {
		dir, base := p.files.find(name)
		return dir.Rename(path.Join(path.Dir(base), path.Base(s.temp)), base)
	}
	if err := cmp.Or(disk.RemoveHollow(root, name), root.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	return root.Rename(s.temp, name)
}
