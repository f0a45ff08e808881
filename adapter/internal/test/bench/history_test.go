//go:build e2e && linux

package bench

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// longSession compares a session of 1,000 turns with one of 10. Each turn adds a line to a file of 100 KB.
func longSession(b *testing.B) []row {
	prepare := func(turns int) (next sample, bytesPerTurn float64) {
		w := newWorld(b, "mirror")
		check(b, os.WriteFile(filepath.Join(w.Dir, "a.go"), []byte(strings.Repeat("// a line of twenty\n", 5000)), 0o644))
		bridge := startHost(b, w, "acp-mcp")
		session := bridge.turn("", "edit a.go").Session
		first := storedChanges(b, w.Home)
		for range turns - 1 {
			bridge.turn(session, "edit a.go")
		}
		return whole(func() { bridge.turn(session, "edit a.go") }), float64(storedChanges(b, w.Home)-first) / float64(turns-1)
	}
	long, growth := prepare(1000)
	short, _ := prepare(10)
	got, floor := pairs(21, long, short)
	return []row{
		timed("A turn that changes a file, in a session of 1,000 turns", "the same in a session of 10", 1.5, got, floor),
		{measure: "History stored for each of those turns, which adds a line to 100 KB", bridge: growth / 1024, unit: "KiB", limit: 2},
	}
}

// storedChanges returns the size of the files in which the sessions under a home directory keep their changes.
func storedChanges(b *testing.B, home string) (size int64) {
	check(b, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Base(filepath.Dir(path)) != "changes" {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	if size == 0 {
		b.Fatalf("no changes are stored under %s", home)
	}
	return size
}
