package link

import (
	"context"
	"maps"
	"slices"
	"time"

	"acpbridge/adapter/internal/editor"
)

// Saves implements [editor.SaveLog]. It asks the editors that answered the last call of Buffers.
func (es *editors) Saves(ctx context.Context, root string, since time.Time) []editor.Save {
	es.mu.Lock()
	answering := slices.DeleteFunc(slices.Sorted(maps.Keys(es.known)), func(at endpoint) bool { return es.known[at].stalled })
	es.mu.Unlock()
	saves := slices.Concat(each(answering, func(at endpoint) []editor.Save {
		r, _ := fetch(ctx, at, request{Root: root, SavedSince: &since}, patience) // an editor that fails has told of none
		return r.Saves
	})...)
	slices.SortStableFunc(saves, func(a, b editor.Save) int { return a.At.Compare(b.At) })
	return saves
}
