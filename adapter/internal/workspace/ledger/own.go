package ledger

import (
	"context"
	"maps"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// This file keeps account of what an agent has done to the workspace itself, with its own tools.

// A layer says how a change on the disk stands to the file's buffer.
type layer string

const (
	plain   layer = ""        // the bridge made the change
	own     layer = "own"     // the agent made it, and a buffer follows its file
	beneath layer = "beneath" // the agent made it, and the user saw unsaved text in the file's place
)

func (c *Change) isBeneath() bool  { return c.layer == beneath }
func (c *Change) isInBuffer() bool { return c.Target == change.ToBuffer }

// An OwnChange is one that an agent has made on the disk.
type OwnChange struct {
	*Change
	Beneath bool // the user saw unsaved text in the file's place
}

// NoteOwn lets undo take back changes that the current turn has made already.
func (l *Ledger) NoteOwn(files []OwnChange, git *repo.Change) error {
	if len(files) == 0 && git == nil {
		return nil
	}
	rec := record{Action: change.ActionApply}
	if git != nil {
		rec.Git = &Git{Edits: git}
	}
	for _, c := range files {
		step := Change{Path: c.Path, Base: c.Base, Result: c.Result, Target: change.ToDisk, layer: own}
		if c.Beneath {
			step.layer = beneath
		}
		rec.Changes = append(rec.Changes, step.stored())
	}
	return l.addToHistory(rec)
}

// Applied returns what the current turn has applied.
func (l *Ledger) Applied() (Batch, error) {
	if !l.HasApplied() {
		return Batch{}, nil
	}
	t, err := l.since(l.turn)
	if err != nil {
		return Batch{}, err
	}
	files, err := l.sumOf(standing(t.applies))
	return appliedBatch(files, t.applies), err
}

// HasApplied reports whether the current turn has applied anything.
func (l *Ledger) HasApplied() bool {
	rec := l.records.newest()
	return rec.Action == change.ActionApply && rec.Turn == l.turn
}

// LastWritten returns what the current turn has left on the disk, by path.
func (l *Ledger) LastWritten() (map[string]disk.Content, error) {
	t, err := l.since(l.turn)
	if err != nil {
		return nil, err
	}
	latest := map[part]storedChange{}
	for _, p := range slices.Backward(standing(t.applies)) {
		if p.Target != change.ToBuffer {
			latest[p.Path] = storedChange{Path: p.Path, Result: p.Result}
		}
	}
	changes, err := l.records.read(slices.Collect(maps.Values(latest)))
	written := map[string]disk.Content{}
	for _, c := range changes {
		written[c.Path] = c.Result
	}
	return written, err
}

// undoLayers takes changes that are about to be reversed. It returns the buffers that they are to
// be reversed in, and those of the changes that are then left to reverse on the disk too.
func undoLayers(changes []*Change, open Buffers) (edited Buffers, twice []*Change) {
	edited = maps.Clone(open)
	for _, c := range changes {
		switch b, isOpen := open[c.Path]; {
		case c.onDisk == nil || !isOpen:
		case c.onDisk == c || !b.Dirty && c.Target == change.ToDisk:
			delete(edited, c.Path) // the buffer lacks the change, or will follow its file
		default:
			twice = append(twice, c)
		}
	}
	return edited, twice
}

// reverseBeneath completes an undo or a redo, given the changes from undoLayers.
func (l *Ledger) reverseBeneath(ctx context.Context, twice []*Change, first record) (notes []string, err error) {
	var b Batch
	for _, c := range twice {
		if !c.IsHeld() {
			c.onDisk.layer, b.Files = beneath, append(b.Files, c.onDisk)
		}
	}
	if b.IsEmpty() {
		return nil, nil
	}
	turnRound(b.Files)
	err = l.Apply(ctx, b, Application{skipping: true, entry: record{Action: first.Action, First: first.First, Turn: first.Turn, Continues: true}})
	return phrase.ListNote("The disk follows the editor only once you save", l.leftOut(b)), err
}

// dropUnmerged forgets the held changes that were to bring unsaved text what has now been undone on the disk.
func (l *Ledger) dropUnmerged(reversed []*Change) error {
	reversed = slices.DeleteFunc(slices.Clone(reversed), func(c *Change) bool { return c.onDisk != c || c.IsHeld() || c.some })
	if len(reversed) == 0 {
		return nil
	}
	held, err := l.Held()
	if err != nil {
		return err
	}
	var dropped Batch
	byPath := held.ByPath()
	for _, c := range reversed {
		if h := byPath[c.Path]; h != nil && (h.Host || h.Result == c.Base) {
			dropped.Files = append(dropped.Files, &Change{Path: c.Path, State: change.Discarded})
		}
	}
	return l.Store(dropped)
}
