package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/ledger"
)

// A Request says what is to be done with which of a session's changes.
type Request = ledger.Request

// ApplyOptions are a Request whose action is to apply.
type ApplyOptions = Request

// A SelectionError is an [ErrSelection] with a text of its own.
type SelectionError = ledger.SelectionError

// Turns1 tells which turns the records of format 1 are from.
type Turns1 = ledger.Turns1

// Held reports the changes that are held.
func (w *Workspace) Held() (change.Report, error) {
	held, err := w.ledger.Held()
	return w.ledger.Report(held, nil), err
}

// Changes returns a selection of the session's changes, with their hunks.
func (w *Workspace) Changes(sel change.Selection) (change.Diff, error) { return w.ledger.Changes(sel) }

// WritePatch writes a selection of the session's changes as git apply takes them.
func (w *Workspace) WritePatch(out io.Writer, sel change.Selection) error {
	return w.ledger.WritePatch(out, sel)
}

// Reports returns the changes of each turn that has any, and the latest turn that is too old to be among them.
func (w *Workspace) Reports() (byTurn map[int]change.Report, forgotten int, err error) {
	byTurn, err = w.ledger.Reports()
	return byTurn, w.ledger.Forgotten(), err
}

// News tells an agent what the user has rejected, undone or redone since a place in the history, and returns the new place.
func (w *Workspace) News(after int) (news string, reached int) { return w.ledger.News(after) }

// CanUndo reports whether anything is applied, and not undone.
func (w *Workspace) CanUndo() bool { return w.ledger.CanUndo() }

// Review applies, discards, undoes or redoes a selection of changes, by a merge into what the user has now.
func (w *Workspace) Review(ctx context.Context, r Request) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.Confirm != nil {
		if held, err := w.Held(); err != nil || !held.IsEmpty() && !r.Confirm(held) {
			return change.Report{}, cmp.Or(err, ErrNotAsShown)
		}
	}
	open, notes := w.scope.openBuffers(ctx, r.Editor)
	report, err := w.ledger.Review(ctx, r, open, func(b ledger.Batch) error {
		for _, c := range b.Files {
			if !r.ByPerson && isExecuted(w.scope.name(c.Path)) {
				return fmt.Errorf("%s: %w", w.scope.display(c.Path), ErrNeedsPerson)
			}
		}
		if !r.ByPerson && b.Git.Change().RunsCommands() {
			return fmt.Errorf("the steps of the rebase in progress: %w", ErrNeedsPerson)
		}
		return nil
	})
	report.Notes = append(notes, report.Notes...)
	return report, err
}

// Migrate rewrites the records of format 1. If it is cut short, it can be called again.
func (w *Workspace) Migrate(turns Turns1) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger.Migrate(turns)
}

// Interrupted reports whether Recover has work for the session with this state
// directory, provided that no bridge is running a turn in it.
func Interrupted(stateDir string) bool { return ledger.Interrupted(stateDir) }

// Recover deals with what a bridge left when it died. It finishes the disk's
// part of an apply and holds the buffers' part, and it holds the work of a turn.
func (w *Workspace) Recover(ctx context.Context) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn != nil {
		return change.Report{}, nil
	}
	end := w.view.endInterrupted
	if far, ok := w.view.(*remoteView); ok {
		end = far.endInterruptedSoon
	}
	report, err := w.ledger.Recover(ctx, end)
	if _, ok := errors.AsType[uncollected](err); ok { // It stays Interrupted, and what is held already needs no remote.
		return change.Report{}, nil
	}
	return report, err
}

// Relocate makes the stored changes follow a project that has moved from oldDir to Dir.
// If it is cut short, it can be called again.
func (w *Workspace) Relocate(oldDir string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A change may lie above the directory asked for, as far up as the work tree's top.
	top := w.scope.top
	up, _ := paths.Rel(w.scope.dir, top)
	oldTop := filepath.Join(oldDir, up)
	return w.ledger.Relocate(func(path string) string {
		name, wasThere := paths.Rel(oldTop, path)
		if !wasThere || paths.Within(top, path) && paths.Within(oldTop, top) {
			return path
		}
		return filepath.Join(top, name)
	})
}
