//go:build e2e && linux

package bench

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// withSessions returns a world with n stored sessions, which are copies of a real one.
func withSessions(b *testing.B, n int) *harness.World {
	w := newWorld(b, "mirror")
	w.Write("a.go", "package a\n")
	h := startHost(b, w, "acp-mcp")
	id := h.turn("", "edit a.go").Session
	h.stop()
	dir := w.Path("~/.local/state/acp-bridge/sessions")
	check(b, filepath.WalkDir(filepath.Join(dir, id), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		for i := 1; i < n && err == nil; i++ {
			other := fmt.Sprintf("s%05d", i)
			to := strings.Replace(path, id, other, 1)
			check(b, os.MkdirAll(filepath.Dir(to), 0o700))
			err = os.WriteFile(to, bytes.ReplaceAll(data, []byte(id), []byte(other)), 0o600)
		}
		return err
	}))
	if listed := strings.Count(w.Run("acp-mcp", "sessions", "--json"), `"session"`); listed != n {
		b.Fatalf("%d sessions are listed, not %d", listed, n)
	}
	return w
}

func manySessions(b *testing.B) (rows []row) {
	few, many := withSessions(b, 200), withSessions(b, 2000)
	syscall.Sync()
	starting := func(w *harness.World, then func(*host)) sample {
		return func() time.Duration {
			var h *host
			defer func() { h.stop() }()
			return whole(func() { h = startHost(b, w, "acp-mcp"); then(h) })()
		}
	}
	list := func(h *host) { h.call("agent_list", object{}) }
	for _, m := range []struct {
		name string
		in   func(*harness.World) sample
	}{
		{"The first page of `sessions`", func(w *harness.World) sample { return whole(func() { w.Run("acp-mcp", "sessions") }) }},
		{"Start to `initialize` answered", func(w *harness.World) sample { return starting(w, func(*host) {}) }},
		{"Start to `agent_list` answered", func(w *harness.World) sample { return starting(w, list) }},
		{"`agent_list` in a running bridge", func(w *harness.World) sample {
			h := startHost(b, w, "acp-mcp")
			h.turn("", "say 1")
			return whole(func() { list(h) })
		}},
	} {
		got, floor := pairs(31, m.in(many), m.in(few))
		rows = append(rows, timed(m.name+", with 2,000 stored sessions", "the same with 200", 2, got, floor))
	}
	return rows
}
