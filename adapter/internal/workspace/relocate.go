package workspace

import (
	"context"
	"path/filepath"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// Relocate makes the stored changes follow a project that has moved from oldDir to Dir.
// If it is cut short, it can be called again.
func (w *Workspace) Relocate(oldDir string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A change may lie above the directory asked for, as far up as the work tree's top.
	up, _ := paths.Rel(w.opts.Dir, w.top)
	oldTop := filepath.Join(oldDir, up)
	moved := func(path string) string {
		name, wasThere := paths.Rel(oldTop, path)
		if !wasThere || paths.Within(w.top, path) && paths.Within(oldTop, w.top) {
			return path
		}
		return filepath.Join(w.top, name)
	}
	for _, name := range append(w.records.undoNames(), heldRecord, journalRecord) {
		if !w.records.has(name) {
			continue
		}
		rec, err := w.records.load(name)
		if err != nil {
			return err
		}
		for i, c := range rec.Changes {
			rec.Changes[i].Path = disk.Raw(moved(string(c.Path)))
		}
		if err := w.records.save(name, rec); err != nil {
			return err
		}
	}
	w.moved = moved
	_, err := w.recover(context.Background())
	return err
}
