package text

import (
	"slices"
	"strings"
)

// The lines that Merge writes around a conflict.
const (
	markYours = "<<<<<<< yours"
	markSplit = "======="
	markAgent = ">>>>>>> agent"
)

// Merge makes the change from base to result in current. Where current has
// changed the same lines in another way, both versions are written between
// markers, and counted. Changes on neighbouring lines do not conflict.
//
// Only the content of lines counts as a change. The merged text keeps the BOM
// of current and the bytes of its lines, and new lines take its line ending.
// Bytes that are not UTF-8 are put back where result has U+FFFD in their place.
func Merge(base, current, result string) (merged string, conflicts int) {
	if base == result || current == result {
		return current, 0
	}
	if base == "" && Same(current, "") { // editors show an empty file as one empty line
		return result, 0
	}
	baseLines := bareLines(base)
	yours := newSide(baseLines, current)
	agent := newSide(baseLines, restoreBytes(base, result))
	m := merger{base: baseLines, yours: yours, agent: agent, ending: Ending(current)}
	if !strings.Contains(current, "\n") {
		m.ending = Ending(result)
	}
	for len(yours.hunks)+len(agent.hunks) > 0 {
		m.mergeNext()
	}
	m.keep(len(yours.lines))

	unterminated := lacksFinalNewline(current)
	if lacksFinalNewline(result) != lacksFinalNewline(base) {
		unterminated = lacksFinalNewline(result)
	}
	if last := len(m.out) - 1; unterminated && last >= 0 && bare(m.out[last]) != "" && m.out[last] != markAgent+m.ending {
		m.out[last] = bare(m.out[last])
	}
	return bomOf(current) + strings.Join(m.out, ""), m.conflicts
}

// HasMarkers reports whether s holds a conflict as Merge writes it.
func HasMarkers(s string) bool {
	for line := range strings.Lines(strings.TrimPrefix(s, BOM)) {
		if line = bare(line); line == markYours || line == markAgent {
			return true
		}
	}
	return false
}

func lacksFinalNewline(s string) bool {
	return s != "" && s != BOM && !strings.HasSuffix(s, "\n")
}

// A side is one of the two texts that come from the base.
type side struct {
	lines []string // with their endings
	bare  []string
	hunks []Hunk // from the base, those not merged yet
	shift int    // a base line before hunks[0] is this many lines further down here
}

func newSide(base []string, s string) *side {
	lines := Lines(strings.TrimPrefix(s, BOM))
	stripped := mapLines(lines, bare)
	return &side{lines: lines, bare: stripped, hunks: Diff(base, stripped)}
}

func (s *side) pop() Hunk {
	h := s.hunks[0]
	s.hunks, s.shift = s.hunks[1:], h.B1-h.A1
	return h
}

// precedes reports whether the next hunk of s comes before that of other.
func (s *side) precedes(other *side) bool {
	if len(s.hunks) == 0 || len(other.hunks) == 0 {
		return len(s.hunks) > 0
	}
	a, b := s.hunks[0], other.hunks[0]
	return a.A0 < b.A0 || a.A0 == b.A0 && a.A1 <= b.A1
}

type merger struct {
	base         []string
	yours, agent *side
	ending       string
	out          []string // every line has an ending
	kept         int      // how many lines of yours are dealt with
	conflicts    int
}

// mergeNext merges the first hunk that is left, with all that collide with it.
func (m *merger) mergeNext() {
	lead, other := m.yours, m.agent
	if !lead.precedes(other) {
		lead, other = other, lead
	}
	start := lead.hunks[0].A0
	y0, a0 := start+m.yours.shift, start+m.agent.shift
	reach, alone := lead.pop(), true // reach is the hunk of lead that ends last
	for len(other.hunks) > 0 && m.collide(reach, lead, other.hunks[0], other) {
		alone = false
		if h := other.pop(); h.A1 > reach.A1 {
			reach, lead, other = h, other, lead
		}
	}
	if alone && lead == m.yours {
		return
	}
	y1, a1 := reach.A1+m.yours.shift, reach.A1+m.agent.shift
	yours, agent := m.yours.bare[y0:y1], m.agent.bare[a0:a1]
	switch {
	case alone:
		m.keep(y0)
		m.add(agent...)
		m.kept = y1
	case !slices.Equal(yours, agent):
		head, tail := commonEnds(yours, agent)
		m.keep(y0 + head)
		m.add(markYours)
		m.keep(y1 - tail)
		m.add(markSplit)
		m.add(agent[head : len(agent)-tail]...)
		m.add(markAgent)
		m.conflicts++
	}
}

// collide reports whether two hunks, of which first does not start later,
// cannot simply be written one after the other.
func (m *merger) collide(first Hunk, firstSide *side, second Hunk, secondSide *side) bool {
	if second.A0 != first.A1 {
		return second.A0 < first.A1
	}
	if first.A0 == second.A1 {
		return true // two insertions at one place have no order
	}
	// An insertion or a deletion may be one that its neighbour makes too.
	oldA, oldB := m.base[first.A0:first.A1], m.base[second.A0:second.A1]
	newA, newB := firstSide.bare[first.B0:first.B1], secondSide.bare[second.B0:second.B1]
	return len(oldA) == 0 && startsWith(newB, newA) || len(oldB) == 0 && endsWith(newA, newB) ||
		len(newA) == 0 && startsWith(oldB, oldA) || len(newB) == 0 && endsWith(oldA, oldB)
}

// startsWith and endsWith do not count a match of blank lines alone.
func startsWith(lines, part []string) bool {
	return slices.Equal(lines[:min(len(part), len(lines))], part) && !isBlank(part)
}

func endsWith(lines, part []string) bool {
	return slices.Equal(lines[max(0, len(lines)-len(part)):], part) && !isBlank(part)
}

func isBlank(lines []string) bool {
	return strings.TrimSpace(strings.Join(lines, "")) == ""
}

// keep copies the lines of yours up to end.
func (m *merger) keep(end int) {
	for _, line := range m.yours.lines[m.kept:end] {
		if strings.HasSuffix(line, "\n") {
			m.out = append(m.out, line)
		} else {
			m.add(line)
		}
	}
	m.kept = end
}

func (m *merger) add(lines ...string) {
	for _, line := range lines {
		if strings.HasSuffix(line, "\r") { // or it would be taken for part of the ending
			m.out = append(m.out, line+"\r\n")
		} else {
			m.out = append(m.out, line+m.ending)
		}
	}
}

// TakesBack reports whether result, taken as a change from later, removes or alters
// a line that later added to earlier, or writes at a place where it deleted some.
func TakesBack(earlier, later, result string) bool {
	if earlier == later {
		return false
	}
	between := bareLines(later)
	since, made := Diff(bareLines(earlier), between), Diff(between, bareLines(result))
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
