//go:build e2e && linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

// records returns a JSON list of n records. With another shift, one field of each has the value of a neighbour's.
func records(n, shift int) string {
	var s strings.Builder
	for i := range n {
		fmt.Fprintf(&s, "  {\n    \"id\": %d,\n    \"kind\": \"k%d\",\n    \"count\": %d,\n    \"enabled\": true\n  },\n", i, i%7, i+shift)
	}
	return "[\n" + s.String() + "]\n"
}

func merging(b *testing.B) []row {
	const n = 30_000
	edit := strings.NewReplacer(`"id": 15000,`, `"id": 0,`).Replace
	base, agent := records(n, 0), records(n, 1)
	yours, want := edit(base), edit(agent)
	w := newWorld(b, "mirror")
	w.Write("base", base)
	w.Write("yours", yours)
	w.Write("agent", agent)
	expect := func(merged string) {
		if merged != want {
			b.Fatal("the merge is wrong")
		}
	}
	got, floor := pairs(9, whole(func() {
		merged, _ := text.Merge(base, yours, agent)
		expect(merged)
	}), whole(func() { expect(w.Run("git", "merge-file", "--stdout", "yours", "base", "agent")) }))
	measure := fmt.Sprintf("Merging %.1f MB of JSON, with a field changed in each of 30,000 records", float64(len(base))/1e6)
	return []row{timed(measure, "`git merge-file`", 2, got, floor)}
}

func largeFile(b *testing.B) (rows []row) {
	const n = 400_000
	base := records(n, 0)
	for _, change := range []struct{ name, result string }{
		{"its first and last lines changed", "// first\n" + base + "// last\n"},
		{"a field changed in each record", records(n, 1)},
	} {
		w := newWorld(b, "mirror")
		w.Write("large.json", base)
		w.Write("~/result.json", change.result)
		commit(w)
		h := startHost(b, w, "acp-mcp")
		if r := h.turn("", "copy "+w.Path("~/result.json")+" large.json"); len(r.Changes) != 1 || r.Changes[0].State != "applied" {
			b.Fatalf("the changes are %+v", r.Changes)
		}
		rows = append(rows, row{
			measure: "Peak memory for one file, with " + change.name, floorIs: "the file's size",
			bridge: h.mebibytes("VmHWM"), floor: float64(len(base)) / (1 << 20), unit: "MiB", ratio: 6,
		})
		h.stop()
	}
	return rows
}
