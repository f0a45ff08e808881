package text

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func randomLines(r *rand.Rand, n, kinds int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = strconv.Itoa(r.IntN(kinds))
	}
	return lines
}

// checkBlocks checks that the blocks turn a into b, and returns how many lines they add and remove.
func checkBlocks(t *testing.T, a, b []string, blocks []block) (edits int) {
	t.Helper()
	var got []string
	at := 0
	for n, h := range blocks {
		if n > 0 && h.A0 <= at || h.A0 == h.A1 && h.B0 == h.B1 {
			t.Fatalf("from %.80q to %.80q: block %v is empty or touches the one before", a, b, h)
		}
		got, at = append(append(got, a[at:h.A0]...), b[h.B0:h.B1]...), h.A1
		edits += h.A1 - h.A0 + h.B1 - h.B0
	}
	if got = append(got, a[at:]...); !slices.Equal(got, b) {
		t.Fatalf("from %q to %q: the blocks give %q", a, b, got)
	}
	return edits
}

// commonLengths is the slow and obvious table of the longest common subsequences of a[:i] and b[:j].
func commonLengths(a, b []string) [][]int {
	table := [][]int{make([]int, len(b)+1)}
	for i := range a {
		row := make([]int, len(b)+1)
		for j := range b {
			if row[j+1] = max(row[j], table[i][j+1]); a[i] == b[j] {
				row[j+1] = table[i][j] + 1
			}
		}
		table = append(table, row)
	}
	return table
}

func reversed(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}

// The scripts are the shortest, and a line is outside the zones just when all shortest scripts pair it alike.
func TestAlignmentIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		a, b := randomLines(r, r.IntN(14), 5), randomLines(r, r.IntN(14), 5)
		al := align(sequenceOf(a), sequenceOf(b))
		before, after := commonLengths(a, b), commonLengths(reversed(a), reversed(b))
		longest := before[len(a)][len(b)]
		for _, blocks := range [][]block{al.blocks(), al.removeFirst.blocks(), al.addFirst.blocks()} {
			if got, want := checkBlocks(t, a, b, blocks), len(a)+len(b)-2*longest; got != want {
				t.Fatalf("from %q to %q: %d edits, want %d", a, b, got, want)
			}
		}
		choices := make([]int, longest) // for the first pair, the second, and so on
		for i := range a {
			for j := range b {
				if a[i] == b[j] && before[i][j]+1+after[len(a)-i-1][len(b)-j-1] == longest {
					choices[before[i][j]]++
				}
			}
		}
		certain := len(slices.DeleteFunc(choices, func(n int) bool { return n > 1 }))
		if got, want := checkBlocks(t, a, b, al.zones()), len(a)+len(b)-2*certain; got != want {
			t.Fatalf("from %q to %q: the zones %v have %d lines, want %d", a, b, al.zones(), got, want)
		}
	}
}

func TestDistantTextsGetANearlyShortestScript(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, tt := range []struct{ a, b, kinds int }{{2500, 2500, 4}, {2000, 2000, 500}, {40, 4000, 3}, {4000, 300, 20}} {
		a, b := randomLines(r, tt.a, tt.kinds), randomLines(r, tt.b, tt.kinds)
		al := align(sequenceOf(a), sequenceOf(b))
		checkBlocks(t, a, b, al.zones())
		shortest := len(a) + len(b) - 2*commonLengths(a, b)[len(a)][len(b)]
		if got := checkBlocks(t, a, b, al.blocks()); shortest <= exactEdits || got > shortest*11/10 {
			t.Errorf("%v: %d edits, where the fewest are %d", tt, got, shortest)
		}
	}
}
