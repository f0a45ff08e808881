package session

import (
	"fmt"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/workspace"
)

// migrate brings a leased session of format 1 to the current one. Its records name no turns,
// so the transcript tells which they are from.
func (p *Pool) migrate(ws *workspace.Workspace, rec *store.Record) error {
	if !rec.IsFormat1() {
		return nil
	}
	turns := p.store.Turns1(rec.ID)
	held, applicable := 0, len(turns)
	for i, t := range slices.Backward(turns) {
		if rec.Held > 0 && t.Changes.Has(change.Held, change.Conflict) {
			held, applicable = i+1, i
			break
		}
	}
	// A turn that ends while changes are held lists them all again.
	for held > 0 && applicable > 0 && slices.ContainsFunc(turns[applicable-1].Changes, func(f change.File) bool {
		return f.State.IsHeld() && slices.ContainsFunc(turns[applicable].Changes, func(later change.File) bool { return later.Path == f.Path })
	}) {
		applicable--
	}
	applied := func(paths []string) int {
		for i, t := range slices.Backward(turns[:applicable]) {
			if slices.ContainsFunc(t.Changes, func(f change.File) bool { return f.State != change.Discarded && slices.Contains(paths, f.Path) }) {
				return i + 1
			}
		}
		return 0
	}
	if err := ws.Migrate(workspace.Turns1{Count: len(turns), Held: held, Applied: applied}); err != nil {
		return fmt.Errorf("cannot bring session %s to the current format: %w", rec.ID, err)
	}
	return p.store.Upgrade(rec, len(turns))
}
