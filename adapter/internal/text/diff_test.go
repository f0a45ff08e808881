package text_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestDiffRebuildsItsTarget(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	random := func() []string {
		lines := make([]string, r.IntN(14))
		for i := range lines {
			lines[i] = string(rune('a' + r.IntN(4)))
		}
		return lines
	}
	for range 10_000 {
		a, b := random(), random()
		var got []string
		at := 0
		for n, h := range text.Diff(a, b) {
			if n > 0 && h.A0 <= at || h.A0 == h.A1 && h.B0 == h.B1 {
				t.Fatalf("Diff(%q, %q): hunk %v is empty or touches the one before", a, b, h)
			}
			got, at = slices.Concat(got, a[at:h.A0], b[h.B0:h.B1]), h.A1
		}
		if got = append(got, a[at:]...); !slices.Equal(got, b) {
			t.Fatalf("Diff(%q, %q) gives %q", a, b, got)
		}
	}
}

func TestStatOfManyHunks(t *testing.T) {
	a := numbered(100_000)
	b := slices.Clone(a)
	for i := 0; i < len(b); i += 2 {
		b[i] = "changed " + b[i]
	}
	if added, removed := text.Stat(strings.Join(a, ""), strings.Join(b, "")); added != 50_000 || removed != 50_000 {
		t.Errorf("Stat = +%d -%d, want 50000 of each", added, removed)
	}
}

func TestUnified(t *testing.T) {
	for _, tt := range []struct{ a, b, want string }{
		{"", "x\n", "@@ -0,0 +1 @@\n+x\n"},
		{"x", "x\n", "@@ -1 +1 @@\n-x\n\\ No newline at end of file\n+x\n"},
		{"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nB\n", "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+B\n"},
	} {
		if got := text.Unified("a", "b", tt.a, tt.b); got != "--- a\n+++ b\n"+tt.want {
			t.Errorf("Unified(%q, %q) =\n%s", tt.a, tt.b, got)
		}
	}
}

func TestSame(t *testing.T) {
	if !text.Same("\ufeffa\r\nb", "a\nb\n") || !text.Same("", "\n") || text.Same("a\n", "a\n\n") {
		t.Error("Same must ignore the BOM, endings and one final newline, and no more")
	}
}
