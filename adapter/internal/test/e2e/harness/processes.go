//go:build e2e

package harness

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Process is a live process of a world.
type Process struct {
	PID  int
	Args []string
}

func (p Process) String() string { return fmt.Sprintf("%d %.200s", p.PID, strings.Join(p.Args, " ")) }

// Processes returns those whose environment or working directory names the world.
func (w *World) Processes() []Process {
	return processes(func(environ, cwd string) bool {
		return strings.Contains(environ, w.root+"/") || strings.HasPrefix(cwd, w.root+"/")
	})
}

// AllProcesses returns those of every world and machine in the isolation.
func AllProcesses() []Process {
	return processes(func(environ, cwd string) bool { return environ+cwd != "" })
}

func processes(wanted func(environ, cwd string) bool) []Process {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		panic(err) // The isolation has mounted it.
	}
	var found []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// All of these are empty for a process that has ended.
		dir := "/proc/" + entry.Name()
		environ, _ := os.ReadFile(dir + "/environ")
		cwd, _ := os.Readlink(dir + "/cwd")
		if wanted(string(environ), cwd) {
			args, _ := os.ReadFile(dir + "/cmdline")
			found = append(found, Process{pid, strings.Split(strings.TrimRight(string(args), "\x00"), "\x00")})
		}
	}
	return found
}

// AwaitNoProcesses fails the test, and kills them, if any of the world's processes do not end by themselves.
func (w *World) AwaitNoProcesses() {
	w.t.Helper()
	const grace = 30 * time.Second
	if poll(grace, func() bool { return len(w.Processes()) == 0 }) {
		return
	}
	for _, p := range w.Processes() {
		w.t.Errorf("still running after %v: %v", grace, p)
		if process, err := os.FindProcess(p.PID); err == nil {
			_ = process.Kill() // it may just have ended
		}
	}
}

// Within30s fails the test unless something comes true in the time that the bridge promises for a remote.
func Within30s(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	if !poll(30*time.Second, holds) {
		tb.Fatalf("after 30 s it is not so that %s", what)
	}
}

func (w *World) end() {
	w.AwaitNoProcesses()
	_ = os.RemoveAll(w.root) // only to save space: Main removes, or reports, whatever stays
}
