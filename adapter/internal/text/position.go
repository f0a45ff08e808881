package text

import (
	"cmp"
	"unicode/utf16"
	"unicode/utf8"
)

// An Encoding is the unit in which a [Position] counts the characters of a line.
type Encoding string

// The encodings, by the names that editors give them.
const (
	UTF8  Encoding = "utf-8"
	UTF16 Encoding = "utf-16"
	UTF32 Encoding = "utf-32"
)

// width returns the length of s in units.
func (e Encoding) width(s string) int {
	switch e {
	case UTF8:
		return len(s)
	case UTF32:
		return utf8.RuneCountInString(s)
	}
	units := 0
	for _, r := range s {
		units += utf16.RuneLen(r)
	}
	return units
}

// prefix returns the longest start of s that has whole characters and at most so many units.
func (e Encoding) prefix(s string, units int) string {
	for i := 0; i < len(s); {
		_, size := utf8.DecodeRuneInString(s[i:])
		if units -= e.width(s[i : i+size]); units < 0 {
			return s[:i]
		}
		i += size
	}
	return s
}

// A Position lies between two characters. Both numbers start at zero.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// Compare orders positions as they stand in the text.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Character, q.Character))
}

// A Range is the text from Start up to, but not including, End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Empty reports whether r covers no text.
func (r Range) Empty() bool { return r.Start.Compare(r.End) >= 0 }

// Lines returns the first and the last line of which r covers anything.
func (r Range) Lines() (first, last int) {
	if r.End.Character == 0 && r.End.Line > r.Start.Line {
		return r.Start.Line, r.End.Line - 1
	}
	return r.Start.Line, r.End.Line
}

// A Shift says how one replacement moved the text around it.
type Shift struct {
	Replaced Range
	End      Position // where the new text ends
}

// Move returns where the text of r stands after the replacement.
// The range does not grow by what is inserted at its edges, and is empty if all its text was deleted.
func (s Shift) Move(r Range) Range {
	start := r.Start
	switch {
	case start.Compare(s.Replaced.End) >= 0:
		start = s.behind(start)
	case start.Compare(s.Replaced.Start) > 0:
		start = s.Replaced.Start
	}
	end := r.End
	switch {
	case end.Compare(s.Replaced.Start) <= 0:
	case end.Compare(s.Replaced.End) >= 0:
		end = s.behind(end)
	default:
		end = s.End
	}
	if end.Compare(start) < 0 {
		end = start
	}
	return Range{start, end}
}

// behind moves a position that follows the replaced text.
func (s Shift) behind(p Position) Position {
	if p.Line == s.Replaced.End.Line {
		p.Character += s.End.Character - s.Replaced.End.Character
	}
	p.Line += s.End.Line - s.Replaced.End.Line
	return p
}
