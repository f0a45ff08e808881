package workspace

import (
	"context"
	"maps"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/workspace/ledger"
)

// A Turn is what the user has in hand when a turn begins.
type Turn struct {
	Editor  editor.Editor   // may be nil
	Buffers []editor.Buffer // held by the host, which applies changes to them itself; paths may be relative to Dir
	Focus   *editor.Buffer  // the buffer that an action was asked on
	Files   []string        // named in the request
	// RemoveInstruction, if set, rewrites the focus after a good turn that changed something.
	RemoveInstruction func(string) string
	ReadOnly          bool // refuse writes that would reach the real files
	NoPush            bool // keep git from pushing, as ReadOnly does too
}

// An Ending says what becomes of a turn's changes. By default they are applied.
type Ending struct {
	Discard    string // drop them, for this reason; those held earlier stay held
	Hold       string // hold them, for this reason
	Exposed    bool   // containment did not last, so the agent may have reached the real files
	Unfinished bool   // the turn did not end well, so RemoveInstruction is not called
}

// A turn is what a view knows from Begin to Finish.
type turn struct {
	Turn
	buffers ledger.Buffers            // as they were when the turn began
	focus   string                    // its real path
	held    map[string]*ledger.Change // from earlier turns
	heldGit *ledger.Git
}

// Begin starts a turn, and returns notes for the user. In the mirror view it
// makes the mirror show the workspace, the unsaved text and the held changes.
func (w *Workspace) Begin(ctx context.Context, request Turn) (notes []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turn = nil
	recovered, err := w.ledger.Recover(ctx, w.view.endInterrupted)
	if err != nil {
		return nil, err
	}
	if err := w.view.open(ctx); err != nil {
		return nil, err
	}
	t := &turn{Turn: request}
	if notes, err = w.scope.gatherBuffers(ctx, t); err != nil {
		return nil, err
	}
	held, err := w.ledger.Held()
	if err != nil {
		return nil, err
	}
	t.held, t.heldGit = held.ByPath(), held.Git
	more, err := w.view.begin(ctx, t)
	if err != nil {
		return nil, err
	}
	w.turn = t
	return slices.Concat(recovered.Notes, notes, more), nil
}

// Finish ends the turn, and applies, holds or discards what the agent changed.
// The context should be one that cancelling the turn does not end.
func (w *Workspace) Finish(ctx context.Context, end Ending) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.turn
	if t == nil {
		return change.Report{}, ErrNoTurn
	}
	w.turn = nil
	return w.view.finish(ctx, t, end)
}

// Unsaved returns the buffers of this turn that override the disk, in order.
func (w *Workspace) Unsaved() []editor.Buffer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn == nil {
		return nil
	}
	var unsaved []editor.Buffer
	for _, path := range slices.Sorted(maps.Keys(w.turn.buffers)) {
		if b := w.turn.buffers[path]; b.Dirty || b.Unlisted {
			unsaved = append(unsaved, b.Buffer)
		}
	}
	return unsaved
}
