package text

import (
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// A Hunk says that the lines a[A0:A1] become b[B0:B1].
type Hunk struct{ A0, A1, B0, B1 int }

// Diff returns the hunks that turn a into b. They are sorted and never touch.
// If a search takes over a second, they are still right but not the smallest.
func Diff(a, b []string) []Hunk {
	head, tail := commonEnds(a, b)
	var hunks []Hunk
	i, j := head, head
	keep := func(x, y int) {
		if x > i || y > j {
			hunks = append(hunks, Hunk{i, x, j, y})
		}
		i, j = x+1, y+1
	}
	matchLines(a[head:len(a)-tail], b[head:len(b)-tail], func(x, y int) { keep(head+x, head+y) })
	keep(len(a)-tail, len(b)-tail)
	return slideDown(hunks, a, b)
}

// Stat counts the lines that are added and removed between a and b.
func Stat(a, b string) (added, removed int) {
	for _, h := range Diff(Lines(a), Lines(b)) {
		added += h.B1 - h.B0
		removed += h.A1 - h.A0
	}
	return added, removed
}

// commonEnds counts the lines that a and b both start with, and both end with.
func commonEnds(a, b []string) (head, tail int) {
	n := min(len(a), len(b))
	for head < n && a[head] == b[head] {
		head++
	}
	for tail < n-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// matchLines calls match, in order, for each pair of lines that stays.
// Lines that only one side has are left out of the search, which makes a
// rewrite of a whole file as cheap as a small edit.
func matchLines(a, b []string, match func(i, j int)) {
	if len(a) == 0 || len(b) == 0 {
		return
	}
	// The library compares runes, so each line gets one from above the surrogates.
	const first, count = 0x10000, utf8.MaxRune - 0x10000
	symbols := make(map[string]rune, len(a))
	for _, line := range a {
		symbols[line] = 0
	}
	var runesA, runesB []rune
	var indexA, indexB []int
	for j, line := range b {
		symbol, shared := symbols[line]
		if !shared {
			continue
		}
		if symbol == 0 {
			symbol = rune(first + j%count)
			symbols[line] = symbol
		}
		runesB, indexB = append(runesB, symbol), append(indexB, j)
	}
	for i, line := range a {
		if symbol := symbols[line]; symbol != 0 {
			runesA, indexA = append(runesA, symbol), append(indexA, i)
		}
	}
	for _, d := range diffmatchpatch.New().DiffMainRunes(runesA, runesB, false) {
		n := utf8.RuneCountInString(d.Text)
		for k := 0; d.Type == diffmatchpatch.DiffEqual && k < n; k++ {
			if a[indexA[k]] == b[indexB[k]] { // symbols repeat after a million lines
				match(indexA[k], indexB[k])
			}
		}
		if d.Type != diffmatchpatch.DiffInsert {
			indexA = indexA[n:]
		}
		if d.Type != diffmatchpatch.DiffDelete {
			indexB = indexB[n:]
		}
	}
}

// slideDown moves each insertion and deletion as far down as repeated lines
// allow, so that the same edit gives the same hunk on both sides of a merge.
func slideDown(hunks []Hunk, a, b []string) []Hunk {
	slid := hunks[:0]
	for n, h := range hunks {
		limit := len(a)
		if n+1 < len(hunks) {
			limit = hunks[n+1].A0
		}
		for h.A1 < limit && (h.A0 == h.A1 && b[h.B0] == b[h.B1] || h.B0 == h.B1 && a[h.A0] == a[h.A1]) {
			h = Hunk{h.A0 + 1, h.A1 + 1, h.B0 + 1, h.B1 + 1}
		}
		if n+1 < len(hunks) && h.A1 == limit {
			hunks[n+1].A0, hunks[n+1].B0 = h.A0, h.B0
			continue
		}
		slid = append(slid, h)
	}
	return slid
}
