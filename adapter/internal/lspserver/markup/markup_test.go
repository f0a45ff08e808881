package markup

import (
	"testing"
)

func TestOneLine(t *testing.T) {
	for in, want := range map[string]string{
		"fits exactly":        "fits exactly",
		"one more than":       "one more ...",
		"a\r\n\tb\x1b[0m":     "a b [0m",
		"日本語日本語日":             "日本語日...",
		"[a](cmd:x)":          "[a] (cmd:x)",
		"a\u202eb\u2028c\x00": "a b c",
	} {
		if got := OneLine(in, 12); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}
