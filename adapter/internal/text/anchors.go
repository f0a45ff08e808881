package text

import (
	"iter"
	"slices"
)

// betweenAnchors yields the stretches that are left when the lines that occur
// once in a and once in b are paired, as many of them as can be in order.
func betweenAnchors(a, b []symbol) iter.Seq[block] {
	return func(yield func(block) bool) {
		inA, inB := uniquePairs(a, b)
		rest := block{0, len(a), 0, len(b)}
		for n := range longestIncreasing(inA) {
			i, j := int(inA[n]), int(inB[n])
			if !yield(block{i + 1, rest.A1, j + 1, rest.B1}) {
				return
			}
			rest.A1, rest.B1 = i, j
		}
		yield(rest)
	}
}

// uniquePairs returns the places of the symbols that occur once in a and once in b, in the order of b.
func uniquePairs(a, b []symbol) (inA, inB []int32) {
	const repeated = -1
	place := make([]int32, slices.Max(a)+1) // in a, plus one
	for i, s := range a {
		if place[s] == 0 {
			place[s] = int32(i + 1)
		} else {
			place[s] = repeated
		}
	}
	seen, pairs := make([]bool, len(place)), 0
	for _, s := range b {
		switch {
		case place[s] == repeated:
		case seen[s]:
			place[s] = repeated
			pairs--
		default:
			seen[s] = true
			pairs++
		}
	}
	inA, inB = make([]int32, 0, pairs), make([]int32, 0, pairs)
	for j, s := range b {
		if place[s] != repeated {
			inA, inB = append(inA, place[s]-1), append(inB, int32(j))
		}
	}
	return inA, inB
}

// longestIncreasing yields the indexes of a longest increasing subsequence, from last to first.
func longestIncreasing(values []int32) iter.Seq[int] {
	return func(yield func(int) bool) {
		var lowestEnds []int32               // of a subsequence of each length
		before := make([]int32, len(values)) // how many values can precede each
		for i, v := range values {
			n, _ := slices.BinarySearch(lowestEnds, v)
			if before[i] = int32(n); n == len(lowestEnds) {
				lowestEnds = append(lowestEnds, v)
			}
			lowestEnds[n] = v
		}
		wanted := int32(len(lowestEnds) - 1)
		for i, n := range slices.Backward(before) {
			if n != wanted {
				continue
			}
			if !yield(i) {
				return
			}
			wanted--
		}
	}
}
