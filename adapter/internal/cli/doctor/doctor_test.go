//go:build !windows

package doctor

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/session/agent"
)

type fakePool struct {
	probe       func(name string) (agent.Info, error)
	containment error
	far         remote.Inspection
	unreachable error
}

func (p fakePool) Containment(config.Agent) error { return p.containment }

func (p fakePool) Inspect(context.Context, string) (remote.Inspection, error) {
	return p.far, p.unreachable
}

func (p fakePool) Probe(_ context.Context, name string) (agent.Info, error) {
	if p.probe == nil {
		return agent.Info{Version: "1.2"}, nil
	}
	return p.probe(name)
}

// newDoctor returns a doctor on a machine that has only the given programs.
func newDoctor(t *testing.T, file string, pool fakePool, programs ...string) *Doctor {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("ACP_BRIDGE_SEARCH_PATH", "")
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(bin, name), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c, err := config.Parse("config.toml", []byte(file), config.DirsIn(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	return &Doctor{Config: c, Pool: pool, Program: "acp-mcp", Dir: t.TempDir(), System: fstest.MapFS{}, Status: console.NewPlain(io.Discard)}
}

func expect(t *testing.T, checks []Check, name string, status Status, words string) {
	t.Helper()
	for _, c := range checks {
		if c.Name == name && c.Status == status && strings.Contains(c.Detail+" fix: "+c.Fix, words) {
			return
		}
	}
	t.Errorf("%s is not %s with %q: %+v", name, status, words, checks)
}

func TestOnlyTheDefaultAgentsTroubleIsAFault(t *testing.T) {
	pool := fakePool{probe: func(name string) (agent.Info, error) {
		switch name {
		case "gemini":
			return agent.Info{Login: agent.LoginNeeded, LoginHint: "acp-mcp login gemini"}, nil
		case "qwen":
			return agent.Info{}, errors.New("exit status 9")
		}
		return agent.Info{Version: "1.2"}, nil
	}}
	d := newDoctor(t, "agents.mine.command = 'gone'", pool, "codex-acp", "gemini", "qwen")
	checks := d.Run(t.Context())
	expect(t, checks, "agent codex", OK, "1.2")
	expect(t, checks, "agent gemini", Warn, "fix: acp-mcp login gemini")
	expect(t, checks, "agent qwen", Warn, "exit status 9")
	expect(t, checks, "agent mine", Warn, `no "gone" on the PATH`)
	expect(t, checks, "other agents", Info, "claude, opencode")
	expect(t, checks, "git", Warn, "install")
	if !Healthy(checks) {
		t.Error("warnings alone made it unhealthy")
	}

	for name, words := range map[string]string{"gemini": "login", "claude": "npm install -g"} {
		d.Config.DefaultAgent = name
		checks = d.Run(t.Context())
		if expect(t, checks, "agent "+name, Fail, words); Healthy(checks) {
			t.Errorf("healthy with %s as the default", name)
		}
	}
}

func TestAModeMayBeSpeltAsForATurn(t *testing.T) {
	pool := fakePool{probe: func(string) (agent.Info, error) {
		return agent.Info{Modes: agent.Choice{Values: []string{"https://example.com/modes#plan"}}}, nil
	}}
	checks := newDoctor(t, "agents.copilot.mode = 'plan'\nagents.qwen.mode = 'plain'", pool, "copilot", "qwen").Run(t.Context())
	expect(t, checks, "agent copilot", OK, "")
	expect(t, checks, "agent qwen", Fail, `has no mode "plain"`)
}

func TestAgentsAreProbedAtOnce(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	d := newDoctor(t, "", fakePool{probe: func(string) (agent.Info, error) {
		together.Done()
		together.Wait()
		return agent.Info{}, nil
	}}, "gemini", "qwen")
	var screen strings.Builder
	d.Status = console.NewTerminal(&screen, true)
	expect(t, d.Run(t.Context()), "agent demo", OK, "")
	if !strings.Contains(screen.String(), "agent gemini, agent qwen") {
		t.Errorf("no progress was shown: %q", screen.String())
	}
}

func TestRemotes(t *testing.T) {
	const file = "contain = 'require'\n[remotes.box]\ncommand = 'ssh box'\n[agents.claude]\nremote = 'box'\n"
	run := func(pool fakePool) []Check { return newDoctor(t, file, pool).Run(t.Context()) }
	var pool fakePool
	expect(t, run(pool), "remote box", Warn, "no git")
	pool.far.Git = "2.39"
	expect(t, run(pool), "remote box", OK, "git 2.39")
	expect(t, run(pool), "agent claude", OK, "box:claude-agent-acp")
	pool.far.Version = "0.1"
	expect(t, run(pool), "remote box", Warn, "acp-mcp 0.1")
	pool.far.ContainmentProblem = "no bwrap"
	expect(t, run(pool), "remote box", Fail, "no bwrap")
	pool.unreachable = errors.New("it is not installed; install it")
	expect(t, run(pool), "remote box", Fail, "it is not installed")
}

func TestContainment(t *testing.T) {
	refused := fakePool{containment: errors.New("no user namespaces")}
	expect(t, newDoctor(t, "", fakePool{}).Run(t.Context()), "containment", OK, "bubblewrap")
	expect(t, newDoctor(t, "contain = 'off'", refused).Run(t.Context()), "containment", Info, "off")
	expect(t, newDoctor(t, "contain = 'require'", refused, "bwrap").Run(t.Context()), "containment", Fail, "no user namespaces")
}

func TestAppArmorsRefusalComesWithAProfile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("containment needs Linux")
	}
	d := newDoctor(t, "", fakePool{containment: errors.New("setting up uid map: Permission denied")}, "bwrap")
	if check := d.checkContainment(t.Context()); check.Fix != "" {
		t.Errorf("without AppArmor, the fix is %s", check.Fix)
	}
	d.System = fstest.MapFS{appArmorSetting: {Data: []byte("1\n")}}
	expect(t, d.Run(t.Context()), "containment", Warn, "/bwrap flags=(unconfined) {\n    userns,")
}

func TestAHomeDirectoryThatCannotBeWritten(t *testing.T) {
	d := newDoctor(t, "", fakePool{})
	dirs := &d.Config.Dirs
	for _, name := range []string{".cache", ".local"} {
		if err := os.WriteFile(filepath.Join(dirs.Home, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checks := d.Run(t.Context())
	expect(t, checks, "directories", Fail, "XDG_STATE_HOME")
	expect(t, checks, "directories", Fail, "XDG_CACHE_HOME")

	dirs.State, dirs.Cache = t.TempDir(), t.TempDir()
	expect(t, d.Run(t.Context()), "directories", Warn, "Turns work")
}
