//go:build e2e && linux

package bench

import (
	"fmt"
	"testing"
	"time"
)

func direct(b *testing.B) []row {
	w := newWorld(b, "direct")
	files := copyGoSource(b, w)
	h := startHost(b, w, "acp-mcp")
	status := whole(func() { w.Run("git", "status") })
	first, statusThen := pairs(11, func() time.Duration {
		var session string
		defer func() { h.call("agent_cancel", object{"session": session, "close": true}) }()
		return whole(func() { session = h.turn("", "edit fmt/scan.go").Session })()
	}, status)
	warm, statusNow := pairs(21, editing(h, "fmt/print.go"), status)
	return []row{
		timed(fmt.Sprintf("Direct turn in Go's `src` tree (%d files), one file changed", files), "`git status`", 3, warm, statusNow),
		timed("The same as a session's first turn, with the agent's start", "`git status`", 3, first, statusThen),
	}
}
