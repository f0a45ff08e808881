package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/ledger"
)

// ApplyOptions say how held changes are applied.
type ApplyOptions struct {
	Editor   editor.Editor // may be nil
	Markers  bool          // write conflicts between markers; those that cannot be written so stay held
	ByPerson bool          // a person asked, not a model
	Shown    string        // if set, the diff that the user saw: nothing is applied unless it is still the diff
	Branch   string        // if set, the held commits are taken as this new branch, and no file is changed
	// Confirm, if set, says whether the held changes are as shown, for those that a diff leaves out.
	Confirm func(held change.Report) bool
}

// Held reports the changes that are held.
func (w *Workspace) Held() (change.Report, error) {
	held, err := w.ledger.Held()
	return w.ledger.Report(held, nil), err
}

// Diff returns the held changes, or else those last applied, as a unified diff and as a list.
func (w *Workspace) Diff() (string, change.Report, error) { return w.ledger.Diff() }

// Apply merges the held changes into what the user has now. Changes to text
// that the host holds stay held.
func (w *Workspace) Apply(ctx context.Context, o ApplyOptions) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.Confirm != nil {
		if held, err := w.Held(); err != nil || !held.IsEmpty() && !o.Confirm(held) {
			return change.Report{}, cmp.Or(err, ErrNotAsShown)
		}
	}
	open, notes := w.scope.openBuffers(ctx, o.Editor)
	permit := func(b ledger.Batch) error {
		for _, c := range b.Files {
			if !o.ByPerson && isExecuted(w.scope.name(c.Path)) {
				return fmt.Errorf("%s: %w", w.scope.display(c.Path), ErrNeedsPerson)
			}
		}
		if !o.ByPerson && b.Git.Change().RunsCommands() {
			return fmt.Errorf("the steps of the rebase in progress: %w", ErrNeedsPerson)
		}
		return nil
	}
	report, err := w.ledger.ApplyHeld(ctx, ledger.Request{Editor: o.Editor, Open: open, Markers: o.Markers, Shown: o.Shown, Branch: o.Branch, Permit: permit})
	report.Notes = append(notes, report.Notes...)
	return report, err
}

// Discard drops the held changes.
func (w *Workspace) Discard() (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger.Discard()
}

// CanUndo reports whether Undo has something to take back.
func (w *Workspace) CanUndo() bool { return w.ledger.LastApplied() != "" }

// Undo takes back the changes last applied, and keeps what was done since. If
// that conflicts, it undoes nothing, and can be tried again later.
func (w *Workspace) Undo(ctx context.Context, ed editor.Editor) (change.Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	open, notes := w.scope.openBuffers(ctx, ed)
	report, err := w.ledger.Undo(ctx, ed, open)
	report.Notes = append(notes, report.Notes...)
	return report, err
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
	report, err := w.ledger.Recover(ctx, w.view.endInterrupted)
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
