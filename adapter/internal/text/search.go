package text

import "slices"

// A search that looks d edits ahead costs at most d steps for each line. So
// these limits bound the work, and the outcome depends on the texts alone.
const (
	exactEdits   = 1024    // how far the first search of a stretch looks
	minLookahead = 64      // how far later ones look, in the longest texts
	searchSteps  = 1 << 24 // shorter texts look as far as this pays for
)

// extremes is a pair of scripts as in an alignment.
type extremes struct {
	removeFirst, addFirst script
	edits                 int
}

// search finds the scripts from a to b. If they are too far apart to do so
// exactly, it takes the shorter of two guesses: going step by step is good at
// many small changes, and going by anchors at large ones.
func search(a, b symbols) extremes {
	s := &searcher{a: a.shared, b: b.shared}
	whole := block{0, len(s.a), 0, len(s.b)}
	s.extremes = blankExtremes(a, b)
	if s.finish(whole) {
		return s.extremes
	}
	s.approximate(whole)
	stepwise, gaps := s.extremes, betweenAnchors(s.a, s.b)
	if len(gaps) == 1 {
		return stepwise
	}
	s.extremes = blankExtremes(a, b)
	for _, gap := range gaps {
		if !s.finish(gap) {
			s.approximate(gap)
		}
		if s.edits >= stepwise.edits {
			return stepwise
		}
	}
	return s.extremes
}

func blankExtremes(a, b symbols) extremes {
	return extremes{removeFirst: script{a.newMarks(), b.newMarks()}, addFirst: script{a.newMarks(), b.newMarks()}}
}

// A searcher runs Myers's algorithm on stretches of a and b, and marks what it finds.
// A point (x, y) has passed x lines of a and y lines of b, and lies on the diagonal x-y.
type searcher struct {
	extremes
	a, b []symbol
	// furthest has a row for each number of edits d, with the greatest x that
	// they reach on the diagonals -d, -d+2, ..., d.
	furthest []int32
}

// finish marks the shortest scripts for a stretch, unless they have over exactEdits.
func (s *searcher) finish(in block) bool {
	edits, done := s.explore(in, exactEdits)
	if done {
		s.mark(in, in.A1-in.A0, in.B1-in.B0, edits)
	}
	return done
}

// approximate marks scripts for a stretch of any size. It looks some edits
// ahead, goes half the way to the furthest point, and looks again from there.
func (s *searcher) approximate(in block) {
	head, tail := commonEnds(in.A1-in.A0, in.B1-in.B0, func(x, y int) bool { return s.a[in.A0+x] == s.b[in.B0+y] })
	in = block{in.A0 + head, in.A1 - tail, in.B0 + head, in.B1 - tail}
	lookahead := min(exactEdits, max(minLookahead, searchSteps/(len(s.a)+len(s.b))))
	for {
		edits, done := s.explore(in, lookahead)
		if done {
			s.mark(in, in.A1-in.A0, in.B1-in.B0, edits)
			return
		}
		x, y := s.bestPoint(in, edits)
		for edits = s.distance(x, y, edits); edits > lookahead/2; {
			x, y, edits = s.stepBack(x, y, edits)
		}
		s.mark(in, x, y, edits)
		in.A0, in.B0 = in.A0+x, in.B0+y
	}
}

// explore fills furthest until it reaches the end of the stretch, or the limit.
func (s *searcher) explore(in block, limit int) (edits int, done bool) {
	a, b := s.a[in.A0:in.A1], s.b[in.B0:in.B1]
	s.furthest = s.furthest[:0]
	for d := 0; d <= limit; d++ {
		start := len(s.furthest)
		if start+d+1 > cap(s.furthest) {
			s.furthest = slices.Grow(s.furthest, 3*start+d+1)
		}
		s.furthest = s.furthest[:start+d+1]
		previous, row := s.furthest[start-d:start], s.furthest[start:]
		for i := range row {
			x, k := 0, 2*i-d
			if i > 0 {
				x = int(previous[i-1]) + 1
			}
			if i < d {
				x = max(x, int(previous[i]))
			}
			end := min(len(a), len(b)+k)
			for x < end && x >= k && a[x] == b[x-k] {
				x++
			}
			row[i] = int32(min(x, end))
		}
		if s.reaches(len(a), len(b), d) {
			return d, true
		}
	}
	return limit, false
}

// reaches reports whether d edits, or fewer by an even number, lead to a point.
func (s *searcher) reaches(x, y, d int) bool {
	k := x - y
	return min(x, y) >= 0 && -d <= k && k <= d && (k+d)%2 == 0 && x <= int(s.furthest[d*(d+1)/2+(k+d)/2])
}

// distance returns the fewest edits that lead to a point which d edits reach.
func (s *searcher) distance(x, y, d int) int {
	for s.reaches(x, y, d-2) {
		d -= 2
	}
	return d
}

// bestPoint returns the point that passes the most lines in d edits. Of several,
// it takes the one whose diagonal is nearest to that of the end.
func (s *searcher) bestPoint(in block, d int) (x, y int) {
	goal := (in.A1 - in.A0) - (in.B1 - in.B0)
	for i, reach := range s.furthest[d*(d+1)/2:] {
		k := 2*i - d
		px, py := int(reach), int(reach)-k
		if min(px, py) >= 0 && (px+py > x+y || px+py == x+y && k <= goal) {
			x, y = px, py
		}
	}
	return x, y
}

// stepBack returns the point before (x, y) on a shortest way to it, and its distance.
func (s *searcher) stepBack(x, y, d int) (int, int, int) {
	switch {
	case s.reaches(x-1, y, d-1):
		return x - 1, y, d - 1
	case s.reaches(x, y-1, d-1):
		return x, y - 1, d - 1
	}
	return x - 1, y - 1, d
}

// mark records both extreme ways from the start of a stretch to a point at distance d.
func (s *searcher) mark(in block, x, y, d int) {
	s.markWay(s.removeFirst, in, x, y, d, true)
	s.markWay(s.addFirst, in, x, y, d, false)
	s.edits += d
}

func (s *searcher) markWay(way script, in block, x, y, d int, addLast bool) {
	for d > 0 {
		canRemove, canAdd := s.reaches(x-1, y, d-1), s.reaches(x, y-1, d-1)
		canKeep := min(x, y) > 0 && s.a[in.A0+x-1] == s.b[in.B0+y-1]
		switch {
		case canAdd && (addLast || !canRemove && !canKeep):
			y, d = y-1, d-1
			way.added[in.B0+y] = true
		case canRemove && (!addLast || !canKeep):
			x, d = x-1, d-1
			way.removed[in.A0+x] = true
		default:
			x, y = x-1, y-1
		}
	}
}
