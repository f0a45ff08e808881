package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/workspace/ledger"
)

// A Turn is what the user has in hand when a turn begins.
type Turn struct {
	Number  int             // from 1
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
	buffers     ledger.Buffers            // as they were when the turn began
	focus       string                    // its real path
	held        map[string]*ledger.Change // from earlier turns
	over        bool                      // it has finished, and what is collected came later
	compared    bool                      // the mirror is as its last comparison found it
	heldGit     *ledger.Git
	heldIgnored ledger.Ignored
	began       time.Time
}

func (t *turn) setHeld(b ledger.Batch) {
	t.held, t.heldGit, t.heldIgnored = b.ByPath(), b.Git, b.Ignored
}

func (t *turn) hasUnsavedText() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.buffers)), func(b ledger.Buffer) bool { return b.Dirty })
}

func (t *turn) hasBufferBelow(dir string) bool {
	for path := range t.buffers {
		if strings.HasPrefix(path, dir+string(filepath.Separator)) {
			return true
		}
	}
	return false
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
	t := &turn{Turn: request, began: time.Now()}
	late, err := w.view.holdLateWork(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := w.view.open(ctx); err != nil {
		return nil, err
	}
	if notes, err = w.scope.gatherBuffers(ctx, t); err != nil {
		return nil, err
	}
	held, err := w.ledger.Held()
	if err != nil {
		return nil, err
	}
	t.setHeld(held)
	more, err := w.view.begin(ctx, t)
	if err != nil {
		return nil, err
	}
	w.turn = t
	return slices.Concat(recovered.Notes, late.Notes, notes, more), nil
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

// HoldLateWork holds what has been written in the mirror since the last turn ended, and reports all
// that is then held, if it found any. It is for when the agent's process has ended; Begin does the same.
func (w *Workspace) HoldLateWork(ctx context.Context) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn != nil {
		return change.Report{}, nil
	}
	return w.view.holdLateWork(ctx, nil)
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
