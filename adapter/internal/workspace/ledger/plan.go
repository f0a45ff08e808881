package ledger

import (
	"path"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// A step is the write that carries out a change.
type step struct {
	*Change
	before, after disk.Content
	target        change.Target
	edit          editor.Edit // for a buffer
	temp          string      // where after is staged, relative to the top
	moved         bool        // from temp into its place
}

// A plan merges changes into what the user has now.
type plan struct {
	files     Files
	open      Buffers
	ignored   Ignored
	emptyDirs []string // real directories that stay even if the deletions empty them
	action    change.Action
	markers   bool
	finishing bool            // after a crash, where a conflict in one file does not stop the others
	deleted   map[string]bool // the relative paths that the changes delete
	steps     []*step
	git       *Git // may be nil
}

// newPlan gives each change a step, or else holds it. It writes nothing.
func newPlan(files Files, a Application, changes []*Change) *plan {
	p := &plan{files: files, open: a.Open, action: a.entry.Action, markers: a.markers, deleted: map[string]bool{}}
	for _, c := range changes {
		if c.Result.Type == disk.None {
			p.deleted[files.name(c.Path)] = true
		}
	}
	wanted, outcomes := Rebased(changes, func(path string) disk.Content { return files.Visible(path, Buffer{}) })
	defer p.files.sweep()()
	for _, c := range changes {
		s := &step{Change: c}
		switch c.Reset(); {
		case c.tangled:
			c.Set(change.Conflict, change.SameLines.Reason())
		case p.allows(outcomes[c]):
			p.fill(s, wanted[c])
		default:
			c.Set(change.Conflict, change.Because("it was renamed, and you changed the same lines"))
		}
		if c.State == change.Undecided {
			p.steps = append(p.steps, s)
		}
	}
	return p
}

// reverses reports whether the plan takes back what was done, and so sees through changes of spacing.
func (p *plan) reverses() bool { return p.action == change.ActionUndo || p.action == change.ActionRedo }

// skip leaves out the other half of each rename that is held, and whatever needs all the files.
func (p *plan) skip(b Batch, reason change.Reason) {
	for to, from := range Renames(b.Files) {
		if to.IsHeld() || from.IsHeld() {
			HoldRest([]*Change{to, from}, reason)
		}
	}
	p.steps = slices.DeleteFunc(p.steps, (*step).IsHeld)
	Batch{Git: b.Git, Ignored: b.Ignored}.HoldRest(reason)
}

func (p *plan) allows(how Outcome) bool { return how == Clean || how == Marked && p.markers }

func (p *plan) fill(s *step, c Change) {
	b, isOpen := p.open[c.Path]
	edits := c.Base.Data != c.Result.Data || c.Base.Type != c.Result.Type
	switch {
	case !paths.Within(p.files.top, c.Path):
		s.Hold("it lies outside the workspace")
	case b.UnsafeReason != "" && edits:
		s.Hold(b.UnsafeReason)
	case !p.markers && !p.reverses() && text.HasMarkers(c.Result.Text()) && !text.HasMarkers(c.Base.Text()):
		s.Set(change.Conflict, change.Because("it still has conflict markers"))
	case isOpen && c.Base.Type == disk.None && text.Same(b.Text, c.Result.Text()):
		p.fillFromDisk(s, c.Base, c.Result) // a deleted file comes back under its buffer
	case isOpen && edits && IsText(c.Result) && c.Base.Type != disk.Link:
		s.edit = editor.Edit{Path: b.Path, Base: c.Base.Text(), Result: c.Result.Text(), Markers: p.markers, OverSpacing: p.reverses()}
		merged, ok := s.edit.Merged(b.Text)
		if err := text.CheckBuffer(c.Base.Text(), b.Text, c.Result.Text()); err != nil {
			s.Hold(err.Error())
		} else if !ok {
			s.Set(change.Conflict, change.SameLines.Reason())
		}
		s.target, s.before, s.after = change.ToBuffer, c.Base.WithText(b.Text), c.Result.WithText(merged)
	case b.Dirty && edits:
		s.Hold("it has unsaved changes; save or close it first")
	default:
		p.fillFromDisk(s, c.Base, c.Result)
	}
}

// fillFromDisk makes s the change from base to result in the file as it is now.
func (p *plan) fillFromDisk(s *step, base, result disk.Content) {
	now, err := p.files.readLike(s.Path, base.Data)
	if err != nil {
		s.Hold("cannot read it: " + Cause(err).Error())
		return
	}
	if result.Type == disk.None && now.Type != disk.None && p.files.Spelling(s.Path) != s.Path {
		now = disk.Content{} // it has been renamed by case
	}
	if p.makesWay(p.files.name(s.Path), base, now, result) {
		now = disk.Content{}
	}
	merge := Merge
	if p.reverses() {
		merge = mergeOverSpacing
	}
	after, how := merge(base, now, result)
	s.target, s.before, s.after = change.ToDisk, now, after
	switch {
	case !p.allows(how):
		s.Set(change.Conflict, conflictReason(base, now, result))
	case p.files.root == nil && after != now:
		s.Hold("its directory does not exist")
	case now.Type == disk.File && now.Data != after.Data && now.Perm&0o200 == 0 && after.Perm == now.Perm:
		s.Hold("it is read-only")
	}
}

// makesWay reports whether what is at name is no file of that name, or will be
// gone once the deletions are done.
func (p *plan) makesWay(name string, base, now, result disk.Content) bool {
	switch {
	case now.Type == disk.None:
		return false
	case result.Type == disk.None:
		return now.Type == disk.Dir || now.Type == disk.Blocked
	case now.Type == disk.Blocked:
		for name != "." && !p.deleted[name] {
			name = path.Dir(name)
		}
		return name != "."
	case now.Type == disk.Dir:
		return p.emptied(name)
	case base.Type != disk.None:
		return false
	}
	// Where case is ignored, a file renamed only in case seems to exist already.
	return p.deleted[disk.Spelling(p.files.top, name)]
}

// emptied reports whether the deletions leave only directories at name.
func (p *plan) emptied(name string) bool {
	if stamp, err := disk.Lstat(p.files.root, name); err != nil || !stamp.Mode.IsDir() {
		return p.deleted[name]
	}
	names, err := disk.Names(p.files.root, name)
	for _, child := range names {
		if !p.emptied(disk.Join(name, child)) {
			return false
		}
	}
	return err == nil
}

func conflictReason(base, now, result disk.Content) change.Reason {
	switch {
	case now.Type == disk.None:
		return change.Because("it is no longer on the disk")
	case result.Type == disk.None:
		return change.Because("it would be deleted, but you have changed it")
	case now.Type != disk.File && now.Type != disk.Link:
		return change.Because("something else is in its place")
	case base.Type == disk.None:
		return change.Because("another file of that name exists")
	case IsText(now) && IsText(result):
		return change.SameLines.Reason()
	}
	return change.Because("you changed it too, and it is not text")
}

// MarkConflicts tells which held changes would conflict if they were applied now.
func (l *Ledger) MarkConflicts(held []*Change, open Buffers) {
	files, err := l.OpenFiles()
	if err != nil {
		return
	}
	defer files.Close()
	trials := make([]*Change, len(held))
	for i, c := range held {
		trials[i] = new(*c)
	}
	newPlan(files, Application{Open: open}, trials)
	for i, c := range held {
		if trials[i].State == change.Conflict {
			c.Set(change.Conflict, trials[i].Reason)
		} else if c.State == change.Conflict {
			c.Hold("its conflict is resolved, and it waits to be applied")
		}
	}
}
