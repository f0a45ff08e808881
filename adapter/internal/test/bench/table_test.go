//go:build e2e && linux

// Package bench measures the real program, each time beside its floor. See docs/performance.md.
package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m, "acpbridge/adapter/internal/test/bench/floor") }

type measure struct {
	name string
	run  func(*testing.B) []row
}

// BenchmarkTable prints the tables of docs/performance.md. Each measure takes a
// fixed number of samples, so run it with -benchtime 1x.
func BenchmarkTable(b *testing.B) {
	var page strings.Builder
	for _, table := range []struct {
		title    string
		measures []measure
	}{
		{"The bridge alone", []measure{{"turn", warmTurn}, {"chunks", manyChunks}, {"start", startUp}, {"typing", typing}}},
		{"Real agents", []measure{{"agents", firstChunk}}},
		{"The mirror", []measure{{"mirror", mirror}, {"dependencies", dependencies}, {"scale", scale}}},
		{"The direct view", []measure{{"direct", direct}}},
		{"Large changes", []measure{{"merge", merging}, {"large", largeFile}, {"formatted", formatted}}},
		{"Stored sessions", []measure{{"sessions", manySessions}, {"history", longSession}}},
		{"The editor's conversation", []measure{{"send", firstSend}, {"conversation", longConversation}}},
		{"Other machines", []measure{{"remote-sync", firstSync}, {"remote-turn", remoteTurn}, {"remote-cost", remoteCost}}},
	} {
		var rows []row
		for _, m := range table.measures {
			b.Run(m.name, func(b *testing.B) {
				rows = append(rows, m.run(b)...) // ns/op is the time of the whole measure
			})
		}
		if len(rows) > 0 {
			fmt.Fprintf(&page, "## %s\n\n| Measure | Bridge | Floor | The floor is | Ratio | Target | Met |\n|---|--:|--:|---|--:|--:|---|\n", table.title)
			for _, r := range rows {
				fmt.Fprintln(&page, r)
			}
			fmt.Fprintln(&page)
		}
	}
	fmt.Print("\n", &page)
}

// A row has a target for the ratio to its floor, for the figure itself, or for neither.
type row struct {
	measure, floorIs string
	bridge, floor    float64
	unit             string
	ratio, limit     float64
}

func timed(measure, floorIs string, ratio float64, bridge, floor time.Duration) row {
	return row{measure: measure, floorIs: floorIs, bridge: ms(bridge), floor: ms(floor), unit: "ms", ratio: ratio}
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func (r row) String() string {
	amount := func(v float64) string {
		if v >= 100 {
			return fmt.Sprintf("%.0f %s", v, r.unit)
		}
		return fmt.Sprintf("%.3g %s", v, r.unit)
	}
	target, within := fmt.Sprintf("%gx", r.ratio), r.bridge <= r.ratio*r.floor
	if r.limit > 0 {
		target, within = amount(r.limit), r.bridge <= r.limit
	}
	floor, ratio, met := "", "", "no"
	if r.floor > 0 {
		floor, ratio = amount(r.floor), fmt.Sprintf("%.2fx", r.bridge/r.floor)
	}
	switch {
	case r.ratio == 0 && r.limit == 0:
		target, met = "", ""
	case within:
		met = "yes"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %s |", r.measure, amount(r.bridge), floor, r.floorIs, ratio, target, met)
}

// A sample runs something once, and returns how long the part that counts took.
type sample func() time.Duration

func whole(f func()) sample {
	return func() time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
}

// pairs returns the medians of n samples of each. They alternate, and take
// turns to go first, so that a noisy machine hurts both alike.
func pairs(n int, bridge, floor sample) (time.Duration, time.Duration) {
	samples := [2]sample{bridge, floor}
	var times [2][]time.Duration
	for i := range n {
		for _, side := range []int{i % 2, 1 - i%2} {
			times[side] = append(times[side], samples[side]())
		}
	}
	return percentile(times[0], 50), percentile(times[1], 50)
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[len(times)*p/100]
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
