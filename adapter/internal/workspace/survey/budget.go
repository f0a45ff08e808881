package survey

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"acpbridge/adapter/internal/workspace/disk"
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

func (s Size) plus(other Size) Size { return Size{s.Files + other.Files, s.Bytes + other.Bytes} }

// share returns how much of a limit s takes.
func (s Size) share(limit Size) float64 {
	return max(float64(s.Files)/float64(limit.Files), float64(s.Bytes)/float64(limit.Bytes))
}

// A tally counts what a walk has met, so that it can stop at a limit.
// An ignored directory whose parent is not ignored has a tally of its own.
type tally struct {
	files, bytes atomic.Int64
	isIgnored    bool
}

func (t *tally) add(bytes int64) Size { return Size{t.files.Add(1), t.bytes.Add(bytes)} }

func (t *tally) size() Size { return Size{t.files.Load(), t.bytes.Load()} }

// A top is an ignored entry whose parent is not ignored.
type top struct {
	node *Node
	name string
	size Size
}

// keepWithinBudget takes the largest ignored entries out of the survey until the rest fit.
func (s *Survey) keepWithinBudget() {
	total := s.Root.summary().ignored
	if !total.Exceeds(s.ignoredLimit) {
		return
	}
	tops := s.Root.takeTops(".")
	slices.SortFunc(tops, func(a, b top) int {
		return cmp.Or(cmp.Compare(b.size.share(s.ignoredLimit), a.size.share(s.ignoredLimit)), strings.Compare(a.name, b.name))
	})
	for _, t := range tops {
		if !total.Exceeds(s.ignoredLimit) {
			break
		}
		total = total.plus(Size{-t.size.Files, -t.size.Bytes})
		*t.node = Node{Name: t.node.Name, Stamp: t.node.Stamp, Class: t.node.Class, byIndex: t.node.byIndex, overBudget: true}
		t.node.fallBack()
		s.changed.Add(t.name)
	}
}

// takeTops lists the tops below the directory n, and drops the summaries that count them.
func (n *Node) takeTops(dir string) (tops []top) {
	n.dir.below = nil
	for i := range n.Children {
		switch child := &n.Children[i]; {
		case child.Class.IsIgnored():
			tops = append(tops, top{child, disk.Join(dir, child.Name), child.summary().ignored})
		case child.dir != nil:
			tops = append(tops, child.takeTops(disk.Join(dir, child.Name))...)
		}
	}
	return tops
}

// fallBack links a dependency directory that is over the budget through, and leaves out anything else.
func (n *Node) fallBack() {
	if n.remark = omitted; n.Class == Dependency || n.Class == Shared {
		n.Class, n.Present, n.remark = Shared, true, linked
	}
}
