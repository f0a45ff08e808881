package sandbox

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// containedHome returns a command in the workspace ~/src/project, which a
// mirror stands in for.
func containedHome(t *testing.T) (c Command, home string) {
	needContainer(t)
	c = script(t, "")
	home = c.Dir
	writeFiles(t, home, map[string]string{
		".ssh/id": "key", ".ssh/known_hosts": "hosts", ".aws/credentials": "key", ".netrc": "key", ".bashrc": "rc",
		".agent.json": "old", "dotfiles/agent/settings": "old", ".local/share/other/data": "old", ".npm/index": "old",
		".local/state/bridge/session": "key", ".cache/bridge/other/file": "key",
		"src/other/file": "old", "src/project/file": "saved", "src/project/deps/lib": "lib", "src/project/.git/objects/o": "object",
		".cache/bridge/mine/file": "unsaved", ".cache/bridge/mine/deps/.keep": "", ".cache/bridge/mine/only/tool": "#!/bin/sh\npwd",
		"run/bus": "key", "run/shims/tool": "#!/bin/sh\n",
	})
	check(t, os.Symlink("dotfiles/agent", home+"/.agent"))
	check(t, os.Symlink("nowhere", home+"/.dangling"))
	c.Dir = home + "/src/project"
	c.Env = append(c.Env, "HOME="+home, "XDG_RUNTIME_DIR="+home+"/run", "PATH=/usr/bin:/bin:"+home+"/run/shims")
	c.Container = &Container{
		Home: home,
		Mounts: []Mount{
			{Source: c.Dir + "/deps", Target: c.Dir + "/deps", ReadOnly: true},
			{Source: home + "/.cache/bridge/mine", Target: c.Dir},
			{Source: c.Dir + "/.git/objects", Target: home + "/.cache/bridge/objects", ReadOnly: true},
		},
		Writable: []string{home + "/.agent", home + "/.agent.json", home + "/.unborn.json", home + "/.local/share/agent"},
		Readable: []string{home + "/.ssh/known_hosts", home + "/missing"},
		Covered:  []string{home + "/.cache/bridge", home + "/.local/state/bridge", home + "/missing"},
	}
	return c, home
}

// expectInside checks which of some shell commands succeed in c's container.
func expectInside(t *testing.T, c Command, want map[string]bool) {
	t.Helper()
	c.Args = []string{"sh", "-c", `for test; do (eval "$test") >/dev/null 2>&1 && echo "$test"; done; true`, "sh"}
	for test := range want {
		c.Args = append(c.Args, test)
	}
	succeeded := "\n" + outputOfCommand(t, c)
	for test, want := range want {
		if got := strings.Contains(succeeded, "\n"+test+"\n"); got != want {
			t.Errorf("%s: success is %v", test, got)
		}
	}
}

func TestContainer(t *testing.T) {
	c, home := containedHome(t)
	expectInside(t, c, map[string]bool{
		"grep unsaved ~/src/project/file":   true,
		"echo new > made":                   true,
		"grep lib deps/lib":                 true,
		"touch deps/lib":                    false,
		"cat ~/.cache/bridge/objects/o":     true,
		"touch ~/.cache/bridge/objects/o":   false,
		"touch ~/src/other/file":            false,
		"echo >> ~/.bashrc":                 false,
		"rm ~/.bashrc":                      false,
		"mv ~/src ~/moved":                  false,
		"touch ~/.local/share/other/data":   false,
		"test -w /usr":                      false,
		"grep -s key ~/.ssh/id":             false,
		"grep -s key ~/.aws/credentials":    false,
		"grep -s key ~/.netrc":              false,
		"grep -s key ~/run/bus":             false,
		"grep -r key ~/.cache ~/.local":     false,
		"grep hosts ~/.ssh/known_hosts":     true,
		"tool":                              true,
		"echo new > ~/.agent/settings":      true,
		"echo new > ~/.unborn.json":         true,
		"echo new > ~/.local/share/agent/a": true,
		"echo new > ~/.npm/index":           true,
		"echo new > ~/.cache/tool":          true,
		"rm $(mktemp)":                      true,

		"echo new > ~/.next && mv ~/.next ~/.agent.json":       true,
		"grep 'CapEff:.00000000[08]0000000' /proc/self/status": true,
	})
	for file, want := range map[string]string{
		".cache/bridge/mine/made": "new\n", "dotfiles/agent/settings": "new\n", ".agent.json": "new\n", ".unborn.json": "new\n",
		".local/share/agent/a": "new\n", "src/project/file": "saved",
	} {
		if got := readFile(t, filepath.Join(home, file)); got != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
	if _, err := os.Stat(c.Dir + "/made"); err == nil {
		t.Error("a write reached the real workspace")
	}
}

func TestMirrorHidesWhatLayBelowItsTarget(t *testing.T) {
	c, home := containedHome(t)
	c.Dir = home + "/dotfiles" // holds the agent's own settings, by a link
	c.Container.Mounts = []Mount{{Source: home + "/.cache/bridge/mine", Target: c.Dir}}
	expectInside(t, c, map[string]bool{"grep unsaved file": true, "test -e agent/settings": false})
}

func TestAnAgentsOwnSandboxWorksInside(t *testing.T) {
	c, _ := containedHome(t)
	bwrap, err := findBubblewrap()
	check(t, err)
	nested := []string{bwrap, "--unshare-user", "--ro-bind", "/", "/", "/bin/true"}
	if out, err := exec.Command(bwrap, append([]string{"--dev-bind", "/", "/"}, nested...)...).CombinedOutput(); err != nil {
		t.Skipf("this system does not let bubblewrap nest: %s", out)
	}
	c.Args = nested
	outputOfCommand(t, c)
}

func TestSocketsAreCovered(t *testing.T) {
	c, _ := containedHome(t)
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	check(t, err)
	defer listener.Close()
	expectInside(t, c, map[string]bool{"test -S " + path: true})
	for _, entry := range []string{"DOCKER_HOST=unix://" + path, "TMUX=" + path + ",1,0", "SSH_AUTH_SOCK=" + path} {
		with := c
		with.Env = append([]string{entry}, c.Env...)
		expectInside(t, with, map[string]bool{"test -S " + path: false})
	}
}

func TestTerminalInADirectoryThatOnlyTheMirrorHas(t *testing.T) {
	c, _ := containedHome(t)
	out := runInTerminal(t, newTerminals(t, c), TerminalCommand{Command: "./tool", Args: []string{""}, Dir: c.Dir + "/only"})
	if out.Text != c.Dir+"/only\n" {
		t.Errorf("got %q", out.Text)
	}
}

func TestProbeSaysWhyNot(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := ProbeContainer(t.Context()); err == nil || !strings.Contains(err.Error(), "install the package bubblewrap") {
		t.Errorf("without bwrap: %v", err)
	}
	writeFiles(t, dir, map[string]string{"bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
	if err := ProbeContainer(t.Context()); err == nil || !strings.Contains(err.Error(), "uid map: Permission denied") {
		t.Errorf("with a bwrap that fails: %v", err)
	}
}
