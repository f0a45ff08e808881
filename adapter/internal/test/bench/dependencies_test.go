//go:build e2e && linux

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// dependencies measures a small project with a real node_modules: that of Next.js and Vitest.
func dependencies(b *testing.B) []row {
	w := newWorld(b, "mirror")
	w.Write(".gitignore", "node_modules\n")
	w.Write("index.js", "console.log(1)\n")
	w.Run("cp", "-a", filepath.Join(harness.Peers(), "web", "node_modules"), ".")
	commit(w)
	files := strings.Count(w.Run("find", "node_modules", "-type", "f"), "\n")

	elsewhere := freshPaths(w)
	first, copied := pairs(5, firstMirror(b, w, elsewhere), func() time.Duration {
		defer syscall.Sync()
		return whole(func() { w.Run("cp", "-a", ".", elsewhere()) })()
	})
	h := startHost(b, w, "acp-mcp")
	find := whole(func() { w.Run("find", ".", "-size", "+9999G") })
	reused, findThen := pairs(11, newSession(h, "say 1"), find)
	ready, findFirst := pairs(11, func() time.Duration {
		took, r := h.untilPrompted("", "index.js")
		h.call("agent_cancel", object{"session": r.Session, "close": true})
		return took
	}, find)
	warm, findNow := pairs(21, editing(h, "index.js"), find)

	const oneFind = "a `find` that reads each file's status"
	return []row{
		timed(fmt.Sprintf("First mirror with a `node_modules` of %d files", files), "`cp -a`", 1.2, first, copied),
		timed("Warm turn in that mirror, one file changed", oneFind, 3, warm, findNow),
		timed("A later session's mirror of it, until the agent has started and has the prompt", oneFind, 3, ready, findFirst),
		timed("That session's whole first turn", oneFind, 3, reused, findThen),
	}
}
