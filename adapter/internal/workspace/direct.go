package workspace

import (
	"cmp"
	"context"
	"fmt"

	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// tracked is what the direct view knows of a file that the agent read or wrote.
type tracked struct {
	base    disk.Content // the agent's next write is a change from this
	unsaved bool         // base came from a buffer that wins over the disk
	written *change      // all of this turn's writes as one, or nil
	applied bool         // at least one of them was
	onDisk  disk.Stamp   // the file after the last of them
}

// readDirectly returns a file. Text that is served is the base of the next write.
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
		if s, err = readText(w.top, abs); err != nil {
			return "", err
		}
	}
	if !served {
		return s, nil
	}
	if f == nil {
		f = &tracked{}
		t.files[abs] = f
	}
	f.base, f.unsaved = disk.Content{}.WithText(s), b.Dirty || b.unlisted
	if stamp := files.stamp(abs); stamp.Mode.IsRegular() && stamp != (disk.Stamp{}) {
		f.base.Perm = stamp.Mode.Perm()
	}
	return s, nil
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
	f := t.files[abs]
	if f == nil {
		f = &tracked{base: onDisk}
		if b, wasOpen := t.buffers[abs]; b.host || wasOpen && !b.Dirty && onDisk.Text() == content {
			f.base = onDisk.WithText(b.Text)
		}
		t.files[abs] = f
	}
	c := &change{Path: abs, Base: f.base, Result: f.base.WithText(content), Host: open[abs].host}
	c.keepBytes()
	a := application{editor: t.Editor, open: open, continues: w.records.newestUndo() != t.undoBefore}
	a.settled = func() error { return w.records.updateHeld([]*change{c}) }
	switch reason := w.holdReason(c); {
	case onDisk.Type == disk.File && onDisk.Text() == content && !c.Host:
		err = w.noteOwnWrite(c, f, a)
	case c.isVoid() && (f.written == nil || !f.written.isHeld()):
		return nil
	case reason != "" || t.held[abs] != nil:
		w.absorb(c, t.held[abs])
		c.set(Held, cmp.Or(reason, "earlier changes to it are still held"))
		err = a.settled()
	default:
		err = w.apply(ctx, []*change{c}, a)
	}
	f.record(c, files.stamp(abs))
	switch {
	case err != nil:
		return err
	case c.State == Conflict:
		return fmt.Errorf("%w (%s)", ErrConflict, c.Reason)
	}
	return nil
}

// noteOwnWrite reports a file that the agent has written itself. The buffer is
// left alone, and undo knows of it only if the text before is known.
func (w *Workspace) noteOwnWrite(c *change, f *tracked, a application) error {
	c.State, c.Target = Applied, ToDisk
	if c.isVoid() || f.unsaved {
		return nil
	}
	done := record{Continues: a.continues, Changes: []storedChange{c.stored()}}
	done.Changes[0].State = ""
	if err := w.records.save(journalRecord, done); err != nil {
		return err
	}
	return w.records.archive(a.continues)
}

// record adds a write to those of this turn.
func (f *tracked) record(c *change, onDisk disk.Stamp) {
	whole := *c
	if f.applied {
		whole.Base = f.written.Base
	}
	f.written, f.onDisk = &whole, onDisk
	if !c.isHeld() {
		f.base, f.applied = c.Result, true
	}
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
