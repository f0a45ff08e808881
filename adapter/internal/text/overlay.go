package text

import "strings"

// Overlay makes in current the changes of whole lines that lead from base to result. Unlike
// [Merge] it knows no conflict: where both have written, it keeps both, with current's lines first.
// It removes only lines that current has as base had them. Every line must have its ending.
func Overlay(base, current, result string) string {
	if current == base || current == result {
		return result
	}
	lines := strings.SplitAfter(base, "\n")
	removed := make([]bool, len(lines))
	insertions := func(changed string) map[int]string {
		inserted := map[int]string{}
		for c := range compare(base, changed) {
			for _, h := range c.blocks {
				inserted[c.lineA+h.A0] += c.b.span(h.B0, h.B1)
				for i := h.A0; i < h.A1; i++ {
					removed[c.lineA+i] = true
				}
			}
		}
		return inserted
	}
	first, second := insertions(current), insertions(result)
	var merged strings.Builder
	for i, line := range lines {
		merged.WriteString(first[i] + strings.TrimPrefix(second[i], first[i]))
		if !removed[i] {
			merged.WriteString(line)
		}
	}
	return merged.String()
}

// Union returns current with the lines of base that it lacks put back. Every line must have its ending.
func Union(base, current string) string {
	lines := strings.SplitAfter(current, "\n")
	for c := range compare(base, current) {
		for _, h := range c.blocks {
			lines[c.lineB+h.B0] = c.a.span(h.A0, h.A1) + lines[c.lineB+h.B0]
		}
	}
	return strings.Join(lines, "")
}
