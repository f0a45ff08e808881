//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// copyGoSource makes the project a repository of Go's own source, and returns how many files it has.
func copyGoSource(b *testing.B, w *harness.World) int {
	check(b, os.CopyFS(w.Dir, os.DirFS(os.Getenv("GOROOT")+"/src")))
	return commit(w)
}

func commit(w *harness.World) (files int) {
	w.Write("~/.config/git/config", "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nlooseCompression = 1\n")
	w.Commit()
	w.Run("git", "repack", "-adq", "--window=0") // as in a clone
	w.Run("git", "status")                       // settles the index
	syscall.Sync()
	return strings.Count(w.Run("git", "ls-files"), "\n")
}

// editing starts a session, and returns a sample of a warm turn in it that changes one file.
func editing(h *host, file string) sample { return h.editingIn(h.turn("", "say 1").Session, file) }

func (h *host) editingIn(session, file string) sample {
	return whole(func() {
		if r := h.turn(session, "edit "+file); len(r.Changes) != 1 || r.Changes[0].State != "applied" {
			h.b.Fatalf("the changes are %+v", r.Changes)
		}
	})
}

// freshPaths returns a function that names a new directory each time. A copy is put aside and not deleted:
// a file system that has just freed many inodes is slow to make new ones, which would hurt whichever side came next.
func freshPaths(w *harness.World) func() string {
	copies := 0
	return func() string {
		copies++
		return w.Path(fmt.Sprintf("~/copy%d", copies))
	}
}

// firstMirror returns a sample of a turn with an empty cache.
func firstMirror(b *testing.B, w *harness.World, elsewhere func() string) sample {
	return func() time.Duration {
		w.Setenv("XDG_CACHE_HOME", elsewhere())
		h := startHost(b, w, "acp-mcp")
		defer syscall.Sync()
		defer h.stop()
		return whole(func() { h.turn("", "say 1") })()
	}
}

// newSession returns a sample of the first turn of a session, which is then closed.
func newSession(h *host, prompt string) sample {
	return func() time.Duration {
		var session string
		defer func() { h.call("agent_cancel", object{"session": session, "close": true}) }()
		return whole(func() { session = h.turn("", prompt).Session })()
	}
}

func mirror(b *testing.B) []row {
	w := newWorld(b, "mirror")
	files := copyGoSource(b, w)
	elsewhere := freshPaths(w)
	first, worktree := pairs(5, firstMirror(b, w, elsewhere), func() time.Duration {
		defer syscall.Sync()
		return whole(func() { w.Run("git", "worktree", "add", "--quiet", "--detach", elsewhere()) })()
	})

	h := startHost(b, w, "acp-mcp")
	status := whole(func() { w.Run("git", "status") })
	reused, statusThen := pairs(11, newSession(h, "say 1"), status)
	warm, statusNow := pairs(21, editing(h, "fmt/print.go"), status)

	return []row{
		timed(fmt.Sprintf("First mirror of Go's `src` tree (%d files)", files), "`git worktree add`", 1, first, worktree),
		timed("Warm turn in that mirror, one file changed", "`git status`", 3, warm, statusNow),
		timed("A new session's mirror, after another was closed", "`git status`", 5, reused, statusThen),
	}
}
