package survey

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
)

// The limits of a mirror.
const (
	MaxFiles = 200_000
	MaxBytes = 4 << 30

	// Ignored entries have a budget of their own.
	MaxIgnoredFiles = 300_000
	MaxIgnoredBytes = 4 << 30
)

// A Size is an amount of files.
type Size struct{ Files, Bytes int64 }

// Exceeds reports whether s is over the limit in either measure.
func (s Size) Exceeds(limit Size) bool { return s.Files > limit.Files || s.Bytes > limit.Bytes }

// A tally counts what a walk has met in one part of the tree.
type tally struct {
	files, bytes atomic.Int64

	// An ignored entry whose parent is not ignored has a tally of its own.
	top  *Node
	name string
}

func (t *tally) size() Size { return Size{t.files.Load(), t.bytes.Load()} }

// share returns how much of a limit the tally takes.
func (t *tally) share(limit Size) float64 {
	return max(float64(t.files.Load())/float64(limit.Files), float64(t.bytes.Load())/float64(limit.Bytes))
}

// keepWithinBudget takes the largest ignored entries out of the survey until the rest fit.
func (w *walk) keepWithinBudget() {
	var total Size
	for _, t := range w.ignored {
		total.Files, total.Bytes = total.Files+t.files.Load(), total.Bytes+t.bytes.Load()
	}
	if !total.Exceeds(w.ignoredLimit) {
		return
	}
	slices.SortFunc(w.ignored, func(a, b *tally) int {
		return cmp.Or(cmp.Compare(b.share(w.ignoredLimit), a.share(w.ignoredLimit)), strings.Compare(a.name, b.name))
	})
	for _, t := range w.ignored {
		if !total.Exceeds(w.ignoredLimit) {
			break
		}
		total.Files, total.Bytes = total.Files-t.files.Load(), total.Bytes-t.bytes.Load()
		for _, list := range []*[]string{&w.Shared, &w.Secrets, &w.Unreadable} {
			*list = slices.DeleteFunc(*list, func(name string) bool { return strings.HasPrefix(name, t.name+"/") })
		}
		*t.top = Node{Name: t.top.Name, Stamp: t.top.Stamp, Class: t.top.Class, overBudget: true}
		w.fallBack(t.top, t.name)
	}
}

// fallBack links a dependency directory that is over the budget through, and leaves out anything else.
func (w *walk) fallBack(n *Node, name string) {
	if n.Class == Dependency || n.Class == Shared {
		n.Class, n.Present = Shared, true
		w.list(&w.Shared, name)
		w.list(&w.Linked, name)
	} else {
		w.list(&w.Omitted, name)
	}
}
