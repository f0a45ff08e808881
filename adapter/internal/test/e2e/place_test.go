//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

func TestClaudeHasItsMemoryInACopy(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Claude())
	w.Configure(`contain = "off"`)
	w.Commit()
	w.Write("~/.claude/projects/"+regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(w.Dir, "-")+"/memory/MEMORY.md", "- The word is marmalade.\n")
	w.Write("~/.claude.json", fmt.Sprintf(`{"projects": {%q: {"mcpServers": {"local": {"command": "true"}}}}}`, w.Dir))
	c := newChat(t, w, harness.Claude())

	r := c.done(nil, model.Seen("marmalade"))
	wantEqual(t, "whether it remembers", r.Answer, "[true]")
	wantText(t, "the first result", r.Text, "local MCP servers")
	wantEqual(t, "the second result's notes", c.done(nil, model.Say("Again.")).Notes, nil)
}

// An agent either goes on in another mirror, or gets its own back.
func TestRestoreWhenTheMirrorIsTaken(t *testing.T) {
	t.Parallel()
	forAgents(t, slices.Concat(harness.Presets(), harness.MorePresets()), func(t *testing.T, agent harness.Agent) {
		w := harness.New(t, agent)
		w.Configure(`contain = "off"`)
		w.Commit()
		c := newChat(t, w, agent, "--permissions", "approve-all")
		c.done(harness.Args{"prompt": "The word is marmalade."}, model.Say("Noted."))
		c.host.Call("agent_cancel", harness.Args{"session": c.session, "close": true})
		wantStatus(t, c.host.Prompt(harness.Args{"agent": "demo", "prompt": "Take the mirror."}), "done")

		r := c.done(nil, model.Shell("touch made.txt"), model.Seen("marmalade"))
		wantText(t, "the result", r.Text, "[true]", "created made.txt")
	})
}

func TestCodexWhereItsSandboxCannotStartInOurs(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Codex())
	bwrap := w.Program("bwrap")
	w.Uninstall("bwrap")
	w.Write(bwrap, strings.ReplaceAll(`#!/bin/sh
if test -e /dev/acp-bridge && test "$1" != --version; then echo 'bwrap: No permissions to create new namespace' >&2; exit 1; fi
exec BWRAP "$@"
`, "BWRAP", harness.Peers()+"/bin/bwrap"))
	w.Run("chmod", "+x", bwrap)
	c := newChat(t, w, harness.Codex())

	r := c.done(nil, model.Shell("touch made.txt"))
	wantText(t, "the result", r.Text, "mirror view", "sandbox of its own", "created made.txt")
	wantEqual(t, "another agent's view", c.host.Prompt(harness.Args{"agent": "demo", "prompt": "Hello."}).View, "contained")
	wantText(t, "the doctor's report", w.Run("acp-mcp", "doctor", "--agent", "demo"), "sandbox of its own")

	w.Configure(`contain = "require"`)
	wantText(t, "the refusal", c.start(nil).Error, "sandbox of its own")
}
