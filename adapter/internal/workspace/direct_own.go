package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/checkpoint"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
)

// This file finds what the agent did with its own tools, and has the ledger record it.

// maxKept bounds the bytes of a turn's changed files, before and after, that are kept for undo.
const maxKept = 512 << 20

// A sighting is a file on the disk at a time up to which its changes are accounted for.
type sighting struct {
	content disk.Content
	at      time.Time
}

func (v *directView) account(abs string, content disk.Content) {
	v.accounted[abs] = sighting{content, time.Now()}
}

// nameInTop returns a real path as the checkpoint knows it.
func (v *directView) nameInTop(abs string) string {
	name, _ := paths.Rel(v.scope.top, abs)
	return name
}

func (v *directView) covers(abs string) bool {
	return v.hasCheckpoint && v.checkpoint.Covers(v.nameInTop(abs))
}

// watchNamed takes in the ignored files that are open or named, which the checkpoint leaves out.
func (v *directView) watchNamed(t *turn) error {
	named := slices.Collect(maps.Keys(t.buffers))
	for _, given := range t.Files {
		if abs, err := v.scope.resolve(v.scope.layout.Load(), given); err == nil {
			named = append(named, abs)
		}
	}
	if named = slices.DeleteFunc(named, v.covers); len(named) == 0 {
		return nil
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return err
	}
	defer files.Close()
	for _, abs := range named {
		if content, ok := fileAt(files, abs); ok {
			v.account(abs, content)
		}
	}
	return nil
}

// fileAt returns the file or link at a path, if there is one, and whether it could be read.
func fileAt(files ledger.Files, abs string) (disk.Content, bool) {
	c, err := files.Read(abs)
	if c.Type == disk.Dir || c.Type == disk.Blocked {
		c = disk.Content{}
	}
	return c, err == nil && c.Type != disk.Special
}

// catchUp records what the agent's own tools have done to one file so far. That comes
// before a request for the file is served, so that the steps of the undo are in order.
func (v *directView) catchUp(ctx context.Context, t *turn, files ledger.Files, abs string) error {
	name := v.nameInTop(abs)
	before, known := v.accounted[abs]
	if !known && v.covers(abs) && v.checkpoint.Unchanged(name, files.Stamp(abs)) {
		return nil
	}
	now, ok := fileAt(files, abs)
	if !ok {
		return nil
	}
	if !known && v.covers(abs) {
		if before.content, known = v.checkpoint.Read(ctx, []string{name})[name]; !known {
			return nil // the comparison after the turn tells of it
		}
	}
	if !known {
		v.account(abs, now)
		return nil
	}
	return v.recordOwn(ctx, t, []*ledger.Change{{Path: abs, Base: before.content, Result: now}})
}

// catchUpAll records all that the agent's own tools have done.
func (v *directView) catchUpAll(ctx context.Context, t *turn) (found checkpoint.Differences, err error) {
	if v.hasCheckpoint {
		if found, err = v.checkpoint.Compare(ctx); err != nil {
			return found, err
		}
	}
	if len(found.Files) == 0 && len(v.accounted) == 0 {
		return found, nil
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return found, err
	}
	defer files.Close()
	changes := v.readChanged(ctx, files, found.Files)
	for abs, before := range v.accounted {
		now, ok := fileAt(files, abs)
		if now.Type != disk.None && files.Spelling(abs) != abs {
			now = disk.Content{} // it has been renamed by case
		}
		if ok {
			changes = append(changes, &ledger.Change{Path: abs, Base: before.content, Result: now})
		} else {
			v.unkept[abs] = change.Modified
		}
	}
	slices.SortFunc(changes, ledger.ComparePaths)
	return found, v.recordOwn(ctx, t, changes)
}

// readChanged returns both versions of the files that differ from the checkpoint and
// are not accounted for. One of which it cannot have both is noted as unkept.
func (v *directView) readChanged(ctx context.Context, files ledger.Files, found []checkpoint.File) (changes []*ledger.Change) {
	var names []string
	room := int64(maxKept)
	found = slices.DeleteFunc(slices.Clone(found), func(f checkpoint.File) bool {
		_, accounted := v.accounted[filepath.Join(v.scope.top, f.Path)]
		return accounted
	})
	for _, f := range found {
		if size := f.Before.Size + f.After.Size; size <= room && f.After.Size <= disk.MaxFile && !f.WasIgnored {
			names, room = append(names, f.Path), room-size
		}
	}
	before := v.checkpoint.Read(ctx, names)
	// A file that cannot be brought back may have been renamed, so undo must leave the new one.
	lostSizes := map[int64]bool{}
	for _, f := range found {
		if _, kept := before[f.Path]; !kept && kindOf(f) == change.Deleted {
			lostSizes[f.Before.Size] = true
		}
	}
	for _, f := range found {
		c := &ledger.Change{Path: filepath.Join(v.scope.top, f.Path)}
		base, ok := before[f.Path]
		if ok && f.After != (disk.Stamp{}) {
			c.Result, ok = fileAt(files, c.Path)
		}
		if c.Base = base; ok && (base.Type != disk.None || !lostSizes[f.After.Size]) {
			changes = append(changes, c)
		} else if kind := kindOf(f); kind != "" {
			v.unkept[c.Path] = kind
		}
	}
	return changes
}

// kindOf tells from its status alone what has happened to a file, or returns "" if nothing has.
func kindOf(f checkpoint.File) change.Kind {
	switch before, after := f.Before, f.After; {
	case before == disk.Stamp{}:
		return change.Created
	case after == disk.Stamp{}:
		return change.Deleted
	case before.Size != after.Size || before.Modified != after.Modified || before.Inode != after.Inode:
		return change.Modified
	case before.Mode != after.Mode:
		return change.ModeChanged
	}
	return ""
}

// recordOwn takes changes that the disk has, leaves out what the user saved, and records the rest.
func (v *directView) recordOwn(ctx context.Context, t *turn, changes []*ledger.Change) error {
	if changes = slices.DeleteFunc(changes, (*ledger.Change).IsVoid); len(changes) == 0 {
		return nil
	}
	saves := v.saves(ctx, t)
	open, _ := v.scope.currentBuffers(ctx, t)
	var own []ledger.OwnChange
	for _, c := range changes {
		c.Base = withSaves(c.Base, saves[c.Path], v.accounted[c.Path].at)
		if v.account(c.Path, c.Result); c.IsVoid() {
			continue
		}
		v.files[c.Path].overtaken()
		beneath, err := v.mergeIntoUnsaved(ctx, t, *c, open)
		if err != nil {
			return err
		}
		own = append(own, ledger.OwnChange{Change: c, Beneath: beneath})
	}
	return v.ledger.NoteOwn(own, v.hasApplied())
}

// saves returns what the user has saved since the turn began, as far as an editor tells, by real path.
func (v *directView) saves(ctx context.Context, t *turn) map[string][]editor.Save {
	byPath := map[string][]editor.Save{}
	if log, ok := t.Editor.(editor.SaveLog); ok {
		for _, save := range log.Saves(ctx, v.scope.top, v.began) {
			byPath[save.Path] = append(byPath[save.Path], save)
		}
	}
	return byPath
}

// withSaves returns a file as it would be if only the user's saves since a time had changed it.
// Where the user has edited the agent's lines, all that they saved counts as theirs.
func withSaves(file disk.Content, saves []editor.Save, since time.Time) disk.Content {
	for _, save := range saves {
		if save.At.Before(since) {
			continue
		}
		merged, how := ledger.Merge(file.WithText(save.Before), file, file.WithText(save.After))
		if how != ledger.Clean {
			merged = file.WithText(save.After)
		}
		file = merged
	}
	return file
}

// mergeIntoUnsaved makes a change that the disk has in the file's unsaved text too, so that saving
// does not erase it, or else holds it. It reports whether the change lay beneath such text.
func (v *directView) mergeIntoUnsaved(ctx context.Context, t *turn, c ledger.Change, open ledger.Buffers) (beneath bool, err error) {
	b := open[c.Path]
	if !b.Dirty || b.InStep || c.Base.Data == c.Result.Data || text.Same(b.Text, c.Result.Text()) {
		return false, nil
	} else if !ledger.IsText(c.Result) || c.Base.Type == disk.Link {
		return true, nil
	}
	// The agent may have written out the unsaved text that its prompt had.
	if given, ok := t.buffers[c.Path]; ok && given.Dirty && !text.Same(given.Text, c.Base.Text()) && hasChange(c.Result.Text(), c.Base.Text(), given.Text) {
		c.Base = c.Base.WithText(given.Text)
	}
	if b.Host {
		hosts := c.Base.WithText(b.Text)
		c.Result, _ = ledger.Merge(c.Base, hosts, c.Result)
		c.Base, c.Host = hosts, true
		c.Hold(v.scope.holdReason(&c))
	} else {
		err = v.ledger.Apply(ctx, []*ledger.Change{&c}, ledger.Application{
			Editor: t.Editor, Open: open, Continues: v.hasApplied(), Decided: func() error { return nil },
		})
	}
	if err != nil || !c.IsHeld() {
		v.merged[c.Path] = true
		return true, err
	}
	held, err := v.ledger.Held()
	if err != nil {
		return true, err
	}
	v.scope.absorb(&c, held[c.Path])
	v.unmerged[c.Path] = &c
	return true, v.ledger.Store([]*ledger.Change{&c})
}

// hasChange reports whether s has all that was changed from one text to another.
func hasChange(s, from, to string) bool { return !text.TakesBack(from, to, s) }
