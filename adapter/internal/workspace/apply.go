package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/sourcegraph/conc/iter"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// An application says how changes are to be applied.
type application struct {
	editor    Editor
	open      map[string]buffer
	markers   bool // write conflicts out, and apply what can be even if some cannot
	undoing   bool
	continues bool // undo takes these changes back together with the previous ones
	// settled is called once every change has its state. It stores those that
	// are held; until it has, a crash is recovered from by the journal.
	settled func() error
}

// apply merges changes into the buffers and the disk, and sets their states.
//
// Nothing is written unless all merge. Then comes the journal, then the new
// files are staged, so that a full disk changes nothing; then the buffers are
// edited, since that can fail; and last the staged files are renamed into place.
// If a step fails, those before it are put back.
func (w *Workspace) apply(ctx context.Context, changes []*change, a application) error {
	files, err := w.openFiles()
	if err != nil {
		holdRest(changes, "cannot open the workspace: "+cause(err).Error())
		return a.settled()
	}
	defer files.close()
	p := newPlan(files, a.open, a.markers, changes)
	if i := slices.IndexFunc(changes, (*change).isHeld); i >= 0 && !a.markers || len(p.steps) == 0 {
		if i >= 0 {
			holdRest(changes, heldWith(w.display(changes[i].Path)))
		}
		return a.settled()
	}
	for _, s := range p.steps {
		if s.replaces() {
			s.temp = p.tempName(s.Path)
		}
	}
	planned := journal(p.steps, a)
	if err := w.records.save(journalRecord, planned); err != nil {
		holdRest(changes, "cannot write the undo record: "+cause(err).Error())
		return a.settled()
	}
	if failed := w.carryOut(ctx, p, a.editor); failed != nil {
		holdRest(changes, heldWith(w.display(failed.Path)))
	}
	for _, s := range p.steps {
		s.marked = a.markers && text.HasMarkers(s.after.Text()) && !text.HasMarkers(s.before.Text())
	}
	return w.conclude(p, planned, a)
}

// replaces reports whether s needs a new file.
func (s *step) replaces() bool {
	return s.target == ToDisk && s.after.Type != disk.None && (s.after.Data != s.before.Data || s.after.Type != s.before.Type)
}

// journal lists what the steps change, or have changed.
func journal(steps []*step, a application) record {
	rec := record{Undoing: a.undoing, Continues: a.continues}
	for _, s := range steps {
		if s.before != s.after && !s.isHeld() {
			rec.Changes = append(rec.Changes, storedChange{Path: disk.Raw(s.Path), Base: s.before, Result: s.after, Target: s.target, Temp: disk.Raw(s.temp)})
		}
	}
	return rec
}

// carryOut runs the steps. If one fails, it puts back the others and returns that one.
func (w *Workspace) carryOut(ctx context.Context, p *plan, editor Editor) (failed *step) {
	// Files that are flushed at the same time share one wait for the device.
	iter.Iterator[*step]{MaxGoroutines: 16}.ForEach(p.steps, func(s **step) {
		if (*s).temp != "" {
			p.stage(*s)
		}
	})
	if i := slices.IndexFunc(p.steps, (*step).isHeld); i >= 0 {
		return p.steps[i]
	}
	for _, s := range p.steps {
		if s.target == ToBuffer && !p.edit(ctx, s, editor) {
			failed = s
			break
		}
	}
	if failed == nil {
		failed = w.writeFiles(ctx, p)
	}
	if failed != nil {
		p.putBackBuffers(context.WithoutCancel(ctx), editor)
	}
	return failed
}

// writeFiles runs all the steps on the disk, or none.
func (w *Workspace) writeFiles(ctx context.Context, p *plan) (failed *step) {
	defer w.lockDisk(ctx)()
	for _, s := range p.steps {
		if s.target != ToDisk || p.markers {
			continue
		}
		// Editing takes a while, and files may have been saved meanwhile.
		if p.fillFromDisk(new(*s), s.before, s.after); s.isHeld() {
			return s
		}
	}
	if failed = w.commit(p); failed != nil {
		w.putBackFiles(p)
	}
	return failed
}

// putBackFiles reverses the steps that were made on the disk. One that cannot be reversed stays applied.
func (w *Workspace) putBackFiles(p *plan) {
	back := &plan{files: p.files, finishing: true}
	var done []*step
	for _, s := range p.steps {
		if s.target != ToDisk || s.State != Applied {
			continue
		}
		r := &step{change: &change{Path: s.Path}, before: s.after, after: s.before, target: ToDisk}
		if r.replaces() {
			r.temp = p.tempName(r.Path)
			defer p.files.root.Remove(r.temp)
			back.stage(r)
		}
		back.steps, done = append(back.steps, r), append(done, s)
	}
	for w.commit(back) != nil { // each call goes on after the step that failed
	}
	for i, s := range done {
		if back.steps[i].State == Applied {
			s.set("", "")
		}
	}
}

// putBackBuffers reverses the edits that were made. One that cannot be reversed stays applied.
func (p *plan) putBackBuffers(ctx context.Context, editor Editor) {
	for _, s := range p.steps {
		if s.target != ToBuffer || s.State != Applied {
			continue
		}
		back := Edit{Path: s.edit.Path, Base: s.after.Text(), Result: s.before.Text()}
		if back.Base == back.Result || editor.Edit(ctx, back).State == Applied {
			s.set("", "")
		}
	}
}

func (p *plan) tempName(abs string) string {
	return disk.Join(disk.NearestDir(p.files.root, p.files.name(abs)), ".acp-bridge-"+rand.Text()+".tmp")
}

// lockDisk keeps other sessions, in any process, from replacing a file between
// its last merge and its own replacement. It goes on without a lock that it
// cannot have, since a stopped bridge must not stop the others.
func (w *Workspace) lockDisk(ctx context.Context) (unlock func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	lock := flock.New(filepath.Join(w.opts.CacheDir, "apply.lock"))
	if os.MkdirAll(w.opts.CacheDir, 0o700) == nil {
		_, _ = lock.TryLockContext(ctx, time.Millisecond)
	}
	return func() { _ = lock.Close() }
}

// commit runs the steps on the disk, until one fails. Deletions go first, to make
// way, and as in git they take the directories that they leave empty.
func (w *Workspace) commit(p *plan) (failed *step) {
	p.deleted = nil // from here on, only what is really gone makes way
	emptied := map[string]bool{}
	for _, deletions := range []bool{true, false} {
		for _, s := range p.steps {
			if s.target != ToDisk || s.State != "" || (s.after.Type == disk.None) != deletions {
				continue
			}
			dir := path.Dir(p.files.name(s.Path))
			if s.before.Type == disk.None && len(emptied) > 0 {
				if err := disk.Respell(p.files.root, dir, func(old string) bool { return emptied[old] }); err != nil {
					s.set(Held, "cannot write it: "+cause(err).Error())
					return s
				}
			}
			p.write(s)
			if s.State == Held || s.State == Conflict && !p.markers && !p.finishing {
				return s
			}
			for ; deletions && s.State == Applied && dir != "."; dir = path.Dir(dir) {
				emptied[dir] = true
			}
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(emptied))) {
		if !paths.Within(filepath.Join(w.top, dir), w.opts.Dir) {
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

func (p *plan) stage(s *step) bool {
	root := p.files.root
	_ = root.Remove(s.temp) // left by an earlier try, if any
	if err := disk.Create(root, s.temp, s.after, true); err != nil {
		s.set(Held, "cannot write it: "+cause(err).Error())
		return false
	}
	name := p.files.name(s.Path)
	if s.before.Type == disk.None {
		name = path.Dir(s.temp)
	}
	disk.CopyOwner(root, s.temp, name)
	return true
}

// edit has the editor make a change, merged anew with what was typed meanwhile.
func (p *plan) edit(ctx context.Context, s *step, editor Editor) bool {
	s.State = Applied
	if s.before.Data != s.after.Data {
		done := editor.Edit(ctx, s.edit)
		if s.set(cmp.Or(done.State, Held), done.Reason); s.isHeld() {
			return false
		}
		if done.State == Applied || done.Before != done.After { // else the plan is all that is known
			s.before.Data, s.after.Data = disk.Raw(done.Before), disk.Raw(done.After)
		}
	}
	s.Target = ToBuffer
	if now, _ := p.files.read(s.Path); now.Type == disk.File && s.Base.Type == disk.File && s.Base.Perm != s.Result.Perm {
		if err := p.files.root.Chmod(p.files.name(s.Path), s.Result.Perm); err != nil {
			s.Reason = "cannot change its mode: " + cause(err).Error()
		}
	}
	return true
}

// write makes a change on the disk, merged anew if the file was saved meanwhile.
// A scanner or an indexer may have the file open for a moment, so it tries again.
func (p *plan) write(s *step) {
	const tries, pause = 10, 50 * time.Millisecond
	err := p.tryWrite(s)
	for try := 1; disk.IsBusy(err) && try < tries; try++ {
		time.Sleep(pause)
		err = p.tryWrite(s)
	}
	if err != nil {
		s.set(Held, "cannot write it: "+cause(err).Error())
	} else if !s.isHeld() {
		s.State, s.Target = Applied, ToDisk
	}
}

func (p *plan) tryWrite(s *step) error {
	staged := s.after
	p.fillFromDisk(s, s.before, s.after)
	root, name := p.files.root, p.files.name(s.Path)
	switch {
	case s.isHeld() || s.before == s.after:
		return nil
	case s.after.Type == disk.None:
		return root.Remove(name)
	case !s.replaces():
		return root.Chmod(name, s.after.Perm)
	case s.after != staged && !p.stage(s):
		return nil
	}
	if err := cmp.Or(disk.RemoveHollow(root, name), root.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	return root.Rename(s.temp, name)
}

// conclude removes what is still staged, and turns the journal into the undo record.
func (w *Workspace) conclude(p *plan, planned record, a application) error {
	for _, s := range p.steps {
		if s.temp != "" {
			_ = p.files.root.Remove(s.temp) // gone already, if all went well
		}
	}
	if err := a.settled(); err != nil {
		return fmt.Errorf("cannot store the held changes; the next start recovers them: %w", err)
	}
	done := journal(p.steps, a)
	switch {
	case a.undoing && !slices.ContainsFunc(p.steps, (*step).isHeld):
		return cmp.Or(w.records.removeAll(w.records.undoNames()), w.records.remove(journalRecord))
	case a.undoing || len(done.Changes) == 0:
		return w.records.remove(journalRecord)
	case !slices.Equal(done.Changes, planned.Changes):
		if err := w.records.save(journalRecord, done); err != nil {
			return err
		}
	}
	return w.records.archive(a.continues)
}
