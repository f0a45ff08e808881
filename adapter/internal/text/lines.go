// Package text works on the text of files: positions, line endings, diffs and
// three-way merges. It does no I/O, and accepts any bytes, not only UTF-8.
package text

import (
	"slices"
	"strings"
)

// Lines splits s after each "\n". The lines keep their endings.
func Lines(s string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(s, "\n")+1), strings.Lines(s))
}

// IsBinary reports whether s has a NUL near its start, which is git's test.
func IsBinary(s string) bool {
	return strings.Contains(s[:min(len(s), 8000)], "\x00")
}

// bare returns a line without its ending.
func bare(line string) string {
	if body, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(body, "\r")
	}
	return line
}

// A sequence is a list of lines, however they are stored.
type sequence struct {
	len int
	at  func(i int) string
}

func sequenceOf(lines []string) sequence {
	return sequence{len(lines), func(i int) string { return lines[i] }}
}

type lineRange struct{ from, to int }

func (s sequence) part(r lineRange) sequence {
	return sequence{r.to - r.from, func(i int) string { return s.at(r.from + i) }}
}

func (s sequence) list() []string {
	lines := make([]string, s.len)
	for i := range lines {
		lines[i] = s.at(i)
	}
	return lines
}

// An index finds the lines of a text under 4 GiB, in a quarter of the memory that Lines takes.
type index struct {
	text   string
	starts []uint32 // of each line, and then the length of the text
}

func newIndex(s string) index {
	starts := make([]uint32, 1, strings.Count(s, "\n")+2)
	end := 0
	for line := range strings.Lines(s) {
		end += len(line)
		starts = append(starts, uint32(end))
	}
	return index{s, starts}
}

func (x index) len() int { return len(x.starts) - 1 }

// span returns the text of the lines from up to, but not including, to.
func (x index) span(from, to int) string { return x.text[x.starts[from]:x.starts[to]] }

func (x index) lines() sequence {
	return sequence{x.len(), func(i int) string { return x.span(i, i+1) }}
}

func (x index) bareLines() sequence {
	return sequence{x.len(), func(i int) string { return bare(x.span(i, i+1)) }}
}

// commonEnds counts the elements that two lists of these lengths both start with, and both end with.
func commonEnds(lenA, lenB int, equal func(i, j int) bool) (head, tail int) {
	n := min(lenA, lenB)
	for head < n && equal(head, head) {
		head++
	}
	for tail < n-head && equal(lenA-1-tail, lenB-1-tail) {
		tail++
	}
	return head, tail
}
