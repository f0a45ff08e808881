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

// The targets of such changes in an undo record. Reports give both as the disk.
const (
	ownOnDisk  change.Target = "own"
	ownBeneath change.Target = "beneath"
)

// An OwnChange is one that an agent has made on the disk.
type OwnChange struct {
	*Change
	Beneath bool // the user saw unsaved text in the file's place
}

// StartDirectTurn records that an agent is at work in the workspace itself, until EndTurn.
func (l *Ledger) StartDirectTurn() error {
	return l.startTurn(record{AppliedBefore: l.LastApplied()})
}

// InTurn reports whether a turn has started and not ended.
func (l *Ledger) InTurn() bool { return l.records.has(turnRecord) }

// AppliedBeforeTurn returns what LastApplied gave when the direct turn started.
func (l *Ledger) AppliedBeforeTurn() string {
	rec, err := l.records.load(turnRecord)
	if err != nil { // it was cut short, so the turn had done nothing
		return l.LastApplied()
	}
	return rec.AppliedBefore
}

// NoteOwn lets undo take back changes that have been made already, with the last apply if they continue it.
func (l *Ledger) NoteOwn(files []OwnChange, git *repo.Change, continues bool) error {
	if len(files) == 0 && git == nil {
		return nil
	}
	rec := record{Continues: continues}
	if git != nil {
		rec.Git = &Git{Edits: git}
	}
	for _, c := range files {
		step := storedChange{Path: disk.Raw(c.Path), Base: c.Base, Result: c.Result, Target: ownOnDisk}
		if c.Beneath {
			step.Target = ownBeneath
		}
		rec.Changes = append(rec.Changes, step)
	}
	return l.records.addUndo(continues, func(name string) error { return l.records.save(name, rec) })
}

// Applied returns what undo would take back.
func (l *Ledger) Applied() (Batch, error) {
	b, err := l.lastBatch()
	for _, c := range b.Files {
		c.State, c.Reason = change.Applied, change.Reason{}
	}
	b.Git.Set(change.Applied, change.Reason{})
	b.Ignored.Set(change.Applied, change.Reason{})
	return b, err
}

// LastWritten returns what the last apply left on the disk, by path.
func (l *Ledger) LastWritten() (map[string]disk.Content, error) {
	b, err := l.records.applied()
	written := map[string]disk.Content{}
	for _, s := range slices.Backward(b.Files) {
		if s.Target != change.ToBuffer {
			written[s.Path] = s.Result
		}
	}
	return written, err
}

// sumLayers returns one change for each file, as the user saw it. If an agent's own tools
// have changed the file, that change has the one that the disk went through beside it.
func sumLayers(steps []*Change) map[string]*Change {
	own := map[string]bool{}
	for _, s := range steps {
		own[s.Path] = own[s.Path] || s.Target == ownOnDisk || s.Target == ownBeneath
	}
	var seen, onDisk []*Change
	for _, s := range steps {
		beneath := s.Target == ownBeneath
		if own[s.Path] && s.Target != change.ToBuffer {
			s.Target = change.ToDisk
			onDisk = append(onDisk, new(*s))
		}
		if !beneath {
			seen = append(seen, s)
		}
	}
	changes := sum(seen)
	for path, c := range sum(onDisk) {
		if changes[path] == nil {
			changes[path] = c
		}
		changes[path].onDisk = c
	}
	// Such as a file that was created and deleted again.
	maps.DeleteFunc(changes, func(_ string, c *Change) bool { return c.IsVoid() && !c.IsHeld() })
	return changes
}

// undoLayers takes changes that are about to be undone. It returns the buffers that they are to
// be undone in, and the changes that are then left to undo on the disk beneath those.
func undoLayers(changes []*Change, open Buffers) (edited Buffers, beneath []*Change) {
	edited = maps.Clone(open)
	for _, c := range changes {
		switch b, isOpen := open[c.Path]; {
		case c.onDisk == nil || !isOpen:
		case c.onDisk == c || !b.Dirty && c.Target == change.ToDisk:
			delete(edited, c.Path) // the buffer lacks the change, or will follow its file
		default:
			beneath = append(beneath, c.onDisk)
		}
	}
	return edited, beneath
}

// undoBeneath completes an undo that has succeeded, given its reversed changes and the rest from undoLayers.
func (l *Ledger) undoBeneath(ctx context.Context, reversed, beneath []*Change) (notes []string, err error) {
	reverse(beneath)
	var left []string
	for _, c := range beneath {
		if !c.IsHeld() {
			err = l.Apply(ctx, Batch{Files: []*Change{c}}, Application{undoing: true, Decided: func() error { return nil }})
		}
		if err != nil {
			return nil, err
		} else if c.IsHeld() {
			left = append(left, l.display(c.Path))
		}
	}
	return phrase.ListNote("Undone in the editor, and on the disk once you save", left), l.dropUnmerged(reversed)
}

// dropUnmerged forgets the held changes that were to bring unsaved text what has now been undone on the disk.
func (l *Ledger) dropUnmerged(reversed []*Change) error {
	held, err := l.Held()
	if err != nil {
		return err
	}
	var dropped Batch
	byPath := held.ByPath()
	for _, c := range reversed {
		if h := byPath[c.Path]; h != nil && c.onDisk == c && (h.Host || h.Result == c.Base) {
			dropped.Files = append(dropped.Files, &Change{Path: c.Path, State: change.Discarded})
		}
	}
	if len(dropped.Files) == 0 {
		return nil
	}
	return l.Store(dropped)
}
