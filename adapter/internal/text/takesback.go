package text

import "slices"

// TakesBack reports whether result, taken as a change from later, removes or alters
// a line that later added to earlier, or writes at a place where it deleted some.
func TakesBack(earlier, later, result string) bool {
	if earlier == later {
		return false
	}
	return slices.ContainsFunc(excerpts(withoutBOM(earlier), withoutBOM(later), withoutBOM(result)), func(e excerpt) bool {
		return takesBack(e.texts[0], e.texts[1], e.texts[2])
	})
}

func takesBack(earlier, later, result string) bool {
	lines := func(s string) sequence { return newIndex(s).bareLines() }
	between := lines(later)
	since, made := diff(lines(earlier), between), diff(between, lines(result))
	for len(since) > 0 && len(made) > 0 {
		s, m := since[0], made[0]
		switch {
		case max(s.B0, m.A0) < min(s.B1, m.A1), s.B0 == s.B1 && m.B0 < m.B1 && m.A0 <= s.B0 && s.B0 <= m.A1:
			return true
		case s.B1 <= m.A1:
			since = since[1:]
		default:
			made = made[1:]
		}
	}
	return false
}
