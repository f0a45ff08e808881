//go:build e2e

package e2e

import (
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// An agent installs a workspace's packages, breaks one and runs the tests, all in a proposal.
func TestInstallBreakTest(t *testing.T) {
	t.Parallel()
	forLevels(t, claudeAndCodex(), claudeAndCodex(), func(t *testing.T, w *harness.World, agent harness.Agent, _ string) {
		w.Write(".gitignore", "node_modules\n")
		w.Write(".npmrc", "offline=true\naudit=false\nfund=false\npackage-lock=false\n")
		w.Write("package.json", `{"private": true, "workspaces": ["lib"]}`)
		w.Write("lib/package.json", `{"name": "lib", "version": "1.0.0"}`)
		w.Write("lib/index.js", "exports.n = 1\n")
		w.Write("test.js", `console.log(require("lib").n === 1 ? "passed" : "FAILED")`)
		w.Commit()

		c := newChat(t, w, agent, "--permissions", "approve-all")
		r := c.done(harness.Args{"edits": "propose"},
			model.Escalate("npm install && node test.js"), model.Read("lib/index.js"),
			model.Edit("lib/index.js", "exports.n = 1", "exports.n = 2"), model.Shell("node test.js"))
		results := c.toolResults(4)
		wantText(t, "the test after installing", results[0], "passed")
		wantText(t, "the test after the edit", results[3], "FAILED")
		wantEqual(t, "the proposal", r.Changes, []harness.Change{
			{Path: "lib/index.js", Kind: "modified", Added: 1, Removed: 1, State: "held"},
			{Path: "node_modules", Kind: "created", State: "held"},
		})
		wantEqual(t, "the workspace before apply", w.Run("git", "status", "--porcelain", "--ignored"), "")

		c.host.Call("agent_changes", harness.Args{"session": c.session, "action": "apply"})
		wantEqual(t, "the user's own test", w.Run("node", "test.js"), "FAILED\n")
	})
}
