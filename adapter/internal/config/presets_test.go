package config

import (
	"testing"

	"acpbridge/sandbox"
)

func TestClaudeGetsItsOwnVariablesAndNoOthers(t *testing.T) {
	environ := []string{
		"CLAUDE_CODE_SKIP_BEDROCK_AUTH=1", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH=1",
		"CLAUDE_CODE_CLIENT_KEY=/k", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE=p", "CLAUDE_CODE_API_KEY_HELPER_TTL_MS=1",
		"ANTHROPIC_FOUNDRY_AUTH_TOKEN=t", "ANTHROPIC_AWS_API_KEY=k", "CLAUDE_CODE_SESSION_ACCESS_TOKEN=of-the-host",
	}
	_, withheld := sandbox.FilterEnv(environ, mustAgent(t, mustParse(t, "/home/u", ""), "claude").PassEnv)
	if len(withheld) != 1 || withheld[0] != "CLAUDE_CODE_SESSION_ACCESS_TOKEN" {
		t.Errorf("withheld: %v", withheld)
	}
}
