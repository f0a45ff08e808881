package text_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestHunk(t *testing.T) {
	d := text.NewDiff("f", "1\n2\n3\n4\nx\n5", "1\n2\n3\n4\ny\nz\n5")
	if len(d.Hunks) != 1 {
		t.Fatalf("hunks: %+v", d.Hunks)
	}
	h := d.Hunks[0]
	old, now := text.Passage{Start: 1, End: 6, Text: "2\n3\n4\nx\n5"}, text.Passage{Start: 1, End: 7, Text: "2\n3\n4\ny\nz\n5"}
	if h.Old != old || h.New != now || h.Lead != 3 || h.Trail != 1 {
		t.Errorf("got %+v", h)
	}
	for name, other := range map[string]*text.Diff{
		"path":     text.NewDiff("g", old.Text, now.Text),
		"new text": text.NewDiff("f", old.Text, "2\n3\n4\ny\n5"),
		"way":      text.NewDiff("f", now.Text, old.Text),
	} {
		if _, found := other.Find(h.ID); found {
			t.Errorf("the id matches a hunk with another %s", name)
		}
	}
	if _, found := text.NewDiff("f", old.Text, now.Text).Find(h.ID); !found {
		t.Error("the id does not match the same hunk on another line")
	}
	for _, id := range []string{"", h.ID[:6], h.ID + "0", h.ID + strings.Repeat("0", 16)} {
		if _, found := d.Find(id); found {
			t.Errorf("%q matches", id)
		}
	}
}

func TestIdenticalHunks(t *testing.T) {
	file := func(values ...string) (s string) {
		for i, value := range values {
			s += strings.Repeat("#", i) + "\na\nb\nc\n" + value + "\nd\ne\nf\n"
		}
		return s
	}
	const x, y = "x", "y\ny"
	first := text.NewDiff("f", file(x, x, x), file(y, y, y))
	for _, tt := range []struct {
		name, before, after string
		want                [3]string // what applying each of the first ids gives now
	}{
		{"as listed", file(x, x, x), file(y, y, y), [3]string{file(y, x, x), file(x, y, x), file(x, x, y)}},
		{"one applied", file(y, x, x), file(y, y, y), [3]string{"", file(y, y, x), file(y, x, y)}},
		{"two applied", file(y, y, x), file(y, y, y), [3]string{"", "", file(y, y, y)}},
		{"one dropped", file(x, x, x), file(x, y, y), [3]string{"", file(x, y, x), file(x, x, y)}},
		{"one of each", file(y, x, x), file(y, x, y), [3]string{}},
	} {
		d := text.NewDiff("f", tt.before, tt.after)
		for i, listed := range first.Hunks {
			got := ""
			if h, found := d.Find(listed.ID); found {
				got = d.Apply(h)
			}
			if got != tt.want[i] {
				t.Errorf("%s: id %d gives %q, want %q", tt.name, i, got, tt.want[i])
			}
		}
	}
}

func TestHunksMakeUpTheChange(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for n := range 2000 {
		lines := numbered(r.IntN(80))
		if n%500 == 0 {
			lines = numbered(30_000)
		}
		open := func(s string) string { return strings.TrimSuffix(s, []string{"", "\n"}[r.IntN(2)]) }
		before := open(strings.Join(lines, ""))
		after := open(strings.Join(mutate(r, mutate(r, lines, "one"), "two"), ""))
		d := text.NewDiff("f", before, after)

		var shown strings.Builder
		for _, h := range d.Hunks {
			shown.WriteString(h.Unified())
		}
		if want := strings.TrimPrefix(text.Unified("a", "b", before, after), "--- a\n+++ b\n"); shown.String() != want {
			t.Fatalf("the hunks are\n%s\nbut the diff is\n%s", &shown, want)
		}

		order, current := slices.Clone(d.Hunks), before
		r.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for i, listed := range order {
			rest := text.NewDiff("f", current, after)
			h, found := rest.Find(listed.ID)
			if !found {
				t.Fatalf("from %q to %q, the id of this hunk went stale:\n%s", before, after, listed.Unified())
			}
			if current = rest.Apply(h, h); current != d.Apply(order[:i+1]...) || current != d.Revert(order[i+1:]...) {
				t.Fatalf("from %q to %q, hunks one by one give %q, which differs from all at once", before, after, current)
			}
		}
		if current != after {
			t.Fatalf("from %q to %q, all hunks give %q", before, after, current)
		}
	}
}
