package text

import "unicode/utf8"

// An Edit puts Text in the place of Range.
type Edit struct {
	Range Range
	Text  string
}

// Shift returns how the edit moves the text around it.
func (e Edit) Shift(encoding Encoding) Shift {
	return Shift{e.Range, advance(e.Range.Start, e.Text, encoding)}
}

// Edits returns small edits that turn before into after. Their ranges all refer to before.
// They are sorted, never touch one another, and split neither a character nor a "\r\n".
// A final line ending that both texts have is left alone, since some editors only imply it.
func Edits(before, after string, encoding Encoding) []Edit {
	if a, b := bare(before), bare(after); before[len(a):] == after[len(b):] {
		before, after = a, b
	}
	var edits []Edit
	for c := range compare(before, after) {
		edits = c.appendEdits(edits, encoding)
	}
	return edits
}

func (c comparison) appendEdits(edits []Edit, encoding Encoding) []Edit {
	for _, changed := range c.blocks {
		for _, h := range lineByLine(changed) {
			removed, added := c.a.span(h.A0, h.A1), c.b.span(h.B0, h.B1)
			if removed == added {
				continue
			}
			edit := trimmed(Position{c.lineA + h.A0, 0}, removed, added, encoding)
			if n := len(edits) - 1; n >= 0 && edits[n].Range.End == edit.Range.Start {
				edits[n].Range.End = edit.Range.End
				edits[n].Text += edit.Text
				continue
			}
			edits = append(edits, edit)
		}
	}
	return edits
}

// maxPairedLines keeps a rewritten file from becoming thousands of edits.
const maxPairedLines = 50

// lineByLine splits a block that keeps its number of lines, so that marks on those lines stay where they are.
func lineByLine(h block) []block {
	n := h.A1 - h.A0
	if n != h.B1-h.B0 || n > maxPairedLines {
		return []block{h}
	}
	pairs := make([]block, n)
	for i := range pairs {
		pairs[i] = block{h.A0 + i, h.A0 + i + 1, h.B0 + i, h.B0 + i + 1}
	}
	return pairs
}

// trimmed returns the edit from removed to added, less what they share at both ends.
func trimmed(at Position, removed, added string, encoding Encoding) Edit {
	head := commonPrefix(removed, added)
	for !canCut(removed, head) || !canCut(added, head) {
		head--
	}
	tail := commonSuffix(removed[head:], added[head:])
	for !canCut(removed, len(removed)-tail) || !canCut(added, len(added)-tail) {
		tail--
	}
	start := advance(at, removed[:head], encoding)
	end := advance(start, removed[head:len(removed)-tail], encoding)
	return Edit{Range{start, end}, added[head : len(added)-tail]}
}

func canCut(s string, i int) bool {
	return i == 0 || i == len(s) || utf8.RuneStart(s[i]) && s[i-1:i+1] != "\r\n"
}
