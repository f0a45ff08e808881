package mcpserver

import (
	"reflect"
	"slices"
	"sync"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/session"
)

// Past either bound the oldest open diffs are dropped, but never the latest.
const (
	maxOpenDiffs     = 8 // as many as a comparison has sessions
	maxOpenDiffBytes = 32 << 20
)

// An openDiff is a diff of which a host has not read the last page yet.
type openDiff struct {
	session   string
	selection change.Selection
	revision  session.Revision // from before the diff was made
	report    change.Report
	page      render.DiffPage
}

// openDiffs keeps diffs between their pages, so that a later page costs only what it shows.
type openDiffs struct {
	mu    sync.Mutex
	diffs []openDiff // the latest first
}

// take removes the diff of a selection, and returns it if there was one.
func (o *openDiffs) take(id string, sel change.Selection) (d openDiff, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.diffs, func(d openDiff) bool { return d.session == id && reflect.DeepEqual(d.selection, sel) })
	if i >= 0 {
		d = o.diffs[i]
		o.diffs = slices.Delete(o.diffs, i, i+1)
	}
	return d, i >= 0
}

func (o *openDiffs) put(latest openDiff) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.diffs = slices.Insert(o.diffs, 0, latest)
	size := 0
	for i, d := range o.diffs {
		if size += len(d.page.Diff); i > 0 && (i == maxOpenDiffs || size > maxOpenDiffBytes) {
			o.diffs = slices.Delete(o.diffs, i, len(o.diffs))
			return
		}
	}
}
