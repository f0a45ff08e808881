package text

import "strings"

// The lines that Merge writes around a conflict.
const (
	markYours    = "<<<<<<< yours"
	markSplit    = "======="
	markAgent    = ">>>>>>> agent"
	markRestored = ">>>>>>> restored" // where a change is taken back, the other lines need not be the agent's
)

// Merge makes the change from base to result in current. Where current has
// changed the same lines in another way, both versions are written between
// markers, and counted. Changes on neighbouring lines do not conflict, unless
// the outcome depends on how the lines are paired, or would repeat a new line.
//
// Only the content of lines counts as a change. The merged text keeps the BOM
// of current and the bytes of its lines, and new lines take its line ending.
// Bytes that are not UTF-8 are put back as by [KeepBytes].
func Merge(base, current, result string) (merged string, conflicts int) {
	return mergeWith(method{reconcile, markAgent}, base, current, result)
}

// A method deals with a region that both sides changed in different ways.
type method struct {
	reconcile func(base, yours, agent []string) (merged []string, ok bool)
	markEnd   string // of a conflict
}

func mergeWith(how method, base, current, result string) (merged string, conflicts int) {
	if base == result || current == result {
		return current, 0
	}
	result, _ = restoreBytes(base, result)
	return mergeLines(how, base, current, result)
}

func mergeLines(how method, base, current, result string) (merged string, conflicts int) {
	// Editors show an empty file as one empty line.
	if base == "" && Same(current, "") || current == base && bomOf(base) == bomOf(result) && sameEndings(base, result) {
		return result, 0
	}
	m := merger{method: how, ending: Ending(current)}
	if !strings.Contains(current, "\n") {
		m.ending = Ending(result)
	}
	m.out.Grow(mergedSize(base, current, result, m.ending))
	m.out.WriteString(bomOf(current))
	m.merge(withoutBOM(base), withoutBOM(current), withoutBOM(result))

	unterminated := lacksFinalNewline(current)
	if lacksFinalNewline(result) != lacksFinalNewline(base) {
		unterminated = lacksFinalNewline(result)
	}
	merged = m.out.String()
	if open := bare(merged); unterminated && lacksFinalNewline(open) && !strings.HasSuffix(open, "\n"+how.markEnd) {
		merged = open
	}
	return merged, m.conflicts
}

// mergedSize guesses generously, since a large text that outgrows its room is copied again.
func mergedSize(base, current, result, ending string) int {
	const forConflicts = 1024
	gained := len(result) - len(base)
	if ending == "\r\n" {
		gained += strings.Count(result, "\n") - strings.Count(result, "\r\n")
	}
	return len(current) + max(0, gained) + forConflicts
}

// HasMarkers reports whether s holds a conflict as Merge writes it.
func HasMarkers(s string) bool {
	for line := range strings.Lines(withoutBOM(s)) {
		if line = bare(line); line == markYours || line == markAgent || line == markRestored {
			return true
		}
	}
	return false
}

// A merger writes a merged text, in which every line has an ending.
type merger struct {
	method
	out       strings.Builder
	ending    string
	yours     index // of the excerpt that is being merged
	done      int   // how many lines of yours are dealt with
	conflicts int
}

func (m *merger) merge(base, current, result string) {
	at := 0
	for _, e := range excerpts(current, base, result) {
		m.copy(current[at:e.start])
		m.mergeExcerpt(e.texts[1], e.texts[0], e.texts[2])
		at = e.end()
	}
	m.copy(current[at:])
}

func (m *merger) mergeExcerpt(baseText, current, result string) {
	if result == baseText {
		m.copy(current)
		return
	}
	m.yours, m.done = newIndex(current), 0
	base, yours, agent := newIndex(baseText).bareLines(), m.yours.bareLines(), newIndex(result).bareLines()
	var yourZones []block
	if current != baseText {
		yourZones = align(base, yours).zones()
	}
	for r := range regions(base, yourZones, align(base, agent).zones()) {
		switch {
		case r.byYou && r.byAgent:
			m.mergeRegion(r.yours.from, base.part(r.base), yours.part(r.yours), agent.part(r.agent))
		case r.byAgent:
			m.replace(r.yours.from, yours.part(r.yours), agent.part(r.agent))
		}
	}
	m.keep(yours.len)
}

// maxReconciled is the most lines that a region may have to be merged, if both sides changed it.
const maxReconciled = 250_000

// mergeRegion merges a region that both sides changed. Its lines of yours begin at start.
func (m *merger) mergeRegion(start int, base, yours, agent sequence) {
	head, tail := commonEnds(yours.len, agent.len, func(i, j int) bool { return yours.at(i) == agent.at(j) })
	if head == max(yours.len, agent.len) {
		return
	}
	if max(base.len, yours.len, agent.len) <= maxReconciled {
		if merged, ok := m.reconcile(base.list(), yours.list(), agent.list()); ok {
			m.replace(start, yours, sequenceOf(merged))
			return
		}
	}
	m.keep(start + head)
	m.add(markYours)
	m.keep(start + yours.len - tail)
	m.add(markSplit)
	m.addAll(agent.part(lineRange{head, agent.len - tail}))
	m.add(m.markEnd)
	m.conflicts++
}

// replace writes merged for the lines of yours that begin at start. Those that stay keep their endings.
func (m *merger) replace(start int, yours, merged sequence) {
	blocks := []block{{0, yours.len, 0, merged.len}}
	if !sameEndings(m.yours.span(start, start+yours.len), m.ending) {
		blocks = diff(yours, merged)
	}
	for _, h := range blocks {
		m.keep(start + h.A0)
		m.addAll(merged.part(lineRange{h.B0, h.B1}))
		m.done = start + h.A1
	}
}

// keep copies the lines of yours up to end.
func (m *merger) keep(end int) {
	m.copy(m.yours.span(m.done, end))
	m.done = end
}

func (m *merger) copy(lines string) {
	ended := strings.LastIndexByte(lines, '\n') + 1
	m.out.WriteString(lines[:ended])
	if ended < len(lines) {
		m.add(lines[ended:])
	}
}

func (m *merger) addAll(lines sequence) {
	for i := range lines.len {
		m.add(lines.at(i))
	}
}

func (m *merger) add(line string) {
	m.out.WriteString(line)
	if strings.HasSuffix(line, "\r") { // or it would be taken for part of the ending
		m.out.WriteString("\r\n")
	} else {
		m.out.WriteString(m.ending)
	}
}
