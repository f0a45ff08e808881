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
	// One may have been saved since the survey, before the editor was asked, or written without an event.
	inHand := v.inHand(t)
	if err := s.Confirm(ctx, inHand); err != nil {
		return nil, err
	}
	files, err := v.ledger.OpenFiles()
	if err != nil {
		return nil, err
	}
	defer files.Close()
	held := ledger.Sorted(t.held)
	shown, missing := v.planHeld(t, files)
	keep, showIgnored, err := v.planIgnored(t)
	if err != nil {
		return nil, err
	}
	for _, h := range shown {
		if h.merged.Type == disk.File && !t.hasBufferBelow(filepath.Join(m.Source, h.name)) {
			keep = append(keep, h.name)
		}
	}
	if !t.compared {
		m.Distrust()
	}
	v.last = nil
	failed, err := m.Sync(ctx, s, keep)
	if err != nil {
		return nil, err
	}
	if notes, err = v.syncGit(ctx, t, failed); err != nil {
		return nil, err
	}
	if err := v.showBuffers(t, files, inHand); err != nil {
		return nil, err
	}
	notes = slices.Concat(notes, v.showHeld(shown, missing), v.leftOut(failed))
	if err := showIgnored(); err != nil {
		return nil, err
	}
	if len(held) > 0 {
		if err := v.ledger.Store(ledger.Batch{Files: held}); err != nil {
			return nil, err
		}
	}
	v.heads = v.scope.heads(s.Repos)
	if err := m.Start(); err != nil {
		return nil, err
	}
	return notes, v.ledger.StartTurn(t.Number, m.Source)
}

// leftOut returns notes on what the mirror lacks. Each is given once.
func (v *mirrorView) leftOut(failed []string) []string {
	m, s := v.mirror, v.survey
	secrets := "Left out of the mirror as secrets, unless you name them in sandbox.reveal"
	if v.opts.Remote != nil {
		secrets = "Left out of the mirror as secrets, which never go to another machine"
	}
	return v.untold(slices.Concat(
		v.mirrorNote(m, "Left out of the mirror, being over 64 MiB", s.Oversized),
		v.mirrorNote(m, "Left out of the mirror, since they could not be copied", slices.Concat(s.Unreadable, failed)),
		v.mirrorNote(m, secrets, s.Secrets),
		v.mirrorNote(m, "Left out of the mirror, being over the budget for ignored files", s.Omitted),
		v.mirrorNote(m, "Over the budget for ignored files, and so linked through: writes there are real, and are not reported", s.Linked),
	))
}

// untold returns those of the texts that it has not been given before.
func (v *mirrorView) untold(texts []string) (fresh []string) {
	for _, text := range texts {
		if !v.told[text] {
			v.told[text], fresh = true, append(fresh, text)
		}
	}
	return fresh
}

// mirrorNote is a ListNote for paths in the mirror.
func (v *mirrorView) mirrorNote(m *mirror.Mirror, lead string, names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = v.scope.display(filepath.Join(m.Source, name))
	}
	return phrase.ListNote(lead, shown)
}

// inHand returns the paths in the mirror of the files that are open or named.
func (v *mirrorView) inHand(t *turn) (names []string) {
	wanted := slices.Sorted(maps.Keys(t.buffers))
	for _, given := range t.Files {
		if abs, err := v.scope.resolve(&layout{root: v.mirror.Source}, given); err == nil {
			wanted = append(wanted, abs)
		}
	}
	for _, abs := range wanted {
		if name, ok := paths.Rel(v.mirror.Source, abs); ok {
			names = append(names, name)
		}
	}
	return names
}

// showBuffers writes the unsaved text into the mirror. It also gives the ignored files
// that are open or named a base, so that their changes are merged like any others.
func (v *mirrorView) showBuffers(t *turn, files ledger.Files, inHand []string) error {
	m, classifier := v.mirror, v.scope.policy.Classifier(nil)
	for _, name := range inHand {
		abs := filepath.Join(m.Source, name)
		b := t.buffers[abs]
		if m.Covers(name) {
			if !b.OverridesDisk {
				continue
			}
		} else if class := classifier.Class(v.scope.name(abs), false); class != survey.Copied && !class.IsIgnored() || under(v.survey.Shared, name) {
			continue
		}
		if now, err := files.Read(abs); err != nil || now.Type != disk.File && now.Type != disk.None {
			continue
		}
		if _, isHeld := v.shownIgnored[name]; isHeld {
			continue
		}
		content := files.Visible(abs, b)
		if err := m.Put(name, content, content); err != nil {
			return err
		}
	}
	return nil
}

// A heldFile is a held change as the agent is to see it.
type heldFile struct {
	name        string
	merged, now disk.Content
	marked      bool
}

// planHeld merges the held changes with what the user has, and drops those that the workspace has by
// now. A conflict gets markers, for the agent to resolve. It also names those that cannot be shown.
func (v *mirrorView) planHeld(t *turn, files ledger.Files) (shown []heldFile, missing []string) {
	held := ledger.Sorted(t.held)
	current := func(path string) disk.Content {
		old := t.held[files.Spelling(path)]
		if old != nil && old.Path != path && old.Result.Type == disk.None {
			return disk.Content{} // the new name of a file that is renamed by case
		}
		return files.Visible(path, t.buffers[path])
	}
	wanted, _ := ledger.Rebased(held, current)
	slices.SortStableFunc(held, func(a, b *ledger.Change) int { return cmp.Compare(a.Result.Type, b.Result.Type) }) // deletions make way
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
		case how == ledger.Unmergeable || !covered || v.scope.policy.Conceals(v.scope.name(c.Path)):
			missing = append(missing, name)
		default:
			shown = append(shown, heldFile{name, merged, now, how == ledger.Marked && now.Type != disk.None})
		}
	}
	return shown, missing
}

// showHeld puts the held changes in the mirror, and returns notes on those that the agent sees otherwise.
func (v *mirrorView) showHeld(shown []heldFile, missing []string) []string {
	var conflicts []string
	for _, h := range shown {
		if v.mirror.Put(h.name, h.merged, h.now) != nil {
			missing = append(missing, h.name)
		} else if h.marked {
			conflicts = append(conflicts, h.name)
		}
	}
	return slices.Concat(
		v.mirrorNote(v.mirror, "Held changes conflict with yours, and the agent saw both between markers in", conflicts),
		v.mirrorNote(v.mirror, "Held changes that could not be merged for the agent to see", missing),
	)
}
