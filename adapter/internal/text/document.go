package text

import (
	"slices"
	"strings"
)

// A Document is a text that is changed by position. A change costs time for the lines that
// it touches, not for the whole text. Lines end at "\n" or "\r\n" and nowhere else.
//
// A Document is not safe for concurrent use.
type Document struct {
	encoding Encoding
	lines    []string // with their endings; the last has none, and may be empty
	size     int
	text     string // the lines joined, or "" if that is yet to be done
}

// NewDocument returns a document that holds s and counts characters in the given encoding.
func NewDocument(s string, encoding Encoding) *Document {
	return &Document{encoding: encoding, lines: strings.SplitAfter(s, "\n"), size: len(s), text: s}
}

// Text returns the whole text.
func (d *Document) Text() string {
	if d.text == "" {
		d.text = strings.Join(d.lines, "")
	}
	return d.text
}

// Equal reports whether the text is s, without building it.
func (d *Document) Equal(s string) bool {
	if len(s) != d.size {
		return false
	}
	for _, line := range d.lines {
		var ok bool
		if s, ok = strings.CutPrefix(s, line); !ok {
			return false
		}
	}
	return true
}

// LineCount returns the number of lines, counting the empty one after a final newline.
func (d *Document) LineCount() int { return len(d.lines) }

// Line returns a line without its ending, or "" if there is no such line.
func (d *Document) Line(i int) string {
	if i < 0 || i >= len(d.lines) {
		return ""
	}
	return bare(d.lines[i])
}

// Span returns the range of the lines from first to last, without the last one's ending.
func (d *Document) Span(first, last int) Range {
	return d.Clamp(Range{Position{first, 0}, Position{last, d.encoding.width(d.Line(last))}})
}

// Clamp returns the range of the document that is nearest to r.
func (d *Document) Clamp(r Range) Range {
	start, end, _ := d.resolve(r)
	return Range{d.position(start), d.position(end)}
}

// Slice returns the text of the range that is nearest to r.
func (d *Document) Slice(r Range) string {
	start, end, _ := d.resolve(r)
	return (strings.Join(d.lines[start.line:end.line], "") + d.lines[end.line][:end.offset])[start.offset:]
}

// Replace puts s in the place of the range that is nearest to r.
// If r is not a range of this document, its sender holds some other text, and ok is false.
func (d *Document) Replace(r Range, s string) (shift Shift, ok bool) {
	start, end, ok := d.resolve(r)
	shift = Edit{Range{d.position(start), d.position(end)}, s}.Shift(d.encoding)

	joined := d.lines[start.line][:start.offset] + s + d.lines[end.line][end.offset:]
	lines := strings.SplitAfter(joined, "\n")
	if end.line < len(d.lines)-1 {
		lines = lines[:len(lines)-1]
	}
	d.size += len(joined)
	for _, line := range d.lines[start.line : end.line+1] {
		d.size -= len(line)
	}
	d.lines = slices.Replace(d.lines, start.line, end.line+1, lines...)
	d.text = ""
	return shift, ok
}

// A point is a position that counts bytes.
type point struct{ line, offset int }

func (d *Document) position(p point) Position {
	return Position{p.line, d.encoding.width(d.lines[p.line][:p.offset])}
}

func (d *Document) resolve(r Range) (start, end point, ok bool) {
	start, startOK := d.locate(r.Start)
	if r.End.Compare(r.Start) < 0 {
		return start, start, false
	}
	end, endOK := d.locate(r.End)
	if end.line == start.line {
		end.offset = max(end.offset, start.offset)
	}
	return start, end, startOK && endOK
}

// locate returns the point that is nearest to p, and whether p is a way to name that point.
// Editors name the end of a line by any larger character, and the end of the text by the start of the next line.
func (d *Document) locate(p Position) (point, bool) {
	last := len(d.lines) - 1
	switch {
	case p.Line < 0:
		return point{}, false
	case p.Line > last:
		return point{last, len(d.lines[last])}, p == Position{last + 1, 0}
	}
	line := d.Line(p.Line)
	before := d.encoding.prefix(line, p.Character)
	over := p.Character - d.encoding.width(before)
	if before != line {
		return point{p.Line, len(before)}, over == 0
	}
	if over == 1 && strings.HasSuffix(d.lines[p.Line], "\r\n") {
		// In a file with mixed endings, Neovim and Emacs count the "\r" as a character.
		return point{p.Line, len(line) + 1}, true
	}
	return point{p.Line, len(line)}, over >= 0
}

// advance returns the position at the end of s, if s starts at p.
func advance(p Position, s string, encoding Encoding) Position {
	if i := strings.LastIndexByte(s, '\n'); i >= 0 {
		return Position{p.Line + strings.Count(s, "\n"), encoding.width(s[i+1:])}
	}
	return Position{p.Line, p.Character + encoding.width(s)}
}
