//go:build !windows

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"acpbridge/acp/acptest"
	"acpbridge/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	testscript.Main(m, map[string]func(){"acp-mcp": main, "acp-lsp": main, "scripted": acptest.Main})
}

// TestCommandLine runs the scripts of testdata/cli. Each starts in the directory
// "project", with $WORK as the home directory. If it has a file
// named "agent", that is the acptest script of the default agent, "fake".
func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/cli",
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			env, err := newUser(e.WorkDir)
			e.Vars, e.Cd = append(e.Vars, env...), filepath.Join(e.WorkDir, "project")
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "remember": remember},
	})
}

// newUser furnishes a home directory and returns its environment. The PATH has
// none of this machine's agents, and no bubblewrap.
func newUser(home string) ([]string, error) {
	bin, settings := filepath.Join(home, "bin"), filepath.Join(home, ".config", "acp-bridge")
	err := errors.Join(os.MkdirAll(bin, 0o755), os.MkdirAll(settings, 0o755), os.MkdirAll(filepath.Join(home, "project"), 0o755))
	for _, name := range []string{"acp-mcp", "acp-lsp", "scripted", "git", "sh"} {
		path, missing := exec.LookPath(name)
		err = errors.Join(err, missing, os.Symlink(path, filepath.Join(bin, name)))
	}
	if _, missing := os.Stat(filepath.Join(home, "agent")); missing == nil {
		const file = "default_agent = 'fake'\nagents.fake.command = 'scripted ~/agent'\n"
		err = errors.Join(err, os.WriteFile(filepath.Join(settings, "config.toml"), []byte(file), 0o600))
	}
	// Without GORACE, each program that is built with -race sleeps a second as it exits.
	return []string{"HOME=" + home, "PATH=" + bin, "ACP_BRIDGE_SEARCH_PATH=", "GORACE=atexit_sleep_ms=0"}, err
}

// exits STATUS PROGRAM ARG... is exec for a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// remember NAME sets a variable to the id of the session that the last run reported.
func remember(ts *testscript.TestScript, _ bool, args []string) {
	m := regexp.MustCompile(`(?:\(session |"session": ")(\w+)`).FindStringSubmatch(ts.ReadFile("stderr") + ts.ReadFile("stdout"))
	if m == nil {
		ts.Fatalf("no session was reported")
	}
	ts.Setenv(args[0], m[1])
}
