//go:build e2e

package harness

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/test/e2e/model"
)

const systemPath = "/usr/bin:/bin"

// Patience bounds every wait. Agents start slowly on a busy machine.
const Patience = 3 * time.Minute

type object = map[string]any

// A World is one made-up user: a fresh home directory, a project in it, an environment and a scripted model.
// Its methods fail the test that made it, so call them from that test's goroutine.
//
// Its PATH has the bridge, the editors and tools from .ci/peers, Go, the system's programs,
// and only the agents given to [New].
type World struct {
	Home  string
	Dir   string // the project: empty, and no repository until Commit
	Model *model.Server

	t      testing.TB
	root   string // holds Home, and the world's bin and tmp
	env    map[string]string
	agents []Agent
	trace  string // of the latest host
}

// New makes a world with these agents installed. When the test ends, any of its processes that
// does not end by itself fails the test and is killed.
func New(tb testing.TB, agents ...Agent) *World {
	tb.Helper()
	w := &World{t: tb, agents: agents}
	w.check(checkIsolation())
	root, err := os.MkdirTemp(worlds, "w") //nolint:usetesting // tb.TempDir is under /tmp
	w.check(err)
	w.root, w.Home, w.Dir, w.Model = root, root+"/user", root+"/user/project", model.Start(tb)
	tb.Cleanup(w.end)
	for _, dir := range []string{w.Dir, root + "/bin", root + "/tmp"} {
		w.check(os.MkdirAll(dir, 0o755))
	}
	w.env = map[string]string{
		"HOME": w.Home, "TMPDIR": root + "/tmp", "CLAUDE_CODE_TMPDIR": root + "/tmp",
		"PATH":  strings.Join([]string{root + "/bin", programs, os.Getenv(envGoRoot) + "/bin", systemPath}, ":"),
		"SHELL": "/bin/bash", "LANG": "C.UTF-8", "USER": "user", "DO_NOT_TRACK": "1",
	}
	w.Write("~/.gitconfig", "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n")
	w.Write("~/.profile", "PATH="+w.env["PATH"]+"\n") // Codex runs login shells, where /etc/profile resets it
	w.install("node", "npm", "rg", "bwrap", "nvim", "hx", "tmux", "code-server", "chromium")
	for _, a := range agents {
		w.install(a.Command[0])
		w.install(a.companions...)
		a.setUp(w, !a.loggedOut)
	}
	w.Configure("")
	return w
}

func (w *World) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *World) install(names ...string) {
	w.t.Helper()
	for _, name := range names {
		program := filepath.Join(Peers(), "bin", name)
		if _, err := os.Stat(program); err != nil {
			w.t.Fatalf("%s is not installed; run .ci/peers: %v", name, err)
		}
		w.check(os.Symlink(program, filepath.Join(w.root, "bin", name)))
	}
}

// Uninstall takes a program of .ci/peers off the PATH.
func (w *World) Uninstall(name string) {
	w.t.Helper()
	w.check(os.Remove(filepath.Join(w.root, "bin", name)))
}

// Configure replaces the bridge's configuration file. The tables of agents that are no presets are added.
func (w *World) Configure(toml string) {
	w.t.Helper()
	tables := []string{toml}
	for _, a := range w.agents {
		tables = append(tables, a.config)
	}
	w.Write("~/.config/acp-bridge/config.toml", strings.Join(tables, "\n"))
}

// Setenv sets a variable for the commands made from now on.
func (w *World) Setenv(name, value string) { w.env[name] = value }

// Unsetenv removes a variable for the commands made from now on.
func (w *World) Unsetenv(name string) { delete(w.env, name) }

func (w *World) switchOn(names ...string) {
	for _, name := range names {
		w.Setenv(name, "1")
	}
}

// Env returns the whole environment.
func (w *World) Env() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(w.env)) {
		env = append(env, name+"="+w.env[name])
	}
	return env
}

// Program returns the absolute path of a program on the world's PATH.
func (w *World) Program(name string) string {
	w.t.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range filepath.SplitList(w.env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	w.t.Fatalf("%s is not on the world's PATH", name)
	return ""
}

// Command returns a command that will run in the project, with the world's environment.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	w.t.Helper()
	cmd := exec.Command(w.Program(name), args...)
	cmd.Dir, cmd.Env = w.Dir, w.Env()
	return cmd
}

// Run runs a command that must succeed, and returns its standard output.
func (w *World) Run(name string, args ...string) string {
	w.t.Helper()
	var stderr strings.Builder
	cmd := w.Command(name, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Commit commits everything in the project, making it a repository if need be.
func (w *World) Commit() {
	w.t.Helper()
	w.Run("git", "init", "--quiet")
	w.Run("git", "add", "--all")
	w.Run("git", "commit", "--quiet", "--allow-empty", "--message", "Save the project")
}

// Path resolves a name that is absolute, starts with "~/", or is relative to the project.
func (w *World) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

// Write writes a file, and makes its parents.
func (w *World) Write(name, text string) {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	w.check(os.WriteFile(w.Path(name), []byte(text), 0o644))
}

func (w *World) writeJSON(name string, value object) {
	w.t.Helper()
	data, err := json.Marshal(value)
	w.check(err)
	w.Write(name, string(data))
}

// Read returns a file's text.
func (w *World) Read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(name))
	w.check(err)
	return string(data)
}

// Exists reports whether there is anything by that name.
func (w *World) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Await waits until done reports true, and fails the test if that takes longer than [Patience].
func (w *World) Await(what string, done func() bool) {
	w.t.Helper()
	if !poll(Patience, done) {
		w.t.Fatalf("waited %v for %s", Patience, what)
	}
}

func poll(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
