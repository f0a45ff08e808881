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
	empty := newWorld(b, "mirror")
	empty.Write("index.js", "console.log(1)\n")
	session, agentAlone := newSession(h, "say 1"), newSession(startHost(b, empty, "acp-mcp"), "say 1")
	reused, findThen := pairs(11, session, find)
	added, findFirst := pairs(11, func() time.Duration { return session() - agentAlone() }, find)
	warm, findNow := pairs(21, editing(h, "index.js"), find)

	const oneFind = "a `find` that reads each file's status"
	return []row{
		timed(fmt.Sprintf("First mirror with a `node_modules` of %d files", files), "`cp -a`", 1.2, first, copied),
		timed("Warm turn in that mirror, one file changed", oneFind, 3, warm, findNow),
		timed("What that mirror adds to a later session's first turn", oneFind, 3, added, findFirst),
		timed("The whole of that turn, with the agent's start", oneFind, 0, reused, findThen),
	}
}
