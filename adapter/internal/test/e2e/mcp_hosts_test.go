//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// TestMCPRealHosts has one real agent, registered as `setup` says, delegate to another.
func TestMCPRealHosts(t *testing.T) {
	t.Parallel()
	hosts := map[string]func(*testing.T) (*harness.World, []string){
		"codex": func(t *testing.T) (*harness.World, []string) {
			w := harness.New(t, harness.Codex(), harness.Claude())
			const file = "~/.codex/config.toml"
			w.Write(file, w.Read(file)+w.Run("acp-mcp", "setup", "codex")+"required = true\n") // wait for the server before the first prompt
			// Codex starts servers with a trimmed environment.
			w.Configure(fmt.Sprintf("[agents.claude]\nenv = { ANTHROPIC_BASE_URL = %q, ANTHROPIC_API_KEY = \"made-up-key\" }\n", w.Model.URL))
			// With nobody to approve a destructive tool, Codex would not call it.
			return w, []string{"codex", "exec", "--dangerously-bypass-approvals-and-sandbox"}
		},
		"opencode": func(t *testing.T) (*harness.World, []string) {
			w := harness.New(t, harness.Opencode(), harness.Claude())
			w.Write("opencode.json", w.Run("acp-mcp", "setup", "opencode"))
			return w, []string{"opencode", "run"}
		},
	}
	for name, setUp := range hosts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, command := setUp(t)
			w.Write("notes.txt", "one\ntwo\n")
			w.Commit()
			task := model.Script(model.Read("notes.txt"), model.Edit("notes.txt", "two", "2"), model.Say("the delegate has finished"))
			prompt := model.Script(model.Tool("agent_prompt", harness.Args{"agent": "claude", "prompt": task}), model.Echo())
			said := w.Run(command[0], append(command[1:], prompt)...)
			if !strings.Contains(said, "the delegate has finished") || !strings.Contains(said, "notes.txt") {
				t.Errorf("the host's model did not get the result:\n%s", said)
			}
			if got := w.Read("notes.txt"); got != "one\n2\n" {
				t.Errorf("notes.txt = %q", got)
			}
		})
	}
}
