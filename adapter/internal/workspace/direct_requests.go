package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/sandbox"
)

func (v *directView) read(ctx context.Context, t *turn, abs string, served bool) (string, error) {
	if t == nil {
		return readText(v.scope.top, abs)
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return "", err
	}
	defer files.Close()
	if err := v.catchUp(ctx, t, files, abs); err != nil {
		return "", err
	}
	f := v.files[abs]
	// The agent's own write stands, unless it was refused or the file has been written since.
	if f != nil && f.written != nil && f.written.State != change.Conflict && (f.written.Target != change.ToDisk || f.onDisk == files.Stamp(abs)) {
		return f.written.Result.Text(), nil
	}
	open, _ := v.scope.currentBuffers(ctx, t)
	b := open[abs]
	s := b.Text
	if !b.OverridesDisk {
		if s, err = readText(v.scope.top, abs); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	stamp := files.Stamp(abs)
	if f == nil {
		onDisk, _ := files.Read(abs)
		f = v.files.track(abs, onDisk, t.buffers)
		f.atFirst = stamp
	}
	var given disk.Content // that a file is missing has been seen too
	if err == nil {
		if given = given.WithText(s); stamp.Mode.IsRegular() && stamp != (disk.Stamp{}) {
			given.Perm = stamp.Mode.Perm()
		}
	}
	if served {
		f.serve(given)
	} else {
		f.show(given)
	}
	return s, err
}

// write merges the agent's text into the buffer or the file, at once.
func (v *directView) write(ctx context.Context, t *turn, abs, content string) error {
	if t == nil {
		return v.writeLate(ctx, abs, content)
	} else if t.ReadOnly {
		return ErrReadOnly
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return err
	}
	defer files.Close()
	onDisk, err := files.Read(abs)
	if err != nil {
		return err
	} else if onDisk.Type != disk.File && onDisk.Type != disk.None {
		return sandbox.ErrNotRegular
	}
	open, _ := v.scope.currentBuffers(ctx, t)
	f := v.files.track(abs, onDisk, t.buffers)
	if onDisk.Type == disk.File && onDisk.Text() == content && files.Stamp(abs) != f.atFirst && !open[abs].Host {
		f.serve(onDisk) // the agent has written the file itself, and only tells of it
		return v.catchUp(ctx, t, files, abs)
	}
	base, inDoubt := f.baseOf(content, onDisk)
	// What the disk has gained since the base is somebody else's, since the agent's text lacks it.
	if base.Data == onDisk.Data {
		if err := v.catchUp(ctx, t, files, abs); err != nil {
			return err
		}
	}
	c := &ledger.Change{Path: abs, Base: base, Result: base.WithText(content), Host: open[abs].Host}
	c.KeepBytes()
	a := ledger.Application{Editor: t.Editor, Open: open}
	a.Decided = func() error { return v.ledger.Store(ledger.Batch{Files: []*ledger.Change{c}}) }
	switch reason := cmp.Or(c.Reason.Text, v.scope.holdReason(c)); {
	case c.IsVoid() && inDoubt:
		f.refused = true
		return ErrConflict
	case c.IsVoid() && (f.written == nil || !f.written.IsHeld()):
		return nil
	case reason != "" || t.held[abs] != nil:
		v.scope.absorb(c, t.held[abs])
		c.Hold(cmp.Or(reason, "earlier changes to it are still held"))
		err = a.Decided()
	case inDoubt:
		c.Set(change.Conflict, change.Because("the file changed between two of the agent's reads"))
		err = a.Decided()
	default:
		a.OnDisk = func(before, after disk.Content) { v.accountWrite(files, abs, onDisk, before, after) }
		err = v.ledger.Apply(ctx, ledger.Batch{Files: []*ledger.Change{c}}, a)
	}
	f.record(c, files.Stamp(abs))
	switch {
	case err != nil:
		return err
	case c.State == change.Conflict && (inDoubt || c.Reason.Code == change.SameLines):
		return ErrConflict
	case c.State == change.Conflict:
		return fmt.Errorf("%w (%s)", ErrConflict, c.Reason)
	}
	return nil
}

// accountWrite notes a write that took a file from before to after, and was asked for when the file was as given.
// An agent may be writing the same text itself meanwhile. If it came first, the change is found as its own.
func (v *directView) accountWrite(files ledger.Files, abs string, asked, before, after disk.Content) {
	if before == after && before != asked {
		return
	}
	if stamp := files.Stamp(abs); stamp.Mode.IsRegular() && stamp != (disk.Stamp{}) {
		after.Perm = stamp.Mode.Perm() // not every file system has modes
	}
	v.account(abs, after)
}

// writeLate takes a write between turns as part of the last turn.
func (v *directView) writeLate(ctx context.Context, abs, content string) error {
	if v.last == nil {
		return ErrNoTurn
	}
	held, err := v.ledger.Held()
	if err != nil {
		return err
	}
	v.directTurn = newDirectTurn()
	return v.write(ctx, &turn{Turn: *v.last, held: held.ByPath()}, abs, content)
}
