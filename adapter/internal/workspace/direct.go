package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// readDirectly returns a file. Text is served if the agent asked for it.
func (w *Workspace) readDirectly(ctx context.Context, abs string, served bool) (string, error) {
	t := w.turn
	files, err := w.openFiles()
	if err != nil {
		return "", err
	}
	defer files.close()
	f := t.files[abs]
	// The agent's own write stands, unless it was refused or the file has been written since.
	if f != nil && f.written != nil && f.written.State != Conflict && (f.written.Target != ToDisk || f.onDisk == files.stamp(abs)) {
		return f.written.Result.Text(), nil
	}
	open, _ := w.currentBuffers(ctx, t)
	b := open[abs]
	s := b.Text
	if !b.wins {
		if s, err = readText(w.top, abs); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	stamp := files.stamp(abs)
	var onDisk disk.Content
	if !served {
		onDisk, _ = files.read(abs)
	}
	if f == nil {
		f = t.track(abs, onDisk)
		f.atFirst = stamp
	}
	var given disk.Content // that a file is missing has been seen too
	if err == nil {
		if given = given.WithText(s); stamp.Mode.IsRegular() && stamp != (disk.Stamp{}) {
			given.Perm = stamp.Mode.Perm()
		}
	}
	if served {
		f.serve(given, b.Dirty || b.unlisted)
	} else {
		f.show(given, onDisk)
	}
	return s, err
}

// writeDirectly merges the agent's text into the buffer or the file, at once.
func (w *Workspace) writeDirectly(ctx context.Context, abs, content string) error {
	t := w.turn
	files, err := w.openFiles()
	if err != nil {
		return err
	}
	defer files.close()
	onDisk, err := files.read(abs)
	if err != nil {
		return err
	} else if onDisk.Type != disk.File && onDisk.Type != disk.None {
		return sandbox.ErrNotRegular
	}
	open, _ := w.currentBuffers(ctx, t)
	f := t.track(abs, onDisk)
	ownWrite := onDisk.Type == disk.File && onDisk.Text() == content && files.stamp(abs) != f.atFirst && !open[abs].host
	base, inDoubt := *cmp.Or(f.peeked, &f.base), false
	if !ownWrite {
		base, inDoubt = f.baseOf(content, onDisk)
	}
	c := &change{Path: abs, Base: base, Result: base.WithText(content), Host: open[abs].host}
	c.keepBytes()
	a := application{editor: t.Editor, open: open, continues: w.records.newestUndo() != t.undoBefore}
	a.settled = func() error { return w.records.updateHeld([]*change{c}) }
	switch reason := cmp.Or(c.Reason, w.holdReason(c)); {
	case ownWrite:
		err = w.noteOwnWrite(c, f.unsaved || open[abs].Dirty, a)
	case c.isVoid() && inDoubt:
		f.refused = true
		return ErrConflict
	case c.isVoid() && (f.written == nil || !f.written.isHeld()):
		return nil
	case reason != "" || t.held[abs] != nil:
		w.absorb(c, t.held[abs])
		c.set(Held, cmp.Or(reason, "earlier changes to it are still held"))
		err = a.settled()
	case inDoubt:
		c.set(Conflict, "the file changed between two of the agent's reads")
		err = a.settled()
	default:
		err = w.apply(ctx, []*change{c}, a)
	}
	f.record(c, files.stamp(abs))
	switch {
	case err != nil:
		return err
	case c.State == Conflict && (inDoubt || c.Reason == sameLines):
		return ErrConflict
	case c.State == Conflict:
		return fmt.Errorf("%w (%s)", ErrConflict, c.Reason)
	}
	return nil
}

// noteOwnWrite reports a file that the agent has written itself. The buffer is
// left alone, and undo knows of it only if the text before is known and was saved.
func (w *Workspace) noteOwnWrite(c *change, unsaved bool, a application) error {
	c.State, c.Target = Applied, ToDisk
	if c.isVoid() || unsaved {
		return nil
	}
	done := record{Continues: a.continues, Changes: []storedChange{c.stored()}}
	done.Changes[0].State = ""
	if err := w.records.save(journalRecord, done); err != nil {
		return err
	}
	return w.records.archive(a.continues)
}

func (w *Workspace) finishDirectly(ctx context.Context, end Ending) Report {
	t := w.turn
	written := func() []*change {
		changes := map[string]*change{}
		for path, f := range t.files {
			if f.written != nil {
				changes[path] = f.written
			}
		}
		return sorted(changes)
	}
	var notes []string
	if t.Tidy != nil && t.focus != "" && !end.Unfinished && len(written()) > 0 {
		s, err := w.readDirectly(ctx, t.focus, true)
		if tidied := t.Tidy(s); err == nil && tidied != s {
			err = w.writeDirectly(ctx, t.focus, tidied)
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf("The instruction was left in %s: %v.", w.display(t.focus), err))
		}
	}
	return w.report(written(), notes)
}
