package text

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOverlay(t *testing.T) {
	for _, c := range []struct{ name, base, current, result, want string }{
		{"apart", "a\nb\n", "mine\na\nb\n", "a\nb\nc\n", "mine\na\nb\nc\n"},
		{"the same line", "a\nb\n", "a\nmine\n", "a\nc\n", "a\nmine\nc\n"},
		{"all deleted", "a\nb\n", "", "a\nb\nc\n", "c\n"},
		{"all replaced", "a\nb\n", "a\nmine\nb\n", "c\n", "c\nmine\n"},
		{"half landed", "a\n", "a\nb\n", "a\nb\nc\n", "a\nb\nc\n"},
	} {
		if got := Overlay(c.base, c.current, c.result); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOverlayKeepsWhatEitherWrote(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	edited := func(lines []string, by string) (text string, own []string) {
		for i, line := range append(slices.Clone(lines), "") {
			if random.IntN(4) == 0 {
				own = append(own, fmt.Sprintf("%s %d\n", by, i))
				text += own[len(own)-1]
			}
			if random.IntN(4) > 0 {
				text += line
			}
		}
		return text, own
	}
	for range 500 {
		base := make([]string, random.IntN(12))
		for i := range base {
			base[i] = []string{"\n", "a\n", "b\n"}[random.IntN(3)]
		}
		current, mine := edited(base, "mine")
		result, theirs := edited(base, "theirs")
		got := Overlay(strings.Join(base, ""), current, result)
		for _, line := range slices.Concat(mine, theirs) {
			if strings.Count(got, line) != 1 {
				t.Fatalf("Overlay(%q, %q, %q) = %q, which has not one %q", base, current, result, got, line)
			}
		}
	}
}
