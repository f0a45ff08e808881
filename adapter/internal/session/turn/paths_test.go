package turn

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPathsAreTranslatedWhereverAChunkEnds(t *testing.T) {
	const root = "/cache/mirrors/k3f9a2"
	rewrite := strings.NewReplacer(root, "/work").Replace
	words := []string{root, root + "/a.go", "/cache/", "/", " ", "é", "/cache/mirrors/k3"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var whole, got strings.Builder
		for range random.IntN(8) {
			whole.WriteString(words[random.IntN(len(words))])
		}
		filter := pathFilter{root: root, rewrite: rewrite}
		for rest := whole.String(); rest != ""; {
			n := 1 + random.IntN(len(rest))
			got.WriteString(filter.pass(rest[:n]))
			rest = rest[n:]
		}
		got.WriteString(filter.drain())
		if want := rewrite(whole.String()); got.String() != want {
			t.Fatalf("%q became %q, want %q", whole.String(), got.String(), want)
		}
	}
}
