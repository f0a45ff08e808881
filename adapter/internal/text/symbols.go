package text

import (
	"hash/maphash"
	"slices"
)

// A symbol stands for the text of a line. It is the number of the first line of a with that text.
type symbol = int32

// symbols is one side of a diff, less the lines that the other side does not
// have. Leaving those out makes a rewrite of a whole file as cheap as a small edit.
type symbols struct {
	shared   []symbol
	isShared []bool // for each line
}

func symbolize(a, b sequence) (symbols, symbols) {
	table := newLineTable(a)
	all := make([]symbol, a.len)
	for i := range all {
		slot := table.slot(a.at(i))
		if *slot == 0 {
			*slot = symbol(i + 1)
		}
		all[i] = *slot - 1
	}
	ofA := symbols{all[:0], make([]bool, a.len)}
	ofB := symbols{make([]symbol, 0, b.len), make([]bool, b.len)}
	for j := range b.len {
		if s := *table.slot(b.at(j)) - 1; s >= 0 {
			ofB.shared = append(ofB.shared, s)
			ofA.isShared[s], ofB.isShared[j] = true, true
		}
	}
	for i, s := range all {
		if ofA.isShared[s] {
			ofA.shared, ofA.isShared[i] = append(ofA.shared, s), true
		}
	}
	return ofA, ofB
}

// newMarks returns marks for the shared lines, with room for the others.
func (s symbols) newMarks() []bool { return make([]bool, len(s.isShared)) }

// widen moves the marks of the shared lines to their places among all lines, and marks the others.
func (s symbols) widen(marked []bool) {
	n := len(s.shared)
	for i, isShared := range slices.Backward(s.isShared) {
		if isShared {
			n--
		}
		marked[i] = !isShared || marked[n]
	}
}

// A lineTable is a hash table of lines. It takes 6 bytes for a line, where a map takes about 40.
type lineTable struct {
	lines sequence
	seed  maphash.Seed
	slots []symbol // a symbol plus one, or zero if free
}

func newLineTable(lines sequence) lineTable {
	return lineTable{lines, maphash.MakeSeed(), make([]symbol, lines.len*3/2+1)}
}

// slot returns the slot that holds line, or the free one that should.
func (t lineTable) slot(line string) *symbol {
	i := int(maphash.String(t.seed, line) % uint64(len(t.slots)))
	for t.slots[i] != 0 && t.lines.at(int(t.slots[i]-1)) != line {
		if i++; i == len(t.slots) {
			i = 0
		}
	}
	return &t.slots[i]
}
