// Package testkit builds the real program and the scripted agent for tests.
//
//	var programs = testkit.NewPrograms()
//
//	func TestMain(m *testing.M) {
//		defer programs.Remove()
//		m.Run()
//	}
//
// The test cache does not see what is built here. A test package that runs the
// bridge should import acpbridge/adapter, so that a change to it counts.
package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"acpbridge/acp/acptest"
)

// Programs builds each program once, when a test first asks for it.
type Programs struct {
	env   []string // as it was before any test changed it
	cwd   string
	given string // a directory of programs that were built beforehand

	mu    sync.Mutex
	dir   string
	built map[string]error
}

// NewPrograms builds nothing yet.
func NewPrograms() *Programs {
	cwd, _ := os.Getwd() // Without it, the build runs in the current directory.
	return &Programs{env: os.Environ(), cwd: cwd, given: os.Getenv("ACP_BRIDGE_PROGRAMS"), built: map[string]error{}}
}

// Remove deletes what was built.
func (p *Programs) Remove() { os.RemoveAll(p.dir) }

// Bridge returns the path of acp-mcp, which has the race detector and coverage
// counters if the test has.
func (p *Programs) Bridge(tb testing.TB) string {
	tb.Helper()
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if mode := testing.CoverMode(); mode != "" {
		flags = append(flags, "-covermode="+mode)
	}
	return p.Build(tb, "acpbridge/cmd/acp-mcp", flags...)
}

// Agent returns the command of an agent that follows a script of package
// acptest. Flags such as -traffic FILE go before the script.
func (p *Programs) Agent(tb testing.TB, script string, flags ...string) []string {
	tb.Helper()
	if _, err := acptest.Parse(script); err != nil {
		tb.Fatal(err)
	}
	file := filepath.Join(tb.TempDir(), "script")
	if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
		tb.Fatal(err)
	}
	return slices.Concat([]string{p.Build(tb, "acpbridge/adapter/internal/test/testkit/agent")}, flags, []string{file})
}

// Build returns the path of the program in a main package of this module.
// Where there is no Go, as under Wine, $ACP_BRIDGE_PROGRAMS names a directory that has it.
func (p *Programs) Build(tb testing.TB, pkg string, flags ...string) string {
	tb.Helper()
	name := path.Base(pkg)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	if p.given != "" {
		return filepath.Join(p.given, name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dir == "" {
		var err error
		if p.dir, err = os.MkdirTemp("", "acp-programs-"); err != nil { //nolint:usetesting // It outlives the test.
			tb.Fatal(err)
		}
	}
	program := filepath.Join(p.dir, name)
	err, done := p.built[pkg]
	if !done {
		build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", program}, flags, []string{pkg})...)
		build.Env, build.Dir = p.env, p.cwd
		if out, failure := build.CombinedOutput(); failure != nil {
			err = fmt.Errorf("building %s: %w\n%s", pkg, failure, out)
		}
		p.built[pkg] = err
	}
	if err != nil {
		tb.Fatal(err)
	}
	return program
}

// Env returns a whole environment for the bridge: it keeps everything under
// home, holds no secret, and looks for agents only on the PATH.
func Env(home string) []string {
	env := []string{
		"HOME=" + home, "USERPROFILE=" + home, "LANG=C.UTF-8", "ACP_BRIDGE_SEARCH_PATH=",
		"GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
	for _, name := range []string{"PATH", "TMPDIR", "TEMP", "SystemRoot", "PATHEXT", "ComSpec", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Patience is how long a test waits for what should happen at once.
const Patience = time.Minute

// Eventually waits until holds returns true, and fails the test after [Patience].
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
