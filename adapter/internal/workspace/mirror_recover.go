package workspace

import (
	"cmp"
	"context"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/ledger"
)

func (v *mirrorView) endInterrupted(ctx context.Context, root string, wanted bool) (report change.Report, err error) {
	m := v.mirror
	if m == nil || m.Source != root {
		if m, err = v.claim(ctx, root); err != nil {
			return report, err
		}
		defer func() { err = cmp.Or(err, m.Close()) }()
	}
	if (!m.InTurn() || m.Damaged()) && wanted {
		report.Notes = []string{"The mirror of the interrupted turn is gone, and with it any changes that the agent had made."}
	} else if wanted {
		held, err := v.ledger.Held()
		if err != nil {
			return report, err
		}
		t := &turn{began: m.Synced()}
		t.setHeld(held)
		done, err := v.collect(ctx, m, t)
		if err != nil {
			return report, err
		}
		changes := slices.DeleteFunc(done.changes, (*ledger.Change).IsDiscarded)
		sets, failure := v.keepIgnored(m, t, done.ignored)
		made := madeIn(m, work{changes: changes, git: done.git}, sets)
		all := ledger.Batch{Files: v.stack(m, t.held, changes), Git: stackGit(t, done.git), Ignored: sets}
		v.hold(all, change.Because(cmp.Or(failure, v.cutShort, "the bridge ended during the turn")))
		if err := v.ledger.Store(all); err != nil {
			return report, err
		}
		all.Files = slices.DeleteFunc(all.Files, func(c *ledger.Change) bool { return !c.IsHeld() })
		report = v.ledger.Report(all, append(done.notes, v.keepInHistory(made)...))
	}
	return report, cmp.Or(v.ledger.EndTurn(), m.Done())
}
