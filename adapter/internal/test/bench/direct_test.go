//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func direct(b *testing.B) []row {
	w := newWorld(b, "direct")
	files := copyGoSource(b, w)
	h := startHost(b, w, "acp-mcp")
	status := whole(func() { w.Run("git", "status") })
	session := newSession(h, "edit fmt/scan.go")
	first, statusFirst := pairs(5, func() time.Duration {
		check(b, os.RemoveAll(w.Path("~/.cache/acp-bridge/checkpoints")))
		return session()
	}, status)
	later, statusThen := pairs(11, session, status)
	warm, statusNow := pairs(21, editing(h, "fmt/print.go"), status)
	return []row{
		timed(fmt.Sprintf("Direct turn in Go's `src` tree (%d files), one file changed", files), "`git status`", 3, warm, statusNow),
		timed("The same in a later session, with the agent's start", "`git status`", 3, later, statusThen),
		timed("The same in the first session there, with the agent's start", "`git status`", 3, first, statusFirst),
	}
}
