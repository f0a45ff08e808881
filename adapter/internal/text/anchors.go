package text

import (
	"cmp"
	"slices"
)

// maxAnchors is about how many lines are tried as anchors. Longer texts are sampled.
const maxAnchors = 1 << 14

// An anchor pairs a line that occurs once in a and once in b.
type anchor struct{ a, b int32 }

// betweenAnchors returns the stretches that are left when as many anchors as can be in order are paired.
func betweenAnchors(a, b []symbol) (gaps []block) {
	rest := block{0, len(a), 0, len(b)}
	for _, p := range longestChain(findAnchors(a, b)) {
		gaps = append(gaps, block{rest.A0, int(p.a), rest.B0, int(p.b)})
		rest.A0, rest.B0 = int(p.a)+1, int(p.b)+1
	}
	return append(gaps, rest)
}

// findAnchors returns anchors in the order of b.
func findAnchors(a, b []symbol) (anchors []anchor) {
	stride := uint32(1 + len(a)/maxAnchors)
	inA, inB := uniquePlaces(a, stride), uniquePlaces(b, stride)
	for s, j := range inB {
		if i, found := inA[s]; found && i != repeated && j != repeated {
			anchors = append(anchors, anchor{i, j})
		}
	}
	slices.SortFunc(anchors, func(p, q anchor) int { return cmp.Compare(p.b, q.b) })
	return anchors
}

const repeated = -1

// uniquePlaces maps about one symbol in every stride to its place, or to repeated.
func uniquePlaces(symbols []symbol, stride uint32) map[symbol]int32 {
	places := map[symbol]int32{}
	for i, s := range symbols {
		// Scrambled, or a file of records could have the same field at every stride.
		if (uint32(s)*0x9e3779b1>>8)%stride != 0 {
			continue
		}
		if _, seen := places[s]; seen {
			places[s] = repeated
		} else {
			places[s] = int32(i)
		}
	}
	return places
}

// longestChain returns as many of the anchors as are also in the order of a.
func longestChain(anchors []anchor) []anchor {
	var lowestEnds []int32              // of a chain of each length
	before := make([]int, len(anchors)) // how many anchors can precede each
	for i, p := range anchors {
		before[i], _ = slices.BinarySearch(lowestEnds, p.a)
		if before[i] == len(lowestEnds) {
			lowestEnds = append(lowestEnds, p.a)
		}
		lowestEnds[before[i]] = p.a
	}
	chain := make([]anchor, len(lowestEnds))
	wanted := len(chain) - 1
	for i, p := range slices.Backward(anchors) {
		if before[i] == wanted {
			chain[wanted] = p
			wanted--
		}
	}
	return chain
}
