package text_test

import (
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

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
