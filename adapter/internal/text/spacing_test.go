package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestMergeOverSpacing(t *testing.T) {
	const conflict = ""
	for _, tt := range []struct{ name, before, turn, saved, want string }{
		{"spaces", "a\nx := 1\nb\n", "a\nx:=7\nb\n", "a\nx := 7\nb\n", "a\nx := 1\nb\n"},
		{"added lines", "a\nb\n", "a\nif x{\ny\n}\nb\n", "a\nif x {\n\ty\n}\nb\n", "a\nb\n"},
		{"line broken", "a\nb\n", "a\nf(1,2)\nb\n", "a\nf(\n  1,\n  2\n)\nb\n", "a\nb\n"},
		{"lines joined", "a\nb\n", "a\nf(\n1)\nb\n", "a\nf(1)\nb\n", "a\nb\n"},
		{"blank lines around", "a\nb\n", "a\ndef f():0\nb\n", "a\n\n\ndef f(): 0\n\n\nb\n", "a\nb\n"},
		{"blank line removed", "a\nb\n", "a\nx\n\n\ny\nb\n", "a\nx\n\ny\nb\n", "a\nb\n"},
		{"neighbours stay formatted", "a=1\nb=1\nc=1\n", "a=1\nb=2\nc=1\n", "a = 1\nb = 2\nc = 1\n", "a = 1\nb=1\nc = 1\n"},
		{"an edit beside it stays", "x := 1\nb\n", "x:=7\nb\n", "x := 7\nmine\n", "x := 1\nmine\n"},
		{"an edit beside a broken line", "a\nb\nc\n", "a\nf(1)\nc\n", "mine\nf(\n1)\nmine too\n", "mine\nb\nmine too\n"},
		{"a blank line and an edit", "x := 1\nb\nc\n", "x:=7\nb\nc\n", "x := 7\n b\n\nmine\nc\n", "x := 1\n b\n\nmine\nc\n"},
		{"all indented anew", "def f():\n    a = 1\n    g()\n", "def f():\n    a=2\n    g()\n", "def f():\n  a = 2\n  g()\n", "def f():\n  a = 1\n  g()\n"},
		{"only the turn's line indented", "{\n\ta\n\tb\n}\n", "{\nx\n\tb\n}\n", "{\n\tx\n\tb\n}\n", "{\n\ta\n\tb\n}\n"},
		{"CRLF", "a\r\nx := 1\r\n", "a\r\nx:=7\r\n", "a\r\nx := 7\r\n", "a\r\nx := 1\r\n"},
		{"more than spacing", "x := 1\n", "x:=7\n", "x := 8\n", conflict},
		{"a line typed inside", "a\n", "a\nx:=7\ny:=8\n", "a\nx := 7\nmine\ny := 8\n", conflict},
	} {
		got, conflicts := text.MergeOverSpacing(tt.turn, tt.saved, tt.before)
		if (conflicts > 0) != (tt.want == conflict) || conflicts == 0 && got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestTheMarkersOfAnUndoDoNotCallTheOldLinesTheAgents(t *testing.T) {
	const want = "<<<<<<< yours\nmine\n=======\nold\n>>>>>>> restored\n"
	if got, _ := text.MergeOverSpacing("new", "mine", "old"); got != want || !text.HasMarkers(got) {
		t.Errorf("got %q", got)
	}
}

func TestSameButForSpacing(t *testing.T) {
	if !text.SameButForSpacing("\ufefff(a,b)", "f(\r\n\ta, b)\n") || text.SameButForSpacing("\xe9 ", "\xe8") {
		t.Error("SameButForSpacing must ignore the BOM and white space, and no more")
	}
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

// reformat changes white space at random, and so breaks and joins lines.
func reformat(r *rand.Rand, s string) string {
	var out strings.Builder
	for _, c := range s {
		if (c == ' ' || c == '\n') && r.IntN(6) == 0 {
			out.WriteString([]string{"", "  ", "\n", "\n\n", "\n\t"}[r.IntN(5)])
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

func TestUndoAfterAnyFormatter(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 16))
	for range 3000 {
		p := program{Rand: r}
		p.editLines(p.function())
		p.edit("", strings.Join(p.function(), ""))
		p.editLines(p.function())
		before, turn := p.base.String(), p.want.String()
		saved := reformat(r, turn)
		got, conflicts := text.MergeOverSpacing(turn, saved, before)
		if conflicts > 0 || squeeze(got) != squeeze(before) {
			t.Fatalf("before %q\nturn %q\nsaved %q\ngot %q", before, turn, saved, got)
		}
	}
}

func TestMergeOverSpacingLosesNothingTyped(t *testing.T) {
	const cases = 5000
	r, clean := rand.New(rand.NewPCG(17, 18)), 0
	for range cases {
		before := numbered(4 + r.IntN(20))
		turn := mutate(r, before, "agent")
		typed := strings.Join(mutate(r, turn, "user"), "")
		base, result := strings.Join(turn, ""), strings.Join(before, "")
		got, conflicts := text.MergeOverSpacing(base, reformat(r, typed), result)
		for line := range strings.Lines(typed) {
			if strings.HasPrefix(line, "user") && !strings.Contains(squeeze(got), squeeze(line)) {
				t.Fatalf("before %q\nturn %q\ntyped %q\ngot %q", before, turn, typed, got)
			}
		}
		if conflicts == 0 {
			clean++
		}
	}
	if clean < cases/3 {
		t.Errorf("only %d of %d turns were undone", clean, cases)
	}
}
