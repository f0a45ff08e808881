package store

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormat1IsKeptByteForByte(t *testing.T) {
	data, err := os.ReadFile("../../../../testdata/stored/format1/tnfe2v/session.jsonl")
	must(t, err)
	for line := range bytes.Lines(data) {
		var rec Record
		must(t, json.Unmarshal(line, &rec))
		if again, err := json.Marshal(rec); err != nil || !bytes.Equal(again, bytes.TrimSpace(line)) {
			t.Errorf("read\n%swrote\n%s\n%v", line, again, err)
		}
	}
}

func TestASaveThatIsCutShortLeavesTheEarlierRecord(t *testing.T) {
	st := New(t.TempDir())
	rec := NewRecord()
	must(t, st.Create(rec))
	id := rec.ID
	for rec.Questions = 1; rec.Questions <= 1000; rec.Questions++ {
		must(t, st.Save(rec))
		data, err := os.ReadFile(st.Path(id, recordFile))
		must(t, err)
		if rec.Questions%400 == 0 {
			must(t, os.WriteFile(st.Path(id, recordFile), append(data, `{"format":1,"id`...), 0o600))
		}
		if got, err := st.Load(id); err != nil || got.Questions != rec.Questions || len(data) > 2*maxRecords {
			t.Fatalf("save %d gives %+v, %v, in %d bytes", rec.Questions, got, err, len(data))
		}
	}
}

func TestLastLineOfAnyLength(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	for _, length := range []int{0, 1, 2046, 2047, 2048, 100_000} {
		want := strings.Repeat("x", length)
		for _, before := range []string{"", "old\n", strings.Repeat("old\n", 5000)} {
			for _, unfinished := range []string{"", "cut", strings.Repeat("cut", 5000)} {
				must(t, os.WriteFile(path, []byte(before+want+"\n"+unfinished), 0o600))
				if got, err := lastLine(path); string(got) != want || err != nil {
					t.Errorf("a line of %d bytes between %d and %d: got %d bytes, %v", length, len(before), len(unfinished), len(got), err)
				}
			}
		}
	}
}
