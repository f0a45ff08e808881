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

// Remove returns changed, an agent's version of the text in which in was found, without the instruction.
// Comment lines that the agent has put next to it stay. If it is gone already, or cannot be told
// from another instruction, changed comes back as it is.
func (in Instruction) Remove(original, changed string) string {
	mark := changed[:len(changed)-len(strings.TrimPrefix(changed, "\ufeff"))]
	src := split(changed[len(mark):])
	before, after := in.peers(split(original)), in.peers(src)
	if len(before) != len(after) {
		// Some have come or gone, so only its words can tell which it is.
		differs := func(peer Instruction) bool { return peer.Text != in.Text || peer.Question != in.Question }
		before, after = slices.DeleteFunc(before, differs), slices.DeleteFunc(after, differs)
	}
	i := slices.IndexFunc(before, func(peer Instruction) bool { return peer.First == in.First })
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

// peers returns all the instructions in src, each cut to the size of in.
func (in Instruction) peers(src lines) []Instruction {
	var found []Instruction
	for line := range src {
		if peer, ok := markedOn(src, line, in.size); ok {
			found = append(found, peer)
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
