//go:build linux

package stress

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sourcegraph/conc"

	_ "acpbridge/adapter" // so that a change to the program is a change to these tests
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 1, "the seed of every random choice")

	programs = testkit.NewPrograms()
)

func TestMain(m *testing.M) {
	sandbox.Init()
	defer programs.Remove()
	m.Run()
}

func size[T any](short, longer T) T {
	if *long {
		return longer
	}
	return short
}

func random(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// together runs subtests all at once, since they mostly wait.
func together[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	var subtests conc.WaitGroup
	for name, c := range cases {
		subtests.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	subtests.Wait()
}

// A world is a home directory with a workspace and a configuration. Its agent
// "good" runs each prompt as a script of package acptest.
type world struct {
	home, dir, config string
}

// newWorld takes the configuration's first lines, and more agents' scripts by name.
func newWorld(t *testing.T, settings string, scripts map[string]string) *world {
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	w := &world{home: home, dir: filepath.Join(home, "project"), config: settings + "\ndefault_agent = \"good\"\n"}
	w.addAgent(t, "good", "obey")
	for name, script := range scripts {
		w.addAgent(t, name, script)
	}
	write(t, filepath.Join(home, ".config/acp-bridge/config.toml"), w.config)
	write(t, filepath.Join(w.dir, "README"), "A project.\n")
	t.Cleanup(func() {
		for _, pid := range w.processes() {
			t.Errorf("still running: %q", proc(pid, "cmdline"))
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return w
}

func (w *world) addAgent(t *testing.T, name, script string) {
	command, err := json.Marshal(programs.Agent(t, script))
	check(t, err)
	w.config += fmt.Sprintf("[agents.%s]\ncommand = %s\nenv = { STRESS_WORLD = %q }\n", name, command, w.home)
}

// processes returns this world's agents, their supervisors and all that they started.
func (w *world) processes() []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && bytes.Contains(proc(pid, "environ"), []byte("STRESS_WORLD="+w.home+"\x00")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (w *world) awaitNoProcess(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "every agent and command has ended", func() bool { return len(w.processes()) == 0 })
}

// read returns a file of the workspace, or nothing if it is missing.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func proc(pid int, file string) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // it may have ended
	return data
}

// procNumber returns the number after a label in a file of /proc.
func procNumber(pid int, file, label string) (n int) {
	_, rest, _ := strings.Cut(string(proc(pid, file)), label)
	_, _ = fmt.Sscan(rest, &n)
	return n
}
