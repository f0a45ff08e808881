package text_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

// records returns a JSON list, in which count gives one field of each record.
func records(n int, count func(i int) int) string {
	var s strings.Builder
	for i := range n {
		fmt.Fprintf(&s, "  {\n    \"id\": %d,\n    \"kind\": \"k%d\",\n    \"count\": %d,\n    \"on\": true\n  },\n", i, i%7, count(i))
	}
	return "[\n" + s.String() + "]\n"
}

func TestOneFieldChangedInEveryRecord(t *testing.T) {
	const n = 30_000
	for name, count := range map[string]func(int) int{
		"each takes the next one's value": func(i int) int { return i },
		"few values":                      func(i int) int { return i % 3 },
		"two values":                      func(i int) int { return i % 2 },
	} {
		base, result := records(n, count), records(n, func(i int) int { return count(i + 1) })
		if added, removed := text.Stat(base, result); added != n || removed != n {
			t.Errorf("%s: Stat = +%d -%d, want %d of each", name, added, removed, n)
		}
		edit := strings.NewReplacer("\"id\": 20000,\n    \"kind\": \"k1\"", "\"id\": 20000,\n    \"kind\": \"mine\"").Replace
		if got, conflicts := text.Merge(base, edit(base), result); conflicts > 0 || got != edit(result) || got == result {
			t.Errorf("%s: the merge is wrong, with %d conflicts", name, conflicts)
		}
	}
}

func TestLargeBlockMovedAmongSmallChanges(t *testing.T) {
	a := numbered(100_000)
	b := slices.Concat(a[5000:], a[:5000])
	for i := 100; i < 90_000; i += 100 {
		b[i], b[i+1] = b[i+1], b[i]
	}
	if added, removed := text.Stat(strings.Join(a, ""), strings.Join(b, "")); added != 5899 || removed != 5899 {
		t.Errorf("Stat = +%d -%d, want 5899 of each", added, removed)
	}
}

// Texts this long are compared in excerpts, which must add up to the whole.
func TestScatteredChangesToALongText(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for range 10 {
		base := numbered(30_000)
		yours, agent, both := slices.Clone(base), slices.Clone(base), slices.Clone(base)
		added, removed := 0, 0
		for i := r.IntN(100); i < len(base); i += 2 + r.IntN(2000) {
			n := r.IntN(4)
			if both[i] = strings.Repeat(fmt.Sprintf("new %d\n", i), n); r.IntN(2) == 0 {
				yours[i] = both[i]
			} else {
				agent[i] = both[i]
			}
			added, removed = added+n, removed+1
		}
		a, b := strings.Join(base, ""), strings.Join(both, "")
		if got, conflicts := text.Merge(a, strings.Join(yours, ""), strings.Join(agent, "")); got != b {
			t.Fatalf("the merge is wrong, with %d conflicts", conflicts)
		}
		if plus, minus := text.Stat(a, b); plus != added || minus != removed {
			t.Fatalf("Stat = +%d -%d, want +%d -%d", plus, minus, added, removed)
		}
		document := text.NewDocument(a, text.UTF8)
		for _, e := range slices.Backward(text.Edits(a, b, text.UTF8)) {
			document.Replace(e.Range, e.Text)
		}
		if !document.Equal(b) {
			t.Fatal("the edits do not give the new text")
		}
		checkLineNumbers(t, text.Unified("a", "b", a, b), a, b)
	}
}

// checkLineNumbers checks that each line of a unified diff stands in a or b where its header says.
func checkLineNumbers(t *testing.T, unified, a, b string) {
	t.Helper()
	before, after := text.Lines(a), text.Lines(b)
	var i, j, length int
	for _, line := range text.Lines(unified)[2:] {
		if _, err := fmt.Sscanf(line, "@@ -%d,%d +%d", &i, &length, &j); err == nil {
			continue
		}
		if line[0] != '+' && before[i-1] != line[1:] || line[0] != '-' && after[j-1] != line[1:] {
			t.Fatalf("%q is not at -%d +%d", line, i, j)
		}
		if line[0] != '+' {
			i++
		}
		if line[0] != '-' {
			j++
		}
	}
}

func TestShortStretchThatMovedIsNotKept(t *testing.T) {
	a := numbered(10_000)
	b := slices.Concat([]string{"first\n"}, a[:3000], a[4850:5450], a[3000:4850], a[5450:], []string{"last\n"})
	if added, removed := text.Stat(strings.Join(a, ""), strings.Join(b, "")); added != 602 || removed != 600 {
		t.Errorf("Stat = +%d -%d, want +602 -600", added, removed)
	}
}

func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestFewChangesToALargeTextTakeLittleMemory(t *testing.T) {
	base := records(50_000, func(i int) int { return i })
	result := "// first\n" + strings.Replace(base, "\"id\": 25000,", "\"id\": 0,", 1) + "// last\n"
	allocated := allocatedBy(func() {
		text.Stat(base, result)
		text.Unified("a", "b", base, result)
		text.Edits(base, result, text.UTF16)
		if kept, err := text.KeepBytes(base, result); kept != result || err != nil {
			t.Errorf("KeepBytes changed the result: %v", err)
		}
	})
	if allocated > len(base)/10 {
		t.Errorf("%d bytes allocated for a text of %d", allocated, len(base))
	}
}

// BenchmarkMerge gives the time and the memory for each byte of the base. They should not grow with its size.
func BenchmarkMerge(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	lines := func(n int, line func(i int) int) string {
		var s strings.Builder
		for i := range n {
			fmt.Fprintf(&s, "line %6d\n", line(i))
		}
		return s.String()
	}
	// Each makes the base, yours and the agent's text, for side 0, 1 and 2.
	for _, kind := range []struct {
		name string
		text func(n, side int) string
	}{
		{"ends", func(n, side int) string {
			return lines(n, func(i int) int {
				if side == 1 && i == 9 || side == 2 && i == n-9 {
					return -1
				}
				return i
			})
		}},
		{"records", func(n, side int) string {
			return strings.Repeat("mine\n", side%2) + records(n/6, func(i int) int { return i + side/2 })
		}},
		{"shuffled", func(n, _ int) string { order := r.Perm(n); return lines(n, func(i int) int { return order[i] }) }},
		{"coin", func(n, _ int) string { return lines(n, func(int) int { return r.IntN(2) }) }},
		{"periodic", func(n, side int) string { return lines(n, func(i int) int { return i % (side + 2) }) }},
		{"uniform", func(n, _ int) string { return lines(n, func(int) int { return min(1, r.IntN(n/1000)) }) }},
	} {
		for _, n := range []int{200_000, 2_000_000} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, n), func(b *testing.B) {
				base, yours, agent := kind.text(n, 0), kind.text(n, 1), kind.text(n, 2)
				allocated := allocatedBy(func() {
					for b.Loop() {
						text.Merge(base, yours, agent)
					}
				})
				b.SetBytes(int64(len(base)))
				b.ReportMetric(float64(allocated)/float64(b.N*len(base)), "allocated/byte")
			})
		}
	}
}
