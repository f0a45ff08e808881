package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/sandbox"
)

// A directView has the agent work in the workspace itself, and merges each write through the bridge at once.
type directView struct {
	scope  *scope
	ledger *ledger.Ledger

	files      trackedFiles // of the turn
	undoBefore string       // the last apply when the turn began
}

func (v *directView) prepare(context.Context, *turn) (Placement, error) {
	if v.scope.file != "" {
		if _, err := os.Stat(v.scope.dir); err != nil {
			return Placement{Dir: os.TempDir()}, nil
		}
		return Placement{Dir: v.scope.dir}, nil
	}
	p := Placement{Dir: v.scope.dir, Mounts: []Mount{{Source: v.scope.top, Target: v.scope.top}}}
	if repo := git.At(v.scope.top); repo != nil && !paths.Within(v.scope.top, repo.CommonDir) {
		p.Mounts = append(p.Mounts, Mount{Source: repo.CommonDir, Target: repo.CommonDir})
	}
	return p, nil
}

func (v *directView) open(context.Context) error { return nil }

func (v *directView) begin(context.Context, *turn) ([]string, error) {
	v.files, v.undoBefore = trackedFiles{}, v.ledger.LastApplied()
	return nil, nil
}

func (v *directView) endInterrupted(context.Context, string, bool) (change.Report, error) {
	return change.Report{}, v.ledger.EndTurn()
}

func (v *directView) close() error { return nil }

func (v *directView) read(ctx context.Context, t *turn, abs string, served bool) (string, error) {
	if t == nil {
		return readText(v.scope.top, abs)
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return "", err
	}
	defer files.Close()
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
	var onDisk disk.Content
	if !served {
		onDisk, _ = files.Read(abs)
	}
	if f == nil {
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
		f.serve(given, b.Dirty || b.Unlisted)
	} else {
		f.show(given, onDisk)
	}
	return s, err
}

// write merges the agent's text into the buffer or the file, at once.
func (v *directView) write(ctx context.Context, t *turn, abs, content string) error {
	if t.ReadOnly {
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
	ownWrite := onDisk.Type == disk.File && onDisk.Text() == content && files.Stamp(abs) != f.atFirst && !open[abs].Host
	base, inDoubt := *cmp.Or(f.peeked, &f.base), false
	if !ownWrite {
		base, inDoubt = f.baseOf(content, onDisk)
	}
	c := &ledger.Change{Path: abs, Base: base, Result: base.WithText(content), Host: open[abs].Host}
	c.KeepBytes()
	a := ledger.Application{Editor: t.Editor, Open: open, Continues: v.ledger.LastApplied() != v.undoBefore}
	a.Decided = func() error { return v.ledger.Store(ledger.Batch{Files: []*ledger.Change{c}}) }
	switch reason := cmp.Or(c.Reason.Text, v.scope.holdReason(c)); {
	case ownWrite:
		err = v.noteOwnWrite(c, f.unsaved || open[abs].Dirty, a)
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

// noteOwnWrite reports a file that the agent has written itself. The buffer is
// left alone, and undo knows of it only if the text before is known and was saved.
func (v *directView) noteOwnWrite(c *ledger.Change, unsaved bool, a ledger.Application) error {
	c.State, c.Target = change.Applied, change.ToDisk
	if c.IsVoid() || unsaved {
		return nil
	}
	return v.ledger.NoteApplied(c, a.Continues)
}

func (v *directView) finish(ctx context.Context, t *turn, end Ending) (change.Report, error) {
	written := func() []*ledger.Change {
		changes := map[string]*ledger.Change{}
		for path, f := range v.files {
			if f.written != nil {
				changes[path] = f.written
			}
		}
		return ledger.Sorted(changes)
	}
	var notes []string
	if t.RemoveInstruction != nil && t.focus != "" && !end.Unfinished && len(written()) > 0 {
		s, err := v.read(ctx, t, t.focus, true)
		if without := t.RemoveInstruction(s); err == nil && without != s {
			err = v.write(ctx, t, t.focus, without)
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf("The instruction was left in %s: %v.", v.scope.display(t.focus), err))
		}
	}
	return v.ledger.Report(ledger.Batch{Files: written()}, notes), nil
}
