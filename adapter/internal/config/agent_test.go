//go:build !windows

package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const nodeScript = "#!/usr/bin/env node\n"

// emptyMachine returns a home whose bin is the whole of the PATH.
func emptyMachine(t *testing.T) (home string) {
	home = t.TempDir()
	t.Setenv("PATH", filepath.Join(home, "path"))
	t.Setenv("ACP_BRIDGE_SEARCH_PATH", "")
	return home
}

func TestFileIsMergedOverThePreset(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", "/data")
	t.Setenv("XDG_STATE_HOME", "")
	a := mustAgent(t, mustParse(t, "/home/u", `
[agents.opencode]
env = { XDG_CONFIG_HOME = "/conf" }
pass_env = ["MINE"]
writable = ["/extra"]`), "opencode")

	if !cmp.Equal(a.Command, []string{"opencode", "acp"}) || a.Env["OPENCODE_CONFIG_CONTENT"] == "" || a.View != "" {
		t.Errorf("the preset was lost: %+v", a)
	}
	if !slices.Contains(a.PassEnv, "MINE") || !slices.Contains(a.PassEnv, "OPENCODE_API_KEY") {
		t.Errorf("PassEnv = %v", a.PassEnv)
	}
	want := []string{
		"/extra", "/home/u/.config/opencode", "/home/u/.local/share/opencode", "/home/u/.local/state/opencode", "/conf/opencode", "/data/opencode",
	}
	if diff := cmp.Diff(want, a.Writable); diff != "" {
		t.Errorf("Writable (-want +got):\n%s", diff)
	}
}

func TestViewOfTheFlagWinsOverAnAgentsOwn(t *testing.T) {
	c := mustParse(t, "/home/u", "view = 'direct'\nagents.codex.view = 'mirror'")
	views := func() []View { return []View{mustAgent(t, c, "codex").View, mustAgent(t, c, "qwen").View} }
	if got := views(); !cmp.Equal(got, []View{Mirror, Direct}) {
		t.Errorf("from the file: %v", got)
	}
	c.SetView(Direct)
	if got := views(); !cmp.Equal(got, []View{Direct, Direct}) {
		t.Errorf("after the flag: %v", got)
	}
}

func TestDefaultAgent(t *testing.T) {
	home := emptyMachine(t)
	c := mustParse(t, home, "agents.aaa.command = 'aaa'")
	_, err := c.Agent("")
	if !errors.Is(err, ErrNoAgent) || !strings.Contains(err.Error(), "npm install -g opencode-ai") || !strings.Contains(err.Error(), `"demo"`) {
		t.Errorf("with nothing installed: %v", err)
	}
	for _, next := range []struct{ program, agent string }{{"aaa", "aaa"}, {"qwen", "qwen"}, {"codex-acp", "codex"}} {
		write(t, filepath.Join(home, "path", next.program), "")
		if got := mustAgent(t, c, "").Name; got != next.agent {
			t.Errorf("after installing %s the default is %s", next.program, got)
		}
	}
	if got := c.Installed(); !cmp.Equal(got, []string{"codex", "qwen", "aaa"}) {
		t.Errorf("Installed() = %v", got)
	}
	if _, err := c.Agent("gemni"); !errors.Is(err, ErrUnknownAgent) || !strings.Contains(err.Error(), `did you mean "gemini"?`) {
		t.Errorf("a slip gave %v", err)
	}
}

func TestLocateOnAShortPath(t *testing.T) {
	for name, bin := range map[string]string{
		"nvm":   ".nvm/versions/node/v22.1.0/bin",
		"fnm":   ".local/share/fnm/node-versions/v22.1.0/installation/bin",
		"volta": ".volta/bin",
		"mise":  ".local/share/mise/installs/node/22.1.0/bin",
		"bun":   ".bun/bin",
		"npmrc": "my prefix/bin",
		"brew":  "brew/bin",
	} {
		t.Run(name, func(t *testing.T) {
			home := emptyMachine(t)
			os.Unsetenv("ACP_BRIDGE_SEARCH_PATH")
			t.Setenv("HOMEBREW_PREFIX", filepath.Join(home, "brew"))
			write(t, filepath.Join(home, ".npmrc"), "fund=false\r\nprefix = ~/my prefix\r\n")
			write(t, filepath.Join(home, "path", "node"), "too old")
			write(t, filepath.Join(home, bin, "node"), "")
			program := write(t, filepath.Join(home, bin, "made-up-agent"), nodeScript)

			argv, path, err := mustAgent(t, mustParse(t, home, "agents.x.command = 'made-up-agent --acp'"), "x").Locate()
			if err != nil || !cmp.Equal(argv, []string{program, "--acp"}) || !cmp.Equal(path, []string{filepath.Dir(program)}) {
				t.Errorf("got %q, %q, %v", argv, path, err)
			}
		})
	}
}

func TestLocateFindsTheNewestNode(t *testing.T) {
	home := emptyMachine(t)
	t.Setenv("ACP_BRIDGE_SEARCH_PATH", "~/nodes/*/bin")
	write(t, filepath.Join(home, "path", "gemini"), nodeScript)
	gemini := mustAgent(t, Default(DirsIn(home)), "gemini")
	if _, _, err := gemini.Locate(); !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), "needs Node.js") {
		t.Errorf("with no Node: %v", err)
	}
	for _, version := range []string{"v9.11.2", "v24.1.0", "v22.20.0"} {
		write(t, filepath.Join(home, "nodes", version, "bin", "node"), "")
	}
	if _, path, err := gemini.Locate(); !cmp.Equal(path, []string{filepath.Join(home, "nodes/v24.1.0/bin")}) {
		t.Errorf("got %v, %v", path, err)
	}
	write(t, filepath.Join(home, "path", "node"), "")
	if _, path, err := gemini.Locate(); path != nil || err != nil {
		t.Errorf("with Node on the PATH: %v, %v", path, err)
	}
}

func TestMissingAgentSaysWhereItLookedAndHowToInstall(t *testing.T) {
	home := emptyMachine(t)
	elsewhere := t.TempDir()
	t.Setenv("ACP_BRIDGE_SEARCH_PATH", elsewhere)
	t.Setenv("PATH", ".:bin:")
	t.Chdir(home)
	write(t, "codex-acp", "a repository's own")
	write(t, "bin/codex-acp", "a repository's own")

	_, _, err := mustAgent(t, Default(DirsIn(home)), "codex").Locate()
	if !errors.Is(err, ErrNotInstalled) || !strings.Contains(err.Error(), elsewhere) ||
		!strings.HasSuffix(err.Error(), "npm install -g @agentclientprotocol/codex-acp") {
		t.Errorf("got %v", err)
	}
}
