package workspace

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
)

// fillMirror makes the mirror show what the user sees, with the held changes merged in.
func (w *Workspace) fillMirror(ctx context.Context, t *turn) (notes []string, err error) {
	m, s := w.mirror, w.survey
	failed, err := m.Sync(ctx, s)
	if err != nil {
		return nil, err
	}
	files, err := w.openFiles()
	if err != nil {
		return nil, err
	}
	defer files.close()
	if err := w.showBuffers(t, files); err != nil {
		return nil, err
	}
	if notes, err = w.showHeld(t, files); err != nil {
		return nil, err
	}
	for _, note := range slices.Concat(
		w.mirrorNote(m, "Left out of the mirror, being over 64 MiB", s.Oversized),
		w.mirrorNote(m, "Left out of the mirror, since they could not be copied", slices.Concat(s.Unreadable, failed)),
	) {
		if !w.told[note] {
			w.told[note], notes = true, append(notes, note)
		}
	}
	t.heads = w.heads()
	if err := m.Start(); err != nil {
		return nil, err
	}
	return notes, w.records.startTurn(m.Source)
}

// mirrorNote is listNote for paths in the mirror.
func (w *Workspace) mirrorNote(m *mirror.Mirror, lead string, names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = w.display(filepath.Join(m.Source, name))
	}
	return listNote(lead, shown)
}

// showBuffers writes the unsaved text into the mirror. It also brings in the
// ignored files that are open or named, whose changes are then applied too.
func (w *Workspace) showBuffers(t *turn, files userFiles) error {
	m, judge := w.mirror, w.policy.Judge(nil)
	wanted := slices.Sorted(maps.Keys(t.buffers))
	for _, given := range t.Files {
		if abs, err := w.resolve(&layout{root: m.Source}, given); err == nil {
			wanted = append(wanted, abs)
		}
	}
	for _, abs := range wanted {
		name, _ := paths.Rel(m.Source, abs)
		b := t.buffers[abs]
		if m.Covers(name) {
			if !b.wins {
				continue
			}
		} else if class := judge.Class(w.name(abs), false); class != survey.Copied && class != survey.Ignored {
			continue
		}
		if now, err := files.read(abs); err != nil || now.Type != disk.File && now.Type != disk.None {
			continue
		}
		content := files.visible(abs, b)
		if err := m.Put(name, content, content); err != nil {
			return err
		}
	}
	return nil
}

// showHeld merges the held changes into the mirror, and forgets those that the
// workspace has by now. A conflict is shown between markers, for the agent to resolve.
func (w *Workspace) showHeld(t *turn, files userFiles) (notes []string, err error) {
	held := sorted(t.held)
	if len(held) == 0 {
		return nil, nil
	}
	current := func(path string) disk.Content {
		old := t.held[filepath.Join(files.top, files.spelling(path))]
		if old != nil && old.Path != path && old.Result.Type == disk.None {
			return disk.Content{} // the new name of a file that is renamed by case
		}
		return files.visible(path, t.buffers[path])
	}
	wanted, _ := rebased(held, current)
	slices.SortStableFunc(held, func(a, b *change) int { return cmp.Compare(a.Result.Type, b.Result.Type) }) // deletions make way
	var conflicts, missing []string
	for _, c := range held {
		now := current(c.Path)
		merged, how := merge(wanted[c].Base, now, wanted[c].Result)
		name, covered := paths.Rel(w.mirror.Source, c.Path)
		c.Host = t.buffers[c.Path].host
		switch {
		case how == clean && merged == now:
			c.set(Discarded, "")
			delete(t.held, c.Path)
		case isExecuted(w.name(c.Path)):
		case how == unmergeable || !covered || w.policy.Conceals(w.name(c.Path)) || w.mirror.Put(name, merged, now) != nil:
			missing = append(missing, w.display(c.Path))
		case how == marked && now.Type != disk.None:
			conflicts = append(conflicts, w.display(c.Path))
		}
	}
	notes = slices.Concat(
		listNote("Held changes conflict with yours, and the agent saw both between markers in", conflicts),
		listNote("Held changes that could not be merged for the agent to see", missing),
	)
	return notes, w.records.updateHeld(held)
}
