package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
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
	open, _ := v.scope.currentBuffers(ctx, t)
	saves := v.saves(ctx, t)
	var own []ledger.OwnChange
	for _, c := range changes {
		c.Base = withSaves(c.Base, saves[c.Path], v.accounted[c.Path].at)
		if v.account(c.Path, c.Result); c.IsVoid() {
			continue
		}
		if v.files[c.Path].overtaken(c.Result) {
			if err := v.ledger.Store(ledger.Batch{Files: []*ledger.Change{{Path: c.Path, State: change.Discarded}}}); err != nil {
				return err
			}
		}
		beneath := isBeneath(c, open[c.Path])
		if beneath && ledger.IsText(c.Result) && c.Base.Type != disk.Link {
			if err := v.splitAtLoad(t, c, open[c.Path]); err != nil {
				return err
			}
			if err := v.mergeIntoUnsaved(ctx, t, *c, open); err != nil {
				return err
			}
		}
		v.hasOwn = true
		own = append(own, ledger.OwnChange{Change: c, Beneath: beneath})
	}
	return v.ledger.NoteOwn(own, nil)
}
