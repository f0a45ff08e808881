package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
)

func (v *mirrorView) begin(ctx context.Context, t *turn) (notes []string, err error) {
	if notes, err = v.fill(ctx, t); err != nil {
		return nil, fmt.Errorf("cannot bring the mirror up to date: %w", err)
	}
	return notes, nil
}

// fill makes the mirror show what the user sees, with the held changes merged in.
func (v *mirrorView) fill(ctx context.Context, t *turn) (notes []string, err error) {
	m, s := v.mirror, v.survey
	failed, err := m.Sync(ctx, s)
	if err != nil {
		return nil, err
	}
	if notes, err = v.syncGit(ctx, t, failed); err != nil {
		return nil, err
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return nil, err
	}
	defer files.Close()
	if err := v.showBuffers(t, files); err != nil {
		return nil, err
	}
	more, err := v.showHeld(t, files)
	if err != nil {
		return nil, err
	}
	notes = append(notes, more...)
	for _, note := range slices.Concat(
		v.mirrorNote(m, "Left out of the mirror, being over 64 MiB", s.Oversized),
		v.mirrorNote(m, "Left out of the mirror, since they could not be copied", slices.Concat(s.Unreadable, failed)),
	) {
		if !v.told[note] {
			v.told[note], notes = true, append(notes, note)
		}
	}
	v.heads = v.scope.heads(s.Repos)
	if err := m.Start(); err != nil {
		return nil, err
	}
	return notes, v.ledger.StartTurn(m.Source)
}

// mirrorNote is a ListNote for paths in the mirror.
func (v *mirrorView) mirrorNote(m *mirror.Mirror, lead string, names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = v.scope.display(filepath.Join(m.Source, name))
	}
	return phrase.ListNote(lead, shown)
}

// showBuffers writes the unsaved text into the mirror. It also brings in the
// ignored files that are open or named, whose changes are then applied too.
func (v *mirrorView) showBuffers(t *turn, files ledger.Files) error {
	m, classifier := v.mirror, v.scope.policy.Classifier(nil)
	wanted := slices.Sorted(maps.Keys(t.buffers))
	for _, given := range t.Files {
		if abs, err := v.scope.resolve(&layout{root: m.Source}, given); err == nil {
			wanted = append(wanted, abs)
		}
	}
	for _, abs := range wanted {
		name, _ := paths.Rel(m.Source, abs)
		b := t.buffers[abs]
		if m.Covers(name) {
			if !b.OverridesDisk {
				continue
			}
		} else if class := classifier.Class(v.scope.name(abs), false); class != survey.Copied && class != survey.Ignored {
			continue
		}
		if now, err := files.Read(abs); err != nil || now.Type != disk.File && now.Type != disk.None {
			continue
		}
		content := files.Visible(abs, b)
		if err := m.Put(name, content, content); err != nil {
			return err
		}
	}
	return nil
}

// showHeld merges the held changes into the mirror, and forgets those that the
// workspace has by now. A conflict is shown between markers, for the agent to resolve.
func (v *mirrorView) showHeld(t *turn, files ledger.Files) (notes []string, err error) {
	held := ledger.Sorted(t.held)
	if len(held) == 0 {
		return nil, nil
	}
	current := func(path string) disk.Content {
		old := t.held[files.Spelling(path)]
		if old != nil && old.Path != path && old.Result.Type == disk.None {
			return disk.Content{} // the new name of a file that is renamed by case
		}
		return files.Visible(path, t.buffers[path])
	}
	wanted, _ := ledger.Rebased(held, current)
	slices.SortStableFunc(held, func(a, b *ledger.Change) int { return cmp.Compare(a.Result.Type, b.Result.Type) }) // deletions make way
	var conflicts, missing []string
	for _, c := range held {
		now := current(c.Path)
		merged, how := ledger.Merge(wanted[c].Base, now, wanted[c].Result)
		name, covered := paths.Rel(v.mirror.Source, c.Path)
		c.Host = t.buffers[c.Path].Host
		switch {
		case how == ledger.Clean && merged == now:
			c.Set(change.Discarded, change.Reason{})
			delete(t.held, c.Path)
		case isExecuted(v.scope.name(c.Path)):
		case how == ledger.Unmergeable || !covered || v.scope.policy.Conceals(v.scope.name(c.Path)) || v.mirror.Put(name, merged, now) != nil:
			missing = append(missing, v.scope.display(c.Path))
		case how == ledger.Marked && now.Type != disk.None:
			conflicts = append(conflicts, v.scope.display(c.Path))
		}
	}
	notes = slices.Concat(
		phrase.ListNote("Held changes conflict with yours, and the agent saw both between markers in", conflicts),
		phrase.ListNote("Held changes that could not be merged for the agent to see", missing),
	)
	return notes, v.ledger.Store(ledger.Batch{Files: held})
}
