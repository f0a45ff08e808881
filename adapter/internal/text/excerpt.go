package text

import (
	"slices"
	"strings"
)

// An excerpt is the same run of whole lines in each of several texts.
type excerpt struct {
	start int // its offset in the first text
	texts []string
}

const (
	// margin is how many unchanged lines an excerpt keeps around its changes, to
	// show as context and for a change among repeated lines to move into.
	margin = 100
	// A long excerpt is split where probeSize bytes of it recur in each text, within probeReach of their place.
	probeSize, probeReach = 1 << 10, 32 << 10
)

// excerpts returns the parts of the texts that need comparing by lines. What lies
// between them is the same in all, so a few changes to a large file cost little.
func excerpts(texts ...string) []excerpt { return excerpt{0, texts}.trim().appendParts(nil) }

func (e excerpt) appendParts(parts []excerpt) []excerpt {
	if size := len(e.texts[0]); size > 2*probeReach {
		for _, at := range []int{size / 2, size / 3, size * 2 / 3} {
			if left, right, ok := e.split(at); ok {
				return right.appendParts(left.appendParts(parts))
			}
		}
	}
	return append(parts, e)
}

// split cuts e at the first line that starts after an offset, if that lies in a long stretch which all texts have.
func (e excerpt) split(at int) (left, right excerpt, ok bool) {
	first := e.texts[0]
	newline := strings.IndexByte(first[at:at+probeSize], '\n')
	if newline < 0 {
		return left, right, false
	}
	at += newline
	probe := first[at : at+probeSize]
	left.start, right.start = e.start, e.start+at+1
	detour := 0 // how far the cut is from anywhere that the difference in length would put it
	for _, s := range e.texts {
		nearest, furthest := at+min(0, len(s)-len(first)), at+max(0, len(s)-len(first))
		from := max(0, nearest-probeReach)
		around := s[from:min(len(s), furthest+probeReach)]
		i := strings.Index(around, probe)
		if i < 0 || strings.Contains(around[i+1:], probe) {
			return left, right, false
		}
		i += from
		detour = max(detour, nearest-i, i-furthest)
		left.texts, right.texts = append(left.texts, s[:i+1]), append(right.texts, s[i+1:])
	}
	left, right = left.trim(), right.trim()
	before, after := e.start+at+1-left.end(), right.start-(e.start+at+1)
	// A short stretch that moved far is better taken as moved than as kept.
	return left, right, before > 0 && after > 0 && before+after > 2*detour
}

func (e excerpt) end() int { return e.start + len(e.texts[0]) }

// trim drops the lines that all texts start and end with, but for a margin.
func (e excerpt) trim() excerpt {
	first := e.texts[0]
	head, tail, shortest := len(first), len(first), len(first)
	for _, s := range e.texts[1:] {
		head, shortest = commonPrefix(first[:head], s), min(shortest, len(s))
		tail = commonSuffix(first[len(first)-tail:], s)
	}
	ending := first[len(first)-min(tail, shortest-head):]
	for range margin + 1 {
		head = max(0, strings.LastIndexByte(first[:head], '\n'))
		_, ending, _ = strings.Cut(ending, "\n")
	}
	if head > 0 {
		head++
	}
	texts := slices.Clone(e.texts)
	for i, s := range texts {
		texts[i] = s[head : len(s)-len(ending)]
	}
	return excerpt{e.start + head, texts}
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
