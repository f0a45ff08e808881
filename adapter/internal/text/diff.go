package text

import (
	"iter"
	"slices"
	"strings"
)

// A block says that the lines a[A0:A1] become b[B0:B1].
type block struct{ A0, A1, B0, B1 int }

// A comparison is the diff of one excerpt of two texts.
type comparison struct {
	a, b         index
	lineA, lineB int     // where it starts in the whole texts
	offset       int     // and how many bytes into a
	blocks       []block // they count lines from there
}

// compare yields the comparisons that make up the diff of a and b.
func compare(a, b string) iter.Seq[comparison] {
	return func(yield func(comparison) bool) {
		at, lineA, lineB := 0, 0, 0
		for _, e := range excerpts(a, b) {
			same := strings.Count(a[at:e.start], "\n")
			c := comparison{a: newIndex(e.texts[0]), b: newIndex(e.texts[1]), lineA: lineA + same, lineB: lineB + same}
			c.offset = e.start
			if c.blocks = diff(c.a.lines(), c.b.lines()); !yield(c) {
				return
			}
			at, lineA, lineB = e.end(), c.lineA+c.a.len(), c.lineB+c.b.len()
		}
	}
}

// replacements yields the removed and the added lines of each block in the diff of a and b.
func replacements(a, b string) iter.Seq2[string, string] {
	return func(yield func(removed, added string) bool) {
		for c := range compare(a, b) {
			for _, h := range c.blocks {
				if !yield(c.a.span(h.A0, h.A1), c.b.span(h.B0, h.B1)) {
					return
				}
			}
		}
	}
}

// Stat counts the lines that are added and removed between a and b.
func Stat(a, b string) (added, removed int) {
	for _, e := range excerpts(a, b) {
		s := align(newIndex(e.texts[0]).lines(), newIndex(e.texts[1]).lines()).addFirst
		for h := range unpaired(s, s) {
			added += h.B1 - h.B0
			removed += h.A1 - h.A0
		}
	}
	return added, removed
}

// diff returns the blocks that turn a into b. They are sorted and never touch.
func diff(a, b sequence) []block { return align(a, b).blocks() }

// A script marks the lines of a that are removed and the lines of b that are
// added. The others pair up in order.
type script struct{ removed, added []bool }

func (s script) blocks() []block { return collect(unpaired(s, s)) }

// collect counts the blocks first, since growing a long list would allocate five times its size.
func collect(blocks iter.Seq[block]) []block {
	n := 0
	for range blocks {
		n++
	}
	return slices.AppendSeq(make([]block, 0, n), blocks)
}

// unpaired yields the stretches between the pairs of lines that both scripts have.
func unpaired(s, t script) iter.Seq[block] {
	return func(yield func(block) bool) {
		var next block
		inS, inT := -1, -1 // the line of b that each script paired last
		for i := range s.removed {
			if !s.removed[i] {
				inS = runEnd(s.added, inS+1)
			}
			if !t.removed[i] {
				inT = runEnd(t.added, inT+1)
			}
			if s.removed[i] || t.removed[i] || inS != inT {
				continue
			}
			if (i > next.A0 || inS > next.B0) && !yield(block{next.A0, i, next.B0, inS}) {
				return
			}
			next.A0, next.B0 = i+1, inS+1
		}
		if next.A0 < len(s.removed) || next.B0 < len(s.added) {
			yield(block{next.A0, len(s.removed), next.B0, len(s.added)})
		}
	}
}

// An alignment holds the two extremes among the shortest scripts from a to b:
// the one that removes as early as it can, and the one that adds as early as it
// can. Every other lies between them, so what these two agree on is certain.
type alignment struct {
	a, b                  sequence
	removeFirst, addFirst script
}

// align is exact unless over exactEdits of the lines that both sides have must
// be added or removed. Past that its scripts are right, but may not be the shortest.
func align(a, b sequence) alignment {
	symbolsA, symbolsB := symbolize(a, b)
	found := search(symbolsA, symbolsB)
	al := alignment{a, b, found.removeFirst, found.addFirst}
	for _, s := range []script{al.removeFirst, al.addFirst} {
		symbolsA.widen(s.removed)
		symbolsB.widen(s.added)
	}
	// A search that was not exact can stop short of the extremes.
	slideUp(a, al.removeFirst.removed)
	slideDown(b, al.removeFirst.added)
	slideDown(a, al.addFirst.removed)
	slideUp(b, al.addFirst.added)
	return al
}

// zones returns the changes, each widened by all the lines that could as well be part of it.
func (al alignment) zones() []block { return collect(unpaired(al.removeFirst, al.addFirst)) }

// blocks returns the changes as a reader would expect them: long lines are kept
// before short ones, and among repeated lines a change stands as low as it can,
// unless it can join another.
func (al alignment) blocks() []block {
	s := script{slices.Clone(al.addFirst.removed), slices.Clone(al.addFirst.added)}
	for z := range unpaired(al.removeFirst, al.addFirst) {
		if al.keptBytes(al.removeFirst, z) > al.keptBytes(al.addFirst, z) {
			copy(s.removed[z.A0:z.A1], al.removeFirst.removed[z.A0:])
			copy(s.added[z.B0:z.B1], al.removeFirst.added[z.B0:])
		}
	}
	gather(al.a, s.removed, s.added)
	gather(al.b, s.added, s.removed)
	return s.blocks()
}

func (al alignment) keptBytes(s script, zone block) (n int) {
	for i := zone.A0; i < zone.A1; i++ {
		if !s.removed[i] {
			n += len(al.a.at(i))
		}
	}
	return n
}
