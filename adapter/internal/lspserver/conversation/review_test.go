package conversation

import (
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

func TestFindingsAsModelsWriteThem(t *testing.T) {
	for line, want := range map[string]string{
		"pkg/a.go:2: error: bad":             "1:1-1:2 1 bad",
		"- **a.go:2**: **Warning**: bad":     "1:1-1:2 2 bad",
		"1. `/src/pkg/a.go:1-2` - bad: very": "0:0-1:2 2 bad: very",
		"./pkg/a.go:2:7: hint: bad\r":        "1:1-1:2 4 bad",
		"Line 1: [info]: bad":                "0:0-0:1 3 bad",
		"a.go:1-99: bad":                     "0:0-2:0 2 bad",
		"other/a.go:1: error: bad":           "",
		"a.go:99: error: bad":                "",
		"It ran at 10:30: too late":          "",
	} {
		var got strings.Builder
		for _, f := range parseFindings(line, "pkg/a.go", "a\n\tb\n", text.UTF16) {
			fmt.Fprintf(&got, "%d:%d-%d:%d %d %s", f.Range.Start.Line, f.Range.Start.Character, f.Range.End.Line, f.Range.End.Character, f.Severity, f.Message)
		}
		if got := got.String(); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
