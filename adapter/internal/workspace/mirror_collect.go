package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/repo"
	"acpbridge/adapter/internal/workspace/survey"
)

// work is what the agent did in a mirror, with notes on what is left out.
type work struct {
	changes []*ledger.Change // those that may never be applied are marked as discarded
	ignored []mirror.Ignored
	git     repo.Collected
	repos   []string // the directories that have a .git
	notes   []string
	newest  int64 // when the agent last wrote one of the changes

	files  int    // how many the project has
	lostTo string // a path that the agent wrote and that is never applied, if there is one
}

// collect returns what the agent changed in m during a turn. Changes that must not be applied as they are, are held.
func (v *mirrorView) collect(ctx context.Context, m *mirror.Mirror, t *turn) (work, error) {
	done, err := v.collectAll(ctx, m, t)
	if err != nil {
		return work{}, err
	}
	done.holdIfUnsafe()
	return done, nil
}

func (v *mirrorView) collectAll(ctx context.Context, m *mirror.Mirror, t *turn) (work, error) {
	found, err := m.Collect(ctx, v.classifyNew(m))
	if err != nil {
		return work{}, fmt.Errorf("cannot collect the changes from the mirror: %w", err)
	}
	done := work{files: found.Files, repos: found.Repos}
	if done.git, done.notes, err = v.collectGit(ctx, m, t, found.Repos); err != nil {
		return work{}, err
	}
	isStaged := done.git.Turn.Stages()
	var incidental, namingMirror, protected, beside []string
	for _, file := range found.Changes {
		c := &ledger.Change{Path: filepath.Join(m.Source, file.Path), Base: file.Base, Result: file.Result}
		if c.Result.Type == disk.Link || ledger.IsText(c.Result) && !paths.Mentions(c.Base.Text(), m.Dir()) {
			c.Result.Data = disk.Raw(m.Translation().ToReal(c.Result.Text()))
		}
		if !isStaged(c.Path, file.Result.Text()) { // or else git has these very bytes, as after a checkout
			c.KeepBytes()
		} else if c.Result != file.Result {
			namingMirror = append(namingMirror, file.Path)
		}
		if c.Result == c.Base && file.Result != file.Base && c.Base.Type == disk.File {
			incidental = append(incidental, file.Path)
		}
		if isProtected(file.Path) {
			c.Set(change.Discarded, change.Because(ErrProtected.Error()))
			protected = append(protected, file.Path)
		}
		done.changes, done.newest = append(done.changes, c), max(done.newest, file.Modified)
	}
	for _, path := range v.untold(found.Beside) {
		name, _ := paths.Rel(m.Source, path)
		beside = append(beside, name)
	}
	wanted, refused, notes := v.sortOutIgnored(m, found.Ignored)
	done.ignored, done.notes = wanted, slices.Concat(done.notes, notes,
		v.mirrorNote(m, "Staged or committed with the mirror's path in them, where your files have the project's", namingMirror),
		v.mirrorNote(m, "Not applied, since they are hidden from agents", found.Hidden),
		v.mirrorNote(m, "Not applied, since they are ignored files that tools execute on sight", refused),
		v.mirrorNote(m, "Not applied, since they lie outside the workspace", beside),
		v.mirrorNote(m, "Not applied, since only line endings or the encoding changed", incidental),
		v.mirrorNote(m, "Not applied, since they are over 64 MiB or not regular files", found.Special),
		v.mirrorNote(m, "Not kept, since a turn's changes may come to 512 MiB at most", found.Overflow),
	)
	if lost := slices.Concat(found.Hidden, refused, beside, protected, found.Special); len(lost) > 0 {
		done.lostTo = v.scope.display(filepath.Join(m.Source, lost[0]))
	}
	if len(found.Overflow) > 0 {
		ledger.HoldRest(done.changes, change.Because("the turn changed more than can be kept"))
	}
	return done, nil
}

// classifyNew classifies the entries that the agent made, by the ignore rules as it left them.
func (v *mirrorView) classifyNew(m *mirror.Mirror) func(name string, isDir bool) survey.Class {
	policy, top := v.scope.policy, v.scope.name(m.Source)
	classifier := policy.Classifier(func(dir string) (string, bool) {
		if name, ok := paths.Rel(m.Source, filepath.Join(policy.Top, dir)); ok {
			return m.IgnoreFile(name)
		}
		return "", false
	})
	return func(name string, isDir bool) survey.Class {
		name = path.Join(top, name)
		class := classifier.Class(name, isDir)
		if class != survey.Hidden && (isDir || class == survey.Dependency || !policy.Conceals(name)) {
			return class
		}
		// A secret that the user does not have is the agent's own, and replaces nothing.
		if _, err := os.Lstat(filepath.Join(policy.Top, name)); errors.Is(err, fs.ErrNotExist) && !policy.Hidden(name) {
			return survey.Ignored
		}
		return survey.Hidden
	}
}
