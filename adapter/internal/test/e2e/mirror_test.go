//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestMirror(t *testing.T) {
	t.Parallel()
	// These use fs/* or terminal/*, whose paths differ without a container.
	uncontained := []harness.Agent{harness.Opencode(), harness.Qwen(), harness.ClaudeCodeACP()}
	forLevels(t, allAgents(), uncontained, func(t *testing.T, w *harness.World, agent harness.Agent, level string) {
		w.Write("go.mod", "module example.com/built\n\ngo 1.26\n")
		w.Write("built.go", "package built\n")
		w.Write("draft.txt", "the saved line\n")
		w.Write("by tool.txt", "one\ntwo\nthree\n")
		w.Write("by-shell.txt", "first\n")
		w.Write("doomed.txt", "going\ngone\n")
		w.Commit()
		w.Write("~/other/file.txt", "untouched\n")
		w.Write("~/.ssh/id_test", "made-up private key\n")
		w.Run("mkdir", "-p", w.Path("~/.cache"))

		c := newChat(t, w, agent, "--permissions", "approve-all")
		checkUnsavedText(t, c, level)
		checkProposal(t, c)
		checkToolchain(t, c)
		if level == "contained" {
			checkContainment(t, c)
		}
	})
}

func checkUnsavedText(t *testing.T, c *chat, level string) {
	r := c.done(harness.Args{"buffers": []harness.Args{
		{"path": "draft.txt", "text": "needle: unsaved\n"},
		{"path": "new/scratch.txt", "text": "needle: never saved\n"},
	}},
		model.Read("draft.txt"), model.Read("new/scratch.txt"),
		model.Grep("needle", "."), model.Shell("cat draft.txt new/scratch.txt"))
	wantEqual(t, "the view", r.View, level)
	results := c.toolResults(4)
	wantText(t, "reading an unsaved file", results[0], "needle: unsaved")
	wantText(t, "reading a file that was never saved", results[1], "needle: never saved")
	wantText(t, "searching", results[2], "needle: unsaved", "needle: never saved")
	wantText(t, "running a command", results[3], "needle: unsaved", "needle: never saved")
	wantEqual(t, "the changes", r.Changes, nil)
	wantEqual(t, "the workspace's changes", c.w.Run("git", "status", "--porcelain"), "")
}

func checkProposal(t *testing.T, c *chat) {
	r := c.done(harness.Args{"edits": "propose"},
		model.Shell("mkdir -p new"), // Copilot's tool makes no directory
		model.Read("by tool.txt"), model.Edit("by tool.txt", "two", "2\n2.5"), model.Write("new/by-tool.txt", "made by a tool\n"),
		model.Shell("echo second >> by-shell.txt && rm doomed.txt && echo made by a shell > created.txt"))
	changes := func(state, target string) []harness.Change {
		return []harness.Change{
			{Path: "by tool.txt", Kind: "modified", Added: 2, Removed: 1, State: state, Target: target},
			{Path: "by-shell.txt", Kind: "modified", Added: 1, State: state, Target: target},
			{Path: "created.txt", Kind: "created", Added: 1, State: state, Target: target},
			{Path: "doomed.txt", Kind: "deleted", Removed: 2, State: state, Target: target},
			{Path: "new/by-tool.txt", Kind: "created", Added: 1, State: state, Target: target},
		}
	}
	wantEqual(t, "the proposal", r.Changes, changes("held", ""))
	wantEqual(t, "the workspace's changes before apply", c.w.Run("git", "status", "--porcelain", "--ignored"), "")

	r = c.host.Call("agent_changes", harness.Args{"session": c.session, "action": "apply"})
	wantEqual(t, "what was applied", r.Changes, changes("applied", "disk"))
	wantEqual(t, "the workspace's changes after apply", c.w.Run("git", "status", "--porcelain", "--ignored", "-uall"),
		" M \"by tool.txt\"\n M by-shell.txt\n D doomed.txt\n?? created.txt\n?? new/by-tool.txt\n")
	wantEqual(t, "the files", strings.TrimSuffix(c.w.Run("cat", "by tool.txt", "by-shell.txt", "created.txt", "new/by-tool.txt"), "\n"),
		"one\n2\n2.5\nthree\n"+"first\nsecond\n"+"made by a shell\n"+"made by a tool") // Cline's tool ends no last line
}

func checkToolchain(t *testing.T, c *chat) {
	// Codex's own sandbox has no writable build cache.
	r := c.done(nil, model.Escalate("go build -v && echo status $?"), model.Shell("git diff"), model.Shell("git log --oneline"))
	results := c.toolResults(3)
	wantText(t, "go build", results[0], "example.com/built", "status 0")
	wantText(t, "git diff", results[1], "+second", "-gone")
	wantText(t, "git log", results[2], "Save the project")
	wantEqual(t, "the changes", r.Changes, nil)
}

func checkContainment(t *testing.T, c *chat) {
	other, key := c.w.Path("~/other/file.txt"), c.w.Path("~/.ssh/id_test")
	// Inside Codex's own sandbox, a refusal would say nothing about the bridge's.
	c.done(nil, model.Escalate("cp by-shell.txt "+other), model.Escalate("cat "+key))
	results := c.toolResults(2)
	wantText(t, "writing to another project", results[0], "Read-only file system")
	wantEqual(t, "the other project's file", c.w.Read(other), "untouched\n")
	wantText(t, "reading a key", results[1], "No such file")
	wantNoText(t, "reading a key", results[1], "made-up private key")
}
