//go:build linux

package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/sandbox"
)

const editedFiles = 40

func fileName(i int) string { return fmt.Sprintf("f%02d", i) }

func fileText(i int, version string) string {
	return version + "\n" + strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 500) + "end\n"
}

// editAll is the prompt that takes every file from "old" to "new".
func editAll() string {
	var script strings.Builder
	for i := range editedFiles {
		fmt.Fprintf(&script, "replace %s old new\n", fileName(i))
	}
	return script.String() + "say edited"
}

func writeOld(t *testing.T, dir string) {
	for i := range editedFiles {
		write(t, filepath.Join(dir, fileName(i)), fileText(i, "old"))
	}
}

// countNew checks that each file is whole, and counts those that are new.
func countNew(t *testing.T, dir string) (n int) {
	t.Helper()
	for i := range editedFiles {
		data, err := os.ReadFile(filepath.Join(dir, fileName(i)))
		if string(data) == fileText(i, "new") {
			n++
		} else if string(data) != fileText(i, "old") {
			t.Fatalf("%s is neither old nor new: %d bytes, %v", fileName(i), len(data), err)
		}
	}
	return n
}

func hasTemp(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return sandbox.IsTemp(e.Name()) })
}

func exists(glob string) bool {
	found, _ := filepath.Glob(glob)
	return len(found) > 0
}

// spin waits for a moment that may be over within a millisecond.
func spin(t *testing.T, reached func() bool) {
	for deadline := time.Now().Add(testkit.Patience); !reached(); time.Sleep(20 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatal("the moment never came")
		}
	}
}

// TestKillDuringTurn kills the bridge a random time after each landmark of a
// turn. The next bridge must open the session, and find all changes or none.
func TestKillDuringTurn(t *testing.T) {
	t.Parallel()
	stored := func(w *world) string { return filepath.Join(config.DirsIn(w.home).State, "sessions", "*") }
	applying := func(w *world) bool { return strings.HasPrefix(w.read(fileName(0)), "new") }
	landmarks := []struct {
		name    string
		reached func(*world) bool
		within  time.Duration
	}{
		{"sync", func(w *world) bool { return exists(stored(w)) }, 20 * time.Millisecond},
		{"collect", func(w *world) bool { return exists(w.home + "/answered") }, 10 * time.Millisecond},
		{"stage", func(w *world) bool { return hasTemp(w.dir) || applying(w) }, 10 * time.Millisecond},
		{"rename", applying, 2 * time.Millisecond},
	}
	for round := range size(8, 200) {
		landmark := landmarks[round%len(landmarks)]
		t.Run(fmt.Sprint(round, " ", landmark.name), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, uncontained, nil)
			writeOld(t, w.dir)
			b := w.serveMCP(t)
			b.beginCall("agent_prompt", object{"prompt": editAll() + "\nput " + w.home + "/answered yes"})
			spin(t, func() bool { return landmark.reached(w) })
			time.Sleep(time.Duration(random(round).Int64N(int64(landmark.within))))
			b.signal(syscall.SIGKILL)
			b.awaitExit()
			w.awaitNoProcess(t)
			atKill := countNew(t, w.dir)
			t.Logf("killed with %d files new, staged files: %v", atKill, hasTemp(w.dir))

			b = w.serveMCP(t)
			records, _ := filepath.Glob(stored(w) + "/session.jsonl")
			if len(records) == 0 { // killed before anybody was told the session's id
				b.expectTurn("")
				return
			}
			id := filepath.Base(filepath.Dir(records[0]))
			expectRecovery(t, b, w.dir, id, exists(w.home+"/answered"))
		})
	}
}

// expectRecovery checks that a session opens, that its files are all old or all
// new, and that the work of an agent that finished can be applied and undone.
func expectRecovery(t *testing.T, b *bridge, dir, id string, finished bool) {
	t.Helper()
	act := func(action string) {
		t.Helper()
		if res := b.call("agent_changes", object{"session": id, "action": action}); res.Error != "" {
			t.Fatalf("%s: %s", action, res.Error)
		}
	}
	act("show")
	n := countNew(t, dir)
	if n != 0 && n != editedFiles || hasTemp(dir) {
		t.Fatalf("after recovery %d files are new; staged files are left: %v", n, hasTemp(dir))
	}
	if finished {
		if n == 0 {
			act("apply")
		}
		if n := countNew(t, dir); n != editedFiles {
			t.Fatalf("only %d of the agent's changes survived", n)
		}
		if act("undo"); countNew(t, dir) != 0 {
			t.Fatal("undo left files new")
		}
	}
	b.expectTurn(id)
}

// TestFullDisk puts one directory on a small file system, which fills up but for
// a random rest just as the agent ends its turn.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	for round := range size(3, 60) {
		name := []string{"workspace", "state", "cache"}[round%3]
		t.Run(fmt.Sprint(round, " ", name), func(t *testing.T) {
			w := newWorld(t, uncontained, nil)
			dirs := config.DirsIn(w.home)
			small := map[string]string{"workspace": w.dir, "state": dirs.State, "cache": dirs.Cache}[name]
			b := w.serveMCP(t, "bwrap", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", small, "--chdir", w.dir)
			var inner int
			_, err := fmt.Sscan(string(proc(b.pid, fmt.Sprintf("task/%d/children", b.pid))), &inner)
			check(t, err)
			root := fmt.Sprintf("/proc/%d/root", inner)
			writeOld(t, root+w.dir)

			here, await := reached(t)
			res := b.call("agent_prompt", object{"prompt": editAll() + "\n" + here + "wait file " + w.home + "/gate", "wait_seconds": 0})
			await()
			filler := root + small + "/.git" // never mirrored
			var free syscall.Statfs_t
			check(t, syscall.Statfs(root+small, &free))
			rest := random(round).IntN(3) * random(round+1).IntN(300<<10)
			check(t, os.WriteFile(filler, make([]byte, int(free.Bavail)*int(free.Bsize)-rest), 0o600))
			write(t, w.home+"/gate", "open")
			res = b.finish(res)

			applied := 0
			for _, c := range res.Changes {
				if c.State == change.Applied {
					applied++
				}
			}
			n := countNew(t, root+w.dir)
			t.Logf("with %d bytes free: %s, %d files new. %s", rest, res.Status, n, res.Error)
			if n != applied || n == 0 && res.Status == turn.Done && len(res.Changes) != editedFiles {
				t.Errorf("%d files are new, but the result is %+v", n, res)
			}
			check(t, os.Remove(filler))
			expectRecovery(t, b, root+w.dir, res.Session, true)
		})
	}
}

// TestReadOnlyFile has the user lock a file while the agent changes it.
func TestReadOnlyFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, uncontained, nil)
	writeOld(t, w.dir)
	b := w.serveMCP(t)
	locked := filepath.Join(w.dir, fileName(7))
	res := b.finish(b.call("agent_prompt", object{"prompt": editAll() + "\nsh chmod 444 " + locked}))
	info, err := os.Stat(locked)
	check(t, err)
	n := countNew(t, w.dir)
	if len(res.Changes) != editedFiles || n%editedFiles != 0 || (n > 0) != (res.Changes[7].State == change.Applied) || info.Mode() != 0o444 {
		t.Errorf("%d files are new and the mode is %v, after %+v", n, info.Mode(), res)
	}
}
