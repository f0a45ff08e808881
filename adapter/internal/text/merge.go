package text

import "strings"

// The lines that Merge writes around a conflict.
const (
	markYours = "<<<<<<< yours"
	markSplit = "======="
	markAgent = ">>>>>>> agent"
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
	if base == result || current == result {
		return current, 0
	}
	result, _ = restoreBytes(base, result)
	return mergeLines(base, current, result)
}

func mergeLines(base, current, result string) (merged string, conflicts int) {
	// Editors show an empty file as one empty line.
	if base == "" && Same(current, "") || current == base && sameStyle(base, result) {
		return result, 0
	}
	m := merger{ending: Ending(current)}
	if !strings.Contains(current, "\n") {
		m.ending = Ending(result)
	}
	m.out.Grow(len(current) + max(0, len(result)-len(base)) + mergeSlack)
	m.out.WriteString(bomOf(current))
	m.merge(withoutBOM(base), withoutBOM(current), withoutBOM(result))

	unterminated := lacksFinalNewline(current)
	if lacksFinalNewline(result) != lacksFinalNewline(base) {
		unterminated = lacksFinalNewline(result)
	}
	merged = m.out.String()
	if open := bare(merged); unterminated && lacksFinalNewline(open) && !strings.HasSuffix(open, "\n"+markAgent) {
		merged = open
	}
	return merged, m.conflicts
}

// mergeSlack is room for a few conflicts, so that they do not make a large text be copied again.
const mergeSlack = 1024

// HasMarkers reports whether s holds a conflict as Merge writes it.
func HasMarkers(s string) bool {
	for line := range strings.Lines(withoutBOM(s)) {
		if line = bare(line); line == markYours || line == markAgent {
			return true
		}
	}
	return false
}

// A merger writes a merged text, in which every line has an ending.
type merger struct {
	out       strings.Builder
	ending    string
	yours     index
	done      int // how many lines of yours are dealt with
	conflicts int
}

func (m *merger) merge(baseText, current, result string) {
	head, tail := sharedEnds(baseText, current, result)
	middle := func(s string) index { return newIndex(s[head : len(s)-tail]) }
	m.yours = middle(current)
	base, yours, agent := middle(baseText).bareLines(), m.yours.bareLines(), middle(result).bareLines()

	m.copy(current[:head])
	var yourZones []block
	if current != baseText {
		yourZones = align(base, yours).zones()
	}
	for r := range regions(base, yourZones, align(base, agent).zones()) {
		if !r.byAgent {
			continue
		}
		yourLines, agentLines := yours.slice(r.yours.from, r.yours.to), agent.slice(r.agent.from, r.agent.to)
		merged, ok := agentLines, true
		if r.byYou {
			merged, ok = reconcile(base.slice(r.base.from, r.base.to), yourLines, agentLines)
		}
		if ok {
			m.replace(r.yours.from, yourLines, merged)
		} else {
			m.conflict(r.yours.from, yourLines, agentLines)
		}
	}
	m.keep(yours.len)
	m.copy(current[len(current)-tail:])
}

// replace writes merged for the lines of yours that begin at start. Those that stay keep their bytes.
func (m *merger) replace(start int, yours, merged []string) {
	for _, h := range diff(sequenceOf(yours), sequenceOf(merged)) {
		m.keep(start + h.A0)
		m.add(merged[h.B0:h.B1]...)
		m.done = start + h.A1
	}
}

func (m *merger) conflict(start int, yours, agent []string) {
	head, tail := commonEnds(yours, agent)
	m.keep(start + head)
	m.add(markYours)
	m.keep(start + len(yours) - tail)
	m.add(markSplit)
	m.add(agent[head : len(agent)-tail]...)
	m.add(markAgent)
	m.conflicts++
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

func (m *merger) add(lines ...string) {
	for _, line := range lines {
		m.out.WriteString(line)
		if strings.HasSuffix(line, "\r") { // or it would be taken for part of the ending
			m.out.WriteString("\r\n")
		} else {
			m.out.WriteString(m.ending)
		}
	}
}
