package text

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// A patch puts lines in the place of a range of the base.
type patch struct {
	lineRange
	lines []string
}

func comparePatches(p, q patch) int {
	return cmp.Or(cmp.Compare(p.from, q.from), cmp.Compare(p.to, q.to))
}

// A revision is what one side did to the base, in the ways that it can be read.
type revision struct {
	likely   []patch
	readings [3][]patch // the likely one, and the two extremes
	coarse   []patch    // the likely one, if the blank lines and brackets between its patches match by chance
	edits    int        // lines added and removed
}

func newRevision(base, side []string) (r revision) {
	patches := func(blocks []block) []patch {
		list := make([]patch, len(blocks))
		for i, h := range blocks {
			list[i] = patch{lineRange{h.A0, h.A1}, side[h.B0:h.B1]}
		}
		return list
	}
	al := align(sequenceOf(base), sequenceOf(side))
	blocks := al.blocks()
	r.likely = patches(blocks)
	r.readings = [...][]patch{r.likely, patches(al.removeFirst.blocks()), patches(al.addFirst.blocks())}
	var joined []block
	for _, h := range blocks {
		r.edits += h.A1 - h.A0 + h.B1 - h.B0
		if last := len(joined) - 1; last >= 0 && !slices.ContainsFunc(base[joined[last].A1:h.A0], hasWord) {
			joined[last].A1, joined[last].B1 = h.A1, h.B1
		} else {
			joined = append(joined, h)
		}
	}
	r.coarse = patches(joined)
	return r
}

// hasWord reports whether a line has a letter or a digit. Other lines are often equal by chance.
func hasWord(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func hasText(line string) bool { return strings.TrimSpace(line) != "" }

func sharedPatches(yours, agent []patch) (shared []patch) {
	for _, p := range yours {
		if i, found := slices.BinarySearchFunc(agent, p, comparePatches); found && slices.Equal(p.lines, agent[i].lines) {
			shared = append(shared, p)
		}
	}
	return shared
}

func inOrder(yours, agent []patch) []patch {
	all := slices.Concat(yours, agent)
	slices.SortFunc(all, comparePatches)
	return all
}

// combine applies both sides' patches, unless two overlap or insert at one place, where they have no order.
func combine(base []string, yours, agent []patch) ([]string, bool) {
	all := inOrder(yours, agent)
	for i := 1; i < len(all); i++ {
		if all[i].from < all[i-1].to || all[i].lineRange == all[i-1].lineRange {
			return nil, false
		}
	}
	return patched(base, all), true
}

func patched(base []string, patches []patch) (lines []string) {
	at := 0
	for _, p := range patches {
		lines = append(append(lines, base[at:p.from]...), p.lines...)
		at = p.to
	}
	return append(lines, base[at:]...)
}

// touch reports whether patches of the two sides meet or overlap.
func touch(yours, agent []patch) bool {
	all := inOrder(yours, agent)
	for i := 1; i < len(all); i++ {
		if all[i].from <= all[i-1].to {
			return true
		}
	}
	return false
}
