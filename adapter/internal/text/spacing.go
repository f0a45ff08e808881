package text

import (
	"regexp"
	"slices"
	"strings"
)

// MergeOverSpacing is [Merge] for taking a change back after a formatter has run.
// Where current differs from base in white space alone, line breaks included,
// and result changes those lines too, result wins. Elsewhere the spacing of current stays,
// and the lines of result are indented as the lines around them now are.
func MergeOverSpacing(base, current, result string) (merged string, conflicts int) {
	return mergeWith(method{reconcileOverSpacing, markRestored}, base, current, result)
}

// SameButForSpacing is [Same] for texts that may also differ in any white space.
func SameButForSpacing(a, b string) bool {
	return a == b || squeeze(withoutBOM(a)) == squeeze(withoutBOM(b))
}

func reconcileOverSpacing(base, yours, agent []string) ([]string, bool) {
	agentPatches := newRevision(base, agent).likely
	var edits, kept []patch
	for _, p := range patchesByTokens(base, yours) {
		if squeeze(base[p.from:p.to]...) != squeeze(p.lines...) {
			edits, kept = appendPatch(edits, p), appendPatch(kept, p)
		} else if !givesWay(p, agentPatches) {
			kept = appendPatch(kept, p)
		}
	}
	// What is more than spacing must merge by the usual rules.
	want, ok := agent, true
	if len(edits) > 0 {
		want, ok = reconcile(base, patched(base, edits), agent)
	}
	if got, combined := combine(base, edits, agentPatches); !ok || !combined || !slices.Equal(got, want) {
		return reconcile(base, yours, agent)
	}
	return combine(base, kept, reindented(agentPatches, indentsOf(base, kept, agentPatches)))
}

// indentsOf tells what each indentation has become on the lines of base that are not replaced,
// given the patches to those. It is nil if one indentation has become two.
func indentsOf(base []string, patches, replaced []patch) map[string]string {
	now := slices.Clone(base)
	for _, p := range slices.Concat(patches, replaced) {
		clear(now[p.from:p.to])
	}
	for _, p := range patches {
		if p.from < p.to && len(p.lines) > 0 && squeeze(base[p.from:p.to]...) == squeeze(p.lines...) {
			now[p.from] = p.lines[0]
		}
	}
	indents := map[string]string{"": ""}
	for i, line := range base {
		if isBlank(line) || isBlank(now[i]) {
			continue
		}
		if known, ok := indents[indentOf(line)]; ok && known != indentOf(now[i]) {
			return nil
		}
		indents[indentOf(line)] = indentOf(now[i])
	}
	return indents
}

// reindented returns the patches as they are, unless indents has the indentation of all their lines.
func reindented(patches []patch, indents map[string]string) []patch {
	moved := make([]patch, len(patches))
	for i, p := range patches {
		moved[i] = patch{p.lineRange, slices.Clone(p.lines)}
		for j, line := range p.lines {
			if isBlank(line) {
				continue
			}
			indent, ok := indents[indentOf(line)]
			if !ok {
				return patches
			}
			moved[i].lines[j] = indent + line[len(indentOf(line)):]
		}
	}
	return moved
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// squeeze joins texts and leaves out their white space.
func squeeze(texts ...string) string {
	var out strings.Builder
	for _, s := range texts {
		for field := range strings.FieldsSeq(s) {
			out.WriteString(field)
		}
	}
	return out.String()
}

// appendPatch joins insertions at one place, which would otherwise have no order.
func appendPatch(patches []patch, p patch) []patch {
	if last := len(patches) - 1; last >= 0 && patches[last].lineRange == p.lineRange {
		patches[last].lines = append(patches[last].lines, p.lines...)
		return patches
	}
	return append(patches, patch{p.lineRange, slices.Clip(p.lines)})
}

// givesWay reports whether a change of spacing overlaps one of the patches, or adds blank lines beside it.
func givesWay(spacing patch, patches []patch) bool {
	first, _ := slices.BinarySearchFunc(patches, spacing.from, func(p patch, line int) int { return p.to - line })
	for _, p := range patches[first:] {
		if p.from > spacing.to {
			break
		}
		if spacing.from == spacing.to || p.from < spacing.to && spacing.from < p.to {
			return true
		}
	}
	return false
}

// patchesByTokens returns the change from base to side in the smallest parts that it
// can. It compares tokens, not lines, and cuts wherever both texts have a line break.
func patchesByTokens(base, side []string) (patches []patch) {
	tokensA, startsA := tokenize(base)
	tokensB, startsB := tokenize(side)
	lastI, lastJ := 0, 0
	cut := func(i, j int) {
		if !slices.Equal(base[lastI:i], side[lastJ:j]) {
			patches = append(patches, patch{lineRange{lastI, i}, side[lastJ:j]})
		}
		lastI, lastJ = i, j
	}
	x, y := 0, 0
	end := block{len(tokensA), len(tokensA), len(tokensB), len(tokensB)}
	for _, h := range append(diff(sequenceOf(tokensA), sequenceOf(tokensB)), end) {
		for ; x <= h.A0; x, y = x+1, y+1 {
			i, foundI := slices.BinarySearch(startsA, x)
			j, foundJ := slices.BinarySearch(startsB, y)
			if !foundI || !foundJ {
				continue
			}
			i, j = max(i, lastI), max(j, lastJ)
			cut(i, j)
			// Blank lines start at the same token as the line after them.
			for nextStartsAt(startsA, i, x) || nextStartsAt(startsB, j, y) {
				if nextStartsAt(startsA, i, x) {
					i++
				}
				if nextStartsAt(startsB, j, y) {
					j++
				}
				cut(i, j)
			}
		}
		x, y = h.A1, h.B1
	}
	cut(len(base), len(side))
	return patches
}

func nextStartsAt(starts []int, line, at int) bool {
	return line+1 < len(starts) && starts[line+1] == at
}

var token = regexp.MustCompile(`[\pL\pN_]+|\S`)

// tokenize returns the words and signs of the lines, and how many come before each line and before the end.
func tokenize(lines []string) (tokens []string, starts []int) {
	for _, line := range lines {
		starts = append(starts, len(tokens))
		tokens = append(tokens, token.FindAllString(line, -1)...)
	}
	return tokens, append(starts, len(tokens))
}
