package text

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func between(line0, char0, line1, char1 int) Range {
	return Range{Position{line0, char0}, Position{line1, char1}}
}

func TestDocumentReplace(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		encoding   Encoding
		at         Range
		want       string
		ok         bool
	}{
		{"bytes", "é😀z", UTF8, between(0, 2, 0, 6), "é_z", true},
		{"code units", "é😀z", UTF16, between(0, 1, 0, 3), "é_z", true},
		{"code points", "é😀z", UTF32, between(0, 1, 0, 2), "é_z", true},
		{"across lines", "a\r\nb\r\nc", UTF16, between(0, 1, 2, 0), "a_c", true},
		{"other separators are characters", "a\u2028b\fc\nd", UTF16, between(1, 0, 1, 1), "a\u2028b\fc\n_", true},
		{"past the end of a line", "a\r\nb", UTF16, between(0, 9, 0, 1<<31), "a_\r\nb", true},
		{"after a visible CR", "a\r\nb\n", UTF8, between(0, 0, 0, 2), "_\nb\n", true},
		{"implied final newline", "a\nb", UTF8, between(1, 0, 2, 0), "a\n_", true},
		{"empty text", "", UTF8, Range{}, "_", true},
		{"past the last line", "a\n", UTF16, between(7, 0, 7, 0), "a\n_", false},
		{"inside a surrogate pair", "😀", UTF16, between(0, 1, 0, 1), "_😀", false},
		{"inside a character", "é", UTF8, between(0, 1, 0, 1), "_é", false},
		{"negative line", "a", UTF8, between(-1, 0, 0, 0), "_a", false},
		{"negative character", "\n", UTF8, between(0, -1, 0, 0), "_\n", false},
		{"backwards", "abc", UTF8, between(0, 2, 0, 1), "ab_c", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := NewDocument(tt.text, tt.encoding)
			if _, ok := d.Replace(tt.at, "_"); d.Text() != tt.want || ok != tt.ok {
				t.Errorf("got %q, %v; want %q, %v", d.Text(), ok, tt.want, tt.ok)
			}
		})
	}
}

func TestRangesFollowTheirText(t *testing.T) {
	for _, tt := range []struct {
		name     string
		at       Range
		with     string
		wantText string
	}{
		{"line above", between(0, 0, 0, 0), "new\n", "two"},
		{"typing before it", between(1, 2, 1, 2), "😀\nxy", "two"},
		{"typing after it", between(1, 5, 1, 5), "!", "two"},
		{"typing inside", between(1, 3, 1, 3), "-", "t-wo"},
		{"lines joined", between(0, 3, 1, 0), "", "two"},
		{"end cut off", between(1, 4, 2, 1), "", "tw"},
		{"start cut off", between(0, 1, 1, 3), "", "wo"},
		{"line deleted", between(1, 0, 2, 0), "", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := NewDocument("one\n  two;\nthree\n", UTF16)
			shift, _ := d.Replace(tt.at, tt.with)
			if got := d.Slice(shift.Move(between(1, 2, 1, 5))); got != tt.wantText {
				t.Errorf("the range now holds %q, want %q", got, tt.wantText)
			}
		})
	}
}

func TestEditsAreSmall(t *testing.T) {
	for _, tt := range []struct {
		name, before, after string
		want                []Edit
	}{
		{"equal", "a\n", "a\n", nil},
		{"one word", "a\n😀 old;\nc\n", "a\n😀 new;\nc\n", []Edit{{between(1, 3, 1, 6), "new"}}},
		{"neighbouring lines", "a1\nb1\n", "a2\nb2\n", []Edit{{between(0, 1, 0, 2), "2"}, {between(1, 1, 1, 2), "2"}}},
		{"whole character", "é\n", "è\n", []Edit{{between(0, 0, 0, 1), "è"}}},
		{"appended before the final newline", "a\r\n", "a\r\nb\r\n", []Edit{{between(0, 1, 0, 1), "\r\nb"}}},
		{"ending and next line in one", "a\r\nb\nc", "a\nB\nc", []Edit{{between(0, 1, 1, 1), "\nB"}}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, Edits(tt.before, tt.after, UTF16)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// positionOf is the slow and obvious way from a byte offset to a position.
func positionOf(s string, offset int, encoding Encoding) Position {
	lines := strings.Split(s[:offset], "\n")
	last := lines[len(lines)-1]
	units := map[Encoding]int{UTF8: len(last), UTF16: len(utf16.Encode([]rune(last))), UTF32: len([]rune(last))}
	return Position{len(lines) - 1, units[encoding]}
}

// A change by position does what the same change does to a plain string.
func FuzzDocumentChange(f *testing.F) {
	f.Add("a😀\r\né\n", uint(1), uint(9), "x\ny")
	f.Add("", uint(0), uint(0), "\n")
	f.Add("a\r\nb", uint(2), uint(2), "\r")
	f.Fuzz(func(t *testing.T, s string, i, j uint, insert string) {
		from, to := int(i%uint(len(s)+1)), int(j%uint(len(s)+1))
		from, to = min(from, to), max(from, to)
		if !utf8.ValidString(s[:from]) || !utf8.ValidString(s[from:to]) || !utf8.ValidString(s[to:]) || !utf8.ValidString(insert) {
			return
		}
		want := s[:from] + insert + s[to:]
		for _, encoding := range []Encoding{UTF8, UTF16, UTF32} {
			d := NewDocument(s, encoding)
			r := Range{positionOf(s, from, encoding), positionOf(s, to, encoding)}
			if got := d.Slice(r); got != s[from:to] {
				t.Fatalf("%s: Slice = %q, want %q", encoding, got, s[from:to])
			}
			shift, ok := d.Replace(r, insert)
			if !ok || !d.Equal(want) || d.Text() != want || d.LineCount() != strings.Count(want, "\n")+1 {
				t.Fatalf("%s: Replace = %q, %v; want %q", encoding, d.lines, ok, want)
			}
			if end := positionOf(want, from+len(insert), encoding); shift.End != end {
				t.Fatalf("%s: the new text ends at %v, want %v", encoding, shift.End, end)
			}
		}
	})
}

// Any range at all is clamped to a true one, and never splits a character.
func FuzzPositions(f *testing.F) {
	f.Add("a😀\r\né", 0, 2, 5, -1)
	f.Add("a\r\n", 0, 2, 0, 3)
	f.Fuzz(func(t *testing.T, s string, line0, char0, line1, char1 int) {
		if !utf8.ValidString(s) {
			return
		}
		for _, encoding := range []Encoding{UTF8, UTF16, UTF32} {
			d := NewDocument(s, encoding)
			r := d.Clamp(between(line0, char0, line1, char1))
			slice := d.Slice(r)
			if d.Clamp(r) != r || !utf8.ValidString(slice) {
				t.Fatalf("%s: clamped to %v, which holds %q", encoding, r, slice)
			}
			if _, ok := d.Replace(r, slice); !ok || d.Text() != s {
				t.Fatalf("%s: putting %v back gave %q, %v", encoding, r, d.Text(), ok)
			}
		}
	})
}

// Edits give the wanted text, and have the shape that every editor can take.
func FuzzEdits(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB😀\nc\nd\n")
	f.Add("a\r\nb\r\n", "a\nb")
	f.Add("", "\n")
	f.Add("a\r\r\n", "a\r\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		if !utf8.ValidString(before) || !utf8.ValidString(after) {
			return
		}
		for _, encoding := range []Encoding{UTF8, UTF16, UTF32} {
			d, edits := NewDocument(before, encoding), Edits(before, after, encoding)
			for i, e := range edits {
				if i > 0 && edits[i-1].Range.End.Compare(e.Range.Start) >= 0 {
					t.Fatalf("%s: edits touch: %v", encoding, edits)
				}
				for _, p := range []Position{e.Range.Start, e.Range.End} {
					if p.Line >= d.LineCount() || p.Character > encoding.width(d.Line(p.Line)) {
						t.Fatalf("%s: %v is not on a line of the text", encoding, p)
					}
				}
			}
			for _, e := range slices.Backward(edits) {
				d.Replace(e.Range, e.Text)
			}
			if d.Text() != after {
				t.Fatalf("%s: %v gave %q", encoding, edits, d.Text())
			}
		}
	})
}
