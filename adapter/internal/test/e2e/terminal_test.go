//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestTerminal(t *testing.T) {
	t.Parallel()
	agents := []harness.Agent{harness.ClaudeCodeACP()}
	forLevels(t, agents, agents, func(t *testing.T, w *harness.World, agent harness.Agent, _ string) {
		w.Write("file.txt", "b\na\n")
		w.Setenv("UNRELATED_API_KEY", "made-up-secret")
		trace := filepath.Join(harness.Artifacts(t), "terminal.trace")
		c := newChat(t, w, agent, "--permissions", "approve-all", "--trace", trace)

		c.done(nil, model.Shell("sort file.txt | tee sorted.txt; echo größer >&2; exit 3"), model.Shell("env"))
		results := c.toolResults(2)
		wantText(t, "the first command's result", results[0], "a\nb\n", "größer", "code 3")
		wantEqual(t, "the file that it wrote", w.Read("sorted.txt"), "a\nb\n")
		wantText(t, "the environment", results[1], "HOME="+w.Home)
		wantNoText(t, "the environment", results[1], "made-up-secret")
		wantText(t, "the trace", w.Read(trace), "terminal/create", "terminal/wait_for_exit", "terminal/output", "terminal/release")
	})
}
