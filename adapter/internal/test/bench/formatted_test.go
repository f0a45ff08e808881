//go:build e2e && linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// formatted measures a turn that changes a great many files, as a formatter does.
func formatted(b *testing.B) []row {
	const files = 5000
	w := newWorld(b, "mirror")
	copyGoSource(b, w)
	for _, name := range strings.Fields(w.Run("git", "ls-files", "*.go"))[:files] {
		source, err := os.ReadFile(w.Path(name))
		check(b, err)
		w.Write("~/formatted/"+name, "// First.\n"+string(source)+"\n// Last.\n")
	}
	w.Run("cp", "-r", w.Path("~/formatted")+"/.", ".")
	w.Run("git", "diff", "--output", w.Path("~/patch"))
	w.Run("git", "checkout", "--quiet", ".")

	h := startHost(b, w, "acp-mcp")
	flushed := func(f func()) time.Duration {
		syscall.Sync()
		return whole(func() { f(); syscall.Sync() })()
	}
	var applies, undos, gitApplies, gitUndos, firstPages, laterPages []time.Duration
	var session string
	for range 3 {
		r := h.call("agent_prompt", object{"session": session, "edits": "propose", "prompt": "overlay " + w.Path("~/formatted")})
		for session = r.Session; r.Status == "running"; {
			r = h.call("agent_wait", object{"session": session})
		}
		offset := 0
		page := whole(func() { offset = h.call("agent_changes", object{"session": session, "offset": offset}).NextOffset })
		firstPages = append(firstPages, page())
		for range 5 {
			laterPages = append(laterPages, page())
		}
		act := func(action, state string) func() {
			return func() {
				if r := h.call("agent_changes", object{"session": session, "action": action}); r.Totals.States[state] != files {
					b.Fatalf("%s: %+v", action, r.Totals)
				}
			}
		}
		applies, undos = append(applies, flushed(act("apply", "applied"))), append(undos, flushed(act("undo", "undone")))
		gitApplies = append(gitApplies, flushed(func() { w.Run("git", "apply", w.Path("~/patch")) }))
		gitUndos = append(gitUndos, flushed(func() { w.Run("git", "apply", "--reverse", w.Path("~/patch")) }))
	}
	median := func(times []time.Duration) time.Duration { return percentile(times, 50) }
	return []row{
		timed(fmt.Sprintf("Applying changes to %d files", files), "`git apply` and `sync`", 3, median(applies), median(gitApplies)),
		timed("Undoing them", "`git apply --reverse` and `sync`", 3, median(undos), median(gitUndos)),
		timed("A later page of their diff", "the first, which counts every change", 0.1, median(laterPages), median(firstPages)),
	}
}
