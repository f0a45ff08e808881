package instruction

import (
	"slices"
	"strings"
)

// lines is a Source over a string that is split after each newline.
type lines []string

func split(s string) lines { return strings.SplitAfter(s, "\n") }

func (l lines) LineCount() int { return len(l) }

func (l lines) Line(i int) string {
	if i < 0 || i >= len(l) {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(l[i], "\n"), "\r")
}

// Remove returns changed, a later version of the text in which in was found, without the instruction.
// If the instruction is no longer there word for word, or cannot be told from a twin, changed comes back as it is.
func (in Instruction) Remove(original, changed string) string {
	mark := changed[:len(changed)-len(strings.TrimPrefix(changed, "\ufeff"))]
	src := split(changed[len(mark):])
	before, after := in.twins(split(original)), in.twins(src)
	i := slices.IndexFunc(before, func(twin Instruction) bool { return twin.First == in.First })
	if i < 0 || len(before) != len(after) {
		return changed
	}
	for _, p := range after[i].pieces {
		text := src.Line(p.line)
		if rest := without(text, p, after[i].whole); blank(rest) {
			src[p.line] = ""
		} else {
			src[p.line] = rest + src[p.line][len(text):]
		}
	}
	return mark + strings.Join(src, "")
}

// twins returns the instructions in src that say the same as in.
func (in Instruction) twins(src lines) []Instruction {
	var found []Instruction
	for line := range src {
		if twin, ok := markedOn(src, line); ok && twin.Text == in.Text && twin.Question == in.Question {
			found = append(found, twin)
		}
	}
	return found
}

// without returns a line less its piece of an instruction.
// Of a block that has other words too, the delimiters stay.
func without(text string, p piece, whole bool) string {
	start, end := p.start, p.end
	if !whole && p.opener != "" {
		start = p.from
	}
	if !whole && p.closed {
		end = p.to
	}
	head, tail := text[:start], text[end:]
	if blank(head) {
		return head + strings.TrimLeft(tail, " \t")
	}
	if blank(tail) || indent(tail) > 0 {
		head = strings.TrimRight(head, " \t")
	}
	return head + tail
}
