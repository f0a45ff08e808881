package workspace

import (
	"context"
	"time"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
)

// This file reconciles what the direct view finds on the disk with what the user did in the editor.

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

// isBeneath reports whether a change on the disk is missing from unsaved text, which saving would then erase.
func isBeneath(c *ledger.Change, b ledger.Buffer) bool {
	return b.Dirty && !b.InStep && c.Base.Data != c.Result.Data && !text.Same(b.Text, c.Result.Text())
}

// splitAtLoad records the part of a change that its buffer has been loaded with, and leaves the rest in c.
func (v *directView) splitAtLoad(t *turn, c *ledger.Change, b ledger.Buffer) error {
	earlier, ok := v.loaded[c.Path]
	if !ok {
		earlier = t.buffers[c.Path].Loaded
	}
	v.loaded[c.Path] = b.Loaded
	if b.Loaded == "" || b.Loaded == earlier || b.Loaded == c.Base.Text() {
		return nil
	}
	seen := &ledger.Change{Path: c.Path, Base: c.Base, Result: c.Base.WithText(b.Loaded)}
	c.Base = seen.Result
	return v.ledger.NoteOwn([]ledger.OwnChange{{Change: seen}}, nil)
}

// mergeIntoUnsaved makes a change that the disk has in the file's unsaved text too, or else holds it.
func (v *directView) mergeIntoUnsaved(ctx context.Context, t *turn, c ledger.Change, open ledger.Buffers) (err error) {
	b := open[c.Path]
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
		err = v.ledger.Apply(ctx, ledger.Batch{Files: []*ledger.Change{&c}}, ledger.Application{Editor: t.Editor, Open: open})
	}
	if err != nil || !c.IsHeld() {
		v.merged[c.Path] = true
		return err
	}
	held, err := v.ledger.Held()
	if err != nil {
		return err
	}
	v.scope.absorb(&c, held.ByPath()[c.Path])
	v.unmerged[c.Path] = &c
	return v.ledger.Store(ledger.Batch{Files: []*ledger.Change{&c}})
}

// hasChange reports whether s has all that was changed from one text to another.
func hasChange(s, from, to string) bool { return !text.TakesBack(from, to, s) }
