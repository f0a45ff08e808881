package stdio

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFindID(t *testing.T) {
	for message, want := range map[string]string{
		`{"jsonrpc": "2.0", "id": "call-1", "method": "m", "params": {`: `"call-1"`,
		`{"method":"m","id":0,"params":{`:                               `0`,
		`…"},"id":12,"jsonrpc":"2.0"}`:                                  `12`,
		`{"method":"m","params":{"a":1,"id":5}}`:                        ``,
		`{"params":{"id":5,"text":"`:                                    ``,
	} {
		if got := string(findID([]byte(message))); got != want {
			t.Errorf("findID(%s) = %s, want %s", message, got, want)
		}
	}
}

func TestReadLineKeepsEachLineOrItsEnds(t *testing.T) {
	const limit = 3 * edge
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, n := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 64, limit - 1, limit, limit + 1, 10 * limit}), 1, 5).Draw(t, "lengths") {
			lines = append(lines, strings.Repeat("abcdefg", n)[:n])
		}
		r := bufio.NewReaderSize(strings.NewReader(strings.Join(lines, "\n")), rapid.IntRange(16, 2*limit).Draw(t, "buffer"))
		for _, want := range lines {
			oversized := len(want) > limit
			if oversized {
				want = want[:edge] + want[len(want)-edge:]
			}
			if got, err := readLine(r, limit); err != nil || got.oversized != oversized || string(got.data) != want {
				t.Fatalf("got %d bytes, oversized %t, %v", len(got.data), got.oversized, err)
			}
		}
		if _, err := readLine(r, limit); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last line: %v", err)
		}
	})
}
