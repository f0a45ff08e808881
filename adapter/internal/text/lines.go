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

func (s sequence) slice(from, to int) []string {
	lines := make([]string, to-from)
	for i := range lines {
		lines[i] = s.at(from + i)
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

// margin is how many unchanged lines sharedEnds leaves around the changes, to
// show as context and for a change among repeated lines to move into.
const margin = 100

// sharedEnds returns how many bytes of whole lines, at the start and at the end
// of all the texts, are too far from any difference to need comparing.
func sharedEnds(first string, others ...string) (head, tail int) {
	head, tail = len(first), len(first)
	shortest := len(first)
	for _, s := range others {
		head, shortest = commonPrefix(first[:head], s), min(shortest, len(s))
		tail = commonSuffix(first[len(first)-tail:], s)
	}
	end := first[len(first)-min(tail, shortest-head):]
	for range margin + 1 {
		head = max(0, strings.LastIndexByte(first[:head], '\n'))
		_, end, _ = strings.Cut(end, "\n")
	}
	if head > 0 {
		head++
	}
	return head, len(end)
}

// compareBlock is how many bytes are compared at once, which is far quicker than one by one.
const compareBlock = 256

func commonPrefix(a, b string) (n int) {
	limit := min(len(a), len(b))
	for n+compareBlock <= limit && a[n:n+compareBlock] == b[n:n+compareBlock] {
		n += compareBlock
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) int {
	i, j := len(a), len(b)
	for min(i, j) >= compareBlock && a[i-compareBlock:i] == b[j-compareBlock:j] {
		i, j = i-compareBlock, j-compareBlock
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	return len(a) - i
}

// commonEnds counts the elements that a and b both start with, and both end with.
func commonEnds[T comparable](a, b []T) (head, tail int) {
	n := min(len(a), len(b))
	for head < n && a[head] == b[head] {
		head++
	}
	for tail < n-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}
