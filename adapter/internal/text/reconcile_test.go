package text_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestMergeOfChangesThatCanBeReadInTwoWays(t *testing.T) {
	const (
		a, b, tightB = "func A() {\n}\n\n", "func B() {\n\n\ty()\n}\n", "func B() {\n\ty()\n}\n"
		added        = "func New() {\n}\n\n"
		conflict     = ""
	)
	for _, tt := range []struct{ name, base, one, other, want string }{
		{"one function from both", a + b, a + added + b, a + added + tightB, a + added + tightB},
		{"and a change from each", "x\n" + a + b, "X\n" + a + added + b, "x\n" + a + added + tightB, "X\n" + a + added + tightB},
		{"one function that the shortest diff takes apart", "B\n\n\ny\n", "N\n\nz\n\nB\n\n\ny\n", "N\n\nz\n\nB\ny\n", conflict},
		{"a function above a changed one", a + b, a + added + b, a + "func C() {\n\n\ty()\n}\n", a + added + "func C() {\n\n\ty()\n}\n"},
		{"a function below a changed one", "A\nx\n}\n", "A\nx\n}\nB\n}\n", "A\ny\n}\n", "A\ny\n}\nB\n}\n"},
		{"either brace could be the changed one", "A\n}\n", "A\n}\nB\n}\n", "A\n} // A\n", conflict},
		{"one line in two places", "a\n\nb\n", "a\nimport x\n\nb\n", "a\n\nimport x\n\nb\n", conflict},
		{"one of three repeats from both", "a\nx\nx\nx\nb\n", "A\nx\nx\nb\n", "a\nx\nx\nb\n", conflict},
		{"one function in two places", "A\n}\nB\n}\n", "A\n}\nN\n}\n", "N\n}\nB\n}\n", conflict},
		{"a deletion is not taken back", "f\nold\nend\ng\nold\nend\n", "f\nnew\nend\ng\nold\nend\n", "f\nnew\nend\n", "f\nnew\nend\n"},
	} {
		for _, sides := range [][2]string{{tt.one, tt.other}, {tt.other, tt.one}} {
			got, conflicts := text.Merge(tt.base, sides[0], sides[1])
			if (conflicts > 0) != (tt.want == conflict) || conflicts == 0 && got != tt.want {
				t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
			}
		}
	}
}

// A program is made of functions whose blank lines and braces repeat, as in
// real code. It is edited by you, by the agent, and by both alike.
type program struct {
	*rand.Rand
	base, yours, agent, want strings.Builder
	names                    int
}

func (p *program) line(format string) string {
	p.names++
	return fmt.Sprintf(format, p.names)
}

func (p *program) function() []string {
	lines := []string{p.line("func F%d() {\n")}
	for range p.IntN(3) {
		lines = append(lines, []string{"\n", ""}[p.IntN(2)], p.line("\tcall%d()\n"))
	}
	return append(lines, "}\n\n")
}

// edit appends a part of the program that one side or both change from before to after.
func (p *program) edit(before, after string) {
	p.base.WriteString(before)
	p.want.WriteString(after)
	who := p.IntN(3)
	p.yours.WriteString([]string{after, before, after}[who])
	p.agent.WriteString([]string{before, after, after}[who])
}

func (p *program) editLines(lines []string) {
	for _, line := range lines {
		switch edited := p.IntN(4) == 0; {
		case edited && line == "\n":
			p.edit(line, "")
		case edited && strings.HasPrefix(line, "\t"):
			p.edit(line, p.line("\tother%d()\n"))
		default:
			p.edit(line, line)
		}
	}
}

func TestMergeIsRightOrConflicts(t *testing.T) {
	const cases = 10_000
	r, clean := rand.New(rand.NewPCG(9, 10)), 0
	for range cases {
		p := program{Rand: r}
		for range 1 + r.IntN(3) {
			// Not both in one place: no text would tell in which order they were meant.
			switch whole := strings.Join(p.function(), ""); r.IntN(4) {
			case 0:
				p.edit("", whole)
			case 1:
				p.edit(whole, "")
			}
			p.editLines(p.function())
		}
		got, conflicts := text.Merge(p.base.String(), p.yours.String(), p.agent.String())
		if conflicts > 0 {
			continue
		}
		if clean++; got != p.want.String() {
			t.Errorf("base %q\nyours %q\nagent %q\ngot  %q\nwant %q", &p.base, &p.yours, &p.agent, got, &p.want)
		}
	}
	if clean < cases*9/10 {
		t.Errorf("only %d of %d cases merged cleanly", clean, cases)
	}
}
