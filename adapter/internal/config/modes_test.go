package config

import (
	"path/filepath"
	"strings"
	"testing"
)

const modeURL = "https://agentclientprotocol.com/protocol/session-modes#"

func TestModesHoweverTheyAreSpelt(t *testing.T) {
	c := mustParse(t, t.TempDir(), "agents.mine.command = 'mine'")
	for _, test := range []struct{ agent, mode, want string }{
		{"copilot", modeURL + "autopilot", "silent"},
		{"copilot", modeURL + "plan", "read-only"},
		{"copilot", modeURL + "agent", "asks"},
		{"codex", "agent", "silent"},
		{"codex", "permission-profile:yolo", "asks"},
		{"claude", "BYPASS_PERMISSIONS", "silent"},
		{"claude", "novel", "unknown"},
		{"droid", "Auto High", "silent"},
		{"droid", "spec", "read-only"},
		{"opencode", "build", "asks"},
		{"mine", "https://example.com/modes/YOLO/", "silent"},
		{"mine", "readOnly", "read-only"},
		{"mine", "default", "unknown"},
	} {
		got := "asks"
		switch a := mustAgent(t, c, test.agent); {
		case !a.KnownMode(test.mode):
			got = "unknown"
		case a.NeverAsks(test.mode):
			got = "silent"
		case a.ForbidsEdits(test.mode):
			got = "read-only"
		}
		if got != test.want {
			t.Errorf("%s in %s: %s, want %s", test.agent, test.mode, got, test.want)
		}
	}
}

func TestTheAskingModeReplacesNoStricterOne(t *testing.T) {
	t.Setenv("CODEX_HOME", "")
	home := t.TempDir()
	c := mustParse(t, home, "")
	for _, test := range []struct{ agent, codexFile, current, want string }{
		{"claude", "", "auto", "default"},
		{"claude", "", "plan", ""},
		{"copilot", "", modeURL + "autopilot", modeURL + "agent"},
		{"opencode", "", "my-own", ""},
		{"codex", "", "agent", "workspace-write"},
		{"codex", "", "permission-profile:strict", ""},
		{"codex", "sandbox_mode = 'read-only'", "agent", "read-only"},
		{"codex", "default_permissions = ':read-only'", "agent", "read-only"},
		{"codex", "sandbox_mode = 'danger-full-access'", "agent", "workspace-write"},
	} {
		write(t, filepath.Join(home, ".codex", "config.toml"), test.codexFile)
		if got := mustAgent(t, c, test.agent).ModeToAsk(test.current, []string{modeURL + "agent"}); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestOpencodeKeepsTheUsersVariables(t *testing.T) {
	c := mustParse(t, t.TempDir(), "")
	t.Setenv("OPENCODE_CONFIG", "")
	t.Setenv("OPENCODE_CONFIG_CONTENT", "{}")
	a := mustAgent(t, c, "opencode")
	if _, replaced := a.Env["OPENCODE_CONFIG_CONTENT"]; replaced || !strings.Contains(a.Files[a.Env["OPENCODE_CONFIG"]], "acp-bridge.js") {
		t.Errorf("with one variable taken: %v", a.Env)
	}
	t.Setenv("OPENCODE_CONFIG", "/mine.json")
	if a = mustAgent(t, c, "opencode"); len(a.Env) > 0 || a.CannotAsk == "" {
		t.Errorf("with both taken: %v, %q", a.Env, a.CannotAsk)
	}
}

func TestProtocol(t *testing.T) {
	if got := mustAgent(t, mustParse(t, "/home/u", "agents.claude.protocol = 2"), "claude").Protocol; got != 2 {
		t.Errorf("got %d", got)
	}
	for _, value := range []string{"0", "3", `"2"`} {
		if _, err := Parse("c.toml", []byte("agents.claude.protocol = "+value), DirsIn("/home/u")); err == nil || !strings.Contains(err.Error(), "must be 1 or 2") {
			t.Errorf("%s: %v", value, err)
		}
	}
}
