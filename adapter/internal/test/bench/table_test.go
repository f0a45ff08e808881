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

// BenchmarkTable prints the table of docs/performance.md. Each measure takes a
// fixed number of samples, so run it with -benchtime 1x.
func BenchmarkTable(b *testing.B) {
	table := []string{
		"| Measure | Bridge | Floor | The floor is | Ratio | Target | Met |",
		"|---|--:|--:|---|--:|--:|---|",
	}
	for _, m := range []struct {
		name    string
		measure func(*testing.B) []row
	}{
		{"turn", warmTurn}, {"chunks", manyChunks}, {"start", startUp}, {"mirror", mirror}, {"dependencies", dependencies},
		{"direct", direct}, {"scale", scale}, {"merge", merging}, {"large", largeFile}, {"typing", typing}, {"agents", firstChunk},
		{"sessions", manySessions}, {"send", firstSend}, {"conversation", longConversation},
		{"history", longSession}, {"formatted", formatted},
		{"remote-sync", firstSync}, {"remote-turn", remoteTurn}, {"remote-cost", remoteCost},
	} {
		var rows []row
		b.Run(m.name, func(b *testing.B) {
			rows = m.measure(b)
			b.ReportMetric(0, "ns/op") // that would be the time of the whole measure
			b.ReportMetric(float64(len(rows)), "rows")
		})
		for _, r := range rows {
			table = append(table, r.String())
		}
	}
	fmt.Printf("\n%s\n\n", strings.Join(table, "\n"))
}

// A row has a target either for the ratio to its floor or for the figure itself.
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
	if within {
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
