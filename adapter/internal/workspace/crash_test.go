package workspace_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

const childOptions = "WORKSPACE_TEST_CHILD"

// child returns this test again as another process, in which inChild gives the same fixture.
func (f *fixture) child() *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), "-test.run=^"+f.Name()+"$")
	cmd.Env = append(os.Environ(), childOptions+"="+string(must(json.Marshal(f.opts))))
	return cmd
}

func inChild(t *testing.T) (*fixture, bool) {
	f := &fixture{TB: t}
	if json.Unmarshal([]byte(os.Getenv(childOptions)), &f.opts) != nil {
		return nil, false
	}
	f.dir, f.editor = f.opts.Dir, &fakeEditor{dir: f.opts.Dir, texts: map[string]string{}}
	return f, true
}

// version returns a tree in which every file says which version it is of. Those in d2 are ignored.
func version(n int) tree {
	files := tree{".gitignore": "d2\n", fmt.Sprint("only-in-", n, "/file"): fmt.Sprintln(n)}
	for i := range 9 {
		files[fmt.Sprintf("d%d/f%d", i%3, i)] = strings.Repeat(fmt.Sprintln(n, i), 1<<i)
	}
	return files
}

func versionOf(dir string) (n int) {
	must(fmt.Sscan(readFile(dir, "d0/f0"), &n))
	return n
}

func TestKilledAtAnyPoint(t *testing.T) {
	if f, ok := inChild(t); ok {
		for n := versionOf(f.dir); ; n++ {
			fmt.Println("turn")
			f.begin()
			remove(f.agent, fmt.Sprint("only-in-", n))
			write(f.agent, version(n+1))
			if f.finish(); n%3 == 0 {
				f.undo()
				f.begin()
				remove(f.agent, fmt.Sprint("only-in-", n))
				write(f.agent, version(n+1))
				f.finish()
			}
		}
	}
	t.Parallel()
	f, r := newFixture(t, version(0)), rand.New(rand.NewPCG(*seed, 1))
	recovered := map[string]int{}
	for range rounds(100) {
		cmd := f.child()
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		check(cmd.Start())
		lines.Scan()
		start := time.Now()
		if !lines.Scan() || lines.Text() != "turn" {
			t.Fatalf("the child ended by itself: %s %v", lines.Text(), cmd.Wait())
		}
		time.Sleep(time.Duration(r.Int64N(int64(time.Since(start))))) // a random point of the next turn
		check(cmd.Process.Kill())
		_ = cmd.Wait()

		n := versionOf(f.dir)
		for name, content := range read(f.dir) {
			if !strings.Contains(name, ".acp-bridge-") && !slices.Contains([]string{version(n - 1)[name], version(n)[name], version(n + 1)[name]}, content) || content == "" && !strings.Contains(name, ".acp-bridge-") {
				t.Fatalf("%s is not whole: %q", name, content)
			}
		}
		built := tree{}
		if r.IntN(2) == 0 { // by the user, before any bridge starts
			built["d2/f5"] = fmt.Sprintln("the user's", n)
		}
		write(f.dir, built)
		report := must(f.restart().Recover(t.Context()))
		recovered[strings.Join(report.Notes, " ")]++
		want := version(versionOf(f.dir))
		maps.Copy(want, built)
		f.wantDisk(want)
		f.equal("still interrupted", workspace.Interrupted(f.opts.StateDir), false)
		if len(must(f.ws.Held()).Changes) > 0 {
			must(f.discard())
		}
		f.begin()
		f.wantMirror(read(f.dir))
		f.wantChanges(f.finish())
		f.restart()
	}
	t.Log(recovered)
}

func TestWorkOfADeadBridgeIsHeld(t *testing.T) {
	if f, ok := inChild(t); ok {
		f.editor.texts["a"] = five + "unsaved\n"
		f.begin()
		write(f.agent, tree{"a": "agent\n" + five + "unsaved\n", "b": "2\n"})
		check(must(os.FindProcess(os.Getpid())).Kill())
	}
	f := newFixture(t, tree{"a": five, "b": "1\n"})
	if out, err := f.child().CombinedOutput(); err == nil || len(out) > 0 {
		t.Fatalf("the child was not killed: %v %s", err, out)
	}
	other := f.session("s2")
	other.wantChanges(other.turn(nil))
	other.restart()

	f.equal("interrupted", workspace.Interrupted(f.opts.StateDir), true)
	f.wantChanges(must(f.restart().Recover(t.Context())), "a modified +1 -0 held", "b modified +1 -1 held")
	f.apply()
	f.wantDisk(tree{"a": "agent\n" + five, "b": "2\n"})
}

func TestRecoveryFinishesTheDiskAndHoldsTheBuffers(t *testing.T) {
	f := newFixture(t, tree{"closed": five, "open": "1\n", "saved": five})
	f.editor.texts["open"] = "1\n"
	f.begin()
	write(f.agent, tree{"closed": five + "6\n", "open": "2\n", "saved": five + "6\n"})
	f.editor.onEdit = func(string) { runtime.Goexit() }
	var crash conc.WaitGroup
	crash.Go(func() { f.finish() })
	crash.Wait()
	f.editor.onEdit = nil
	write(f.dir, tree{"saved": "0\n" + five})

	f.wantChanges(must(f.restart().Recover(t.Context())), "closed modified +1 -0 applied disk", "open modified +1 -1 held", "saved modified +1 -0 applied disk")
	f.wantDisk(tree{"closed": five + "6\n", "open": "1\n", "saved": "0\n" + five + "6\n"})
	f.wantChanges(f.apply(), "open modified +1 -1 applied buffer")
	f.undo()
	f.wantDisk(tree{"closed": five, "open": "1\n", "saved": "0\n" + five})
	f.equal("the buffer", f.editor.texts["open"], "1\n")
}

func TestReadOnlyFileHoldsTheTurn(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "b": "1\n"})
	check(os.Chmod(filepath.Join(f.dir, "b"), 0o444))
	f.begin()
	remove(f.agent, "b")
	write(f.agent, tree{"a": "2\n", "b": "2\n"})
	check(os.Chmod(filepath.Join(f.agent, "b"), 0o444))
	f.equal("reason", f.finish().Changes[1].Reason.Text, "it is read-only")
	f.wantDisk(tree{"a": "1\n", "b": "1\n"})
	check(os.Chmod(filepath.Join(f.dir, "b"), 0o644))
	f.apply()
	f.wantDisk(tree{"a": "2\n", "b": "2\n"})
}

func TestDirectoriesThatMayNotBeUsed(t *testing.T) {
	testkit.Needs(t, testkit.Modes)
	if os.Getuid() == 0 {
		t.Skip("modes do not bind root")
	}
	f := newFixture(t, tree{"a": "1\n", "fixed/b": "1\n", "closed/c": "1\n"})
	for dir, mode := range map[string]os.FileMode{"fixed": 0o555, "closed": 0} {
		check(os.Chmod(filepath.Join(f.dir, dir), mode))
		t.Cleanup(func() { check(os.Chmod(filepath.Join(f.dir, dir), 0o755)) })
	}
	f.wantNote([]string{f.begin()}, "could not be copied: closed.")
	write(f.agent, tree{"a": "2\n", "fixed/b": "2\n", "locked/d": "2\n"})
	check(os.Chmod(filepath.Join(f.agent, "locked"), 0))
	f.wantChanges(f.finish(), "a modified +1 -1 held", "fixed/b modified +1 -1 held", "locked/d created +1 -0 held")
	f.equal("a", readFile(f.dir, "a"), "1\n")
}

func TestDamagedRecords(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n"})
	f.turn(tree{"a": "2\n"})
	slot := f.slot()
	for _, name := range []string{"manifest", "bases"} {
		f.restart()
		write(slot, tree{name: "x"})
		f.wantChanges(f.turn(tree{"a": name + "\n"}), "a modified +1 -1 applied disk")
	}
	damage := tree{"is damaged": "{", "has format 3": `{"format": 3}`}
	for _, want := range slices.Sorted(maps.Keys(damage)) {
		write(f.opts.StateDir, tree{"changes/held.json": damage[want]})
		_, err := f.ws.Held()
		f.wantNote([]string{fmt.Sprint(err)}, want)
	}
}
