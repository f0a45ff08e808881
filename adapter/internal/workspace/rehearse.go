package workspace

import (
	"context"
	"errors"
)

// Rehearse makes the view what a turn would find, calls during, and leaves that turn again without
// looking for changes. An agent can then start there, and the real turn has little to copy.
func (w *Workspace) Rehearse(ctx context.Context, request Turn, during func() error) (notes []string, err error) {
	if notes, err = w.Begin(ctx, request); err != nil {
		return nil, err
	}
	err = during()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turn = nil
	return notes, errors.Join(err, w.view.endRehearsal(ctx))
}

// The comparison starts to watch the mirror, so that the real turn need not read all of it.
func (v *mirrorView) endRehearsal(ctx context.Context) error {
	_, _ = v.mirror.Collect(ctx, v.classifyNew(v.mirror)) // without it, that turn is only slower
	return v.endTurn()
}

func (v *directView) endRehearsal(context.Context) error {
	v.directTurn = directTurn{}
	return v.ledger.EndTurn()
}
