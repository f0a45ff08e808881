package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/checkpoint"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/survey"
)

// A directView has the agent work in the workspace itself. Each write through the bridge is
// merged at once, and what the agent's own tools did is found by comparing with a checkpoint.
// Both become steps of one undo in the ledger, and the report is the sum of those steps.
type directView struct {
	scope      *scope
	ledger     *ledger.Ledger
	checkpoint *checkpoint.Checkpoint

	directTurn
	last *Turn // what a write between turns needs of the last one
}

// A directTurn is what the direct view knows from the start of a turn to its end.
type directTurn struct {
	began         time.Time
	hasCheckpoint bool
	isRecovered   bool // it is being finished for a bridge that died
	hasOwn        bool // a change was found that did not come through the bridge
	files         trackedFiles

	// These are by real path.
	accounted map[string]sighting    // newer than the checkpoint, or not covered by it
	unkept    map[string]change.Kind // changed in a way that cannot be undone
	merged    map[string]bool        // changed on the disk, and merged into unsaved text
	loaded    map[string]string      // what its buffer had been loaded from at the last such merge
	unmerged  map[string]*ledger.Change
}

func newDirectTurn() directTurn {
	return directTurn{
		began: time.Now(), files: trackedFiles{}, accounted: map[string]sighting{},
		unkept: map[string]change.Kind{}, merged: map[string]bool{}, loaded: map[string]string{}, unmerged: map[string]*ledger.Change{},
	}
}

func newDirectView(s *scope, l *ledger.Ledger, o Options) *directView {
	options := checkpoint.Options{Root: s.top, Dir: filepath.Join(o.StateDir, "checkpoint"), Home: o.Home, Rules: s.checkpointRules}
	digest := sha256.Sum256([]byte(s.top))
	options.Spare = filepath.Join(checkpointsIn(o.CacheDir), hex.EncodeToString(digest[:16]))
	if s.policy.Top != s.top {
		options.Outer = s.policy.Top
	}
	return &directView{scope: s, ledger: l, checkpoint: checkpoint.New(options)}
}

func checkpointsIn(cacheDir string) string { return filepath.Join(cacheDir, "checkpoints") }

// checkpointRules says what a checkpoint watches, by the ignore files as they are now.
func (s *scope) checkpointRules() func(name string, isDir bool) checkpoint.Class {
	classifier, top := s.policy.Classifier(nil), s.name(s.top)
	return func(name string, isDir bool) checkpoint.Class {
		name = disk.Join(top, name)
		switch class := classifier.Class(name, isDir); {
		case class == survey.Copied:
			return checkpoint.Watched
		case class == survey.Metadata || s.policy.Hidden(name):
			return checkpoint.Private
		}
		return checkpoint.Ignored
	}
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

func (v *directView) begin(ctx context.Context, t *turn) (notes []string, err error) {
	v.directTurn, v.last = newDirectTurn(), &Turn{Editor: t.Editor, ReadOnly: t.ReadOnly}
	if v.scope.file == "" {
		err = v.checkpoint.Take(ctx)
		if v.hasCheckpoint = err == nil; errors.Is(err, checkpoint.ErrTooLarge) {
			notes = []string{fmt.Sprintf("What the agent's own tools change in %s is not reported and cannot be undone: %v.", v.scope.top, err)}
		} else if err != nil {
			return nil, fmt.Errorf("cannot take a checkpoint of the workspace: %w", err)
		}
	}
	if err := v.watchNamed(t); err != nil {
		return nil, err
	}
	return notes, v.ledger.StartTurn(t.Number, "")
}

func (v *directView) finish(ctx context.Context, t *turn, end Ending) (change.Report, error) {
	found, err := v.catchUpAll(ctx, t)
	if err != nil {
		return change.Report{}, fmt.Errorf("cannot compare the workspace with its checkpoint: %w", err)
	}
	git, notes, err := v.recordGit(ctx, found)
	if err != nil {
		return change.Report{}, err
	}
	report, err := v.report(found, git)
	if err == nil && t.RemoveInstruction != nil && t.focus != "" && !end.Unfinished && len(report.Changes) > 0 {
		notes = append(notes, v.removeInstruction(ctx, t)...)
		report, err = v.report(found, git)
	}
	if err != nil {
		return report, err
	}
	if v.hasOwn && !v.isRecovered && len(t.buffers) == 0 && len(report.Changes) > 0 {
		notes = append(notes, "What you saved during the turn counts among its changes, unless a linked editor reported the save.")
	}
	report.Notes = append(report.Notes, notes...)
	v.directTurn = directTurn{}
	return report, v.ledger.EndTurn()
}

func (v *directView) removeInstruction(ctx context.Context, t *turn) (notes []string) {
	s, err := v.read(ctx, t, t.focus, true)
	if without := t.RemoveInstruction(s); err == nil && without != s {
		err = v.write(ctx, t, t.focus, without)
	}
	if err != nil {
		return []string{fmt.Sprintf("The instruction was left in %s: %v.", v.scope.display(t.focus), err)}
	}
	return nil
}

// endInterrupted finishes a turn from its checkpoint and the steps that it had recorded.
func (v *directView) endInterrupted(ctx context.Context, _ string, wanted bool) (change.Report, error) {
	if !wanted {
		return change.Report{}, nil // the ledger calls again, once it has finished its own write
	}
	v.directTurn = newDirectTurn()
	loaded := v.checkpoint.Load() == nil
	v.hasCheckpoint, v.isRecovered = loaded, true
	if v.ledger.HasApplied() {
		written, err := v.ledger.LastWritten()
		if err != nil {
			return change.Report{}, err
		}
		for path, content := range written {
			v.account(path, content)
		}
	}
	report, err := v.finish(ctx, &turn{}, Ending{})
	switch {
	case err != nil:
		return report, err
	case !loaded:
		report.Notes = append(report.Notes, "The interrupted turn has no checkpoint, so what the agent's own tools changed is not known.")
	case len(report.Changes)+len(report.Git) > 0:
		report.Notes = append(report.Notes, "The bridge ended during the turn, so its changes include whatever else has changed in the workspace since.")
	}
	return report, v.checkpoint.Release()
}

// holdLateWork finds none, since what the agent writes is in the workspace at once.
func (v *directView) holdLateWork(context.Context, *turn) (change.Report, error) {
	return change.Report{}, nil
}

// close gives up the checkpoint, unless a turn is left for another bridge to finish.
func (v *directView) close() error {
	if v.last == nil || v.ledger.InTurn() {
		return nil
	}
	v.last = nil
	return v.checkpoint.Release()
}
