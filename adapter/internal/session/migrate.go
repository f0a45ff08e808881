package session

import (
	"cmp"
	"fmt"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/workspace"
)

// migrate brings a leased session of format 1 to the current one. Its records of changes name
// no turns, so the transcript and the earlier lines of its own record tell which they are from.
func (p *Pool) migrate(ws *workspace.Workspace, rec *store.Record) error {
	if !rec.IsFormat1() {
		return nil
	}
	turns := p.store.Turns1(rec.ID)
	from := workspace.Turns1{Count: len(turns)}
	for i, t := range turns {
		if t.Changes.Has(change.Held, change.Conflict) {
			from.FirstHeld, from.LastHeld = cmp.Or(from.FirstHeld, i+1), i+1
		}
		if t.Changes.Has(change.Applied, change.Unconfirmed) || t.AppliedLater {
			from.Applied = i + 1
		}
		if t.Settled || !t.Changes.Has(change.Held, change.Conflict) && t.Changes.Has(change.Applied) {
			from.FirstHeld, from.LastHeld = 0, 0
		}
	}
	if err := ws.Migrate(from); err != nil {
		return fmt.Errorf("cannot bring session %s to the current format: %w", rec.ID, err)
	}
	return p.store.Upgrade(rec, len(turns))
}
