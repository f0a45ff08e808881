package events

import (
	"os"
	"path/filepath"
	"testing"
)

func TestALineThatACrashCutCostsOnlyItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(`{"text":"first"}`+"\n"+`{"text":"cu`), 0o600); err != nil {
		t.Fatal(err)
	}
	page, next, err := Read(path, 0)
	if len(page) != 1 || err != nil {
		t.Fatalf("before the next writer: %v, %v", page, err)
	}
	w, err := Append(path)
	if err != nil {
		t.Fatal(err)
	}
	w.Add(Event{Text: "second"})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if page, _, err := Read(path, next); len(page) != 1 || page[0].Text != "second" || err != nil {
		t.Errorf("after it: %v, %v", page, err)
	}
}
