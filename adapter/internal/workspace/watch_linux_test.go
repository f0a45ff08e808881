package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"acpbridge/adapter/internal/workspace"
)

// restingSession returns a session between turns, in which only an event makes a file be looked at.
func restingSession(f *fixture) *fixture {
	f.begin()
	awaitSettled()
	f.finish()
	return f
}

// hardLink gives a file of the project another path, and skips the test on a file system that cannot.
func (f *fixture) hardLink(name, path string) {
	err := os.Link(filepath.Join(f.dir, name), path)
	if errors.Is(err, syscall.EPERM) {
		f.Skip("needs hard links")
	}
	check(err)
}

func TestHardLinkMadeBetweenTurnsIsFollowed(t *testing.T) {
	f := restingSession(newFixture(t, tree{"a/x": "1\n", "b/keep": ""}))
	f.hardLink("a/x", filepath.Join(f.dir, "b/x"))
	write(f.dir, tree{"b/x": "2\n"})
	f.begin()
	f.wantMirror(tree{"a/x": "2\n", "b/x": "2\n", "b/keep": ""})
}

func TestFileWithAHardLinkOutsideIsAlwaysLookedAt(t *testing.T) {
	f, outside := newFixture(t, tree{"a/x": "1\n"}), t.TempDir()
	f.hardLink("a/x", filepath.Join(outside, "x"))
	restingSession(f)
	write(outside, tree{"x": "2\n"})
	f.begin()
	f.wantMirror(tree{"a/x": "2\n"})
}

// pnpm installs a dependency on a neighbouring directory like this.
func TestDependencyWithAHardLinkOutsideIsAlwaysLookedAt(t *testing.T) {
	f, outside := newFixture(t, tree{"node_modules/lib/x": "1\n"}), t.TempDir()
	f.hardLink("node_modules/lib/x", filepath.Join(outside, "x"))
	restingSession(f)
	write(outside, tree{"x": "2\n"})
	f.begin()
	f.wantMirror(tree{"node_modules/lib/x": "2\n"})
}

// mapFile returns the bytes of a file, through which it is written without an event until the test ends.
func mapFile(f *fixture, name string) []byte {
	file := must(os.OpenFile(filepath.Join(f.dir, name), os.O_RDWR, 0))
	defer file.Close()
	data := must(syscall.Mmap(int(file.Fd()), 0, int(must(file.Stat()).Size()), syscall.PROT_WRITE, syscall.MAP_SHARED))
	f.Cleanup(func() { check(syscall.Munmap(data)) })
	return data
}

func TestWriteThroughAMappingIsSeenAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		file     string
		scanUpTo int64
		turn     workspace.Turn
	}{
		"among few files":   {file: "node_modules/a/x", scanUpTo: 3},
		"among few sources": {file: "dir/x", scanUpTo: 2},
		"in a named file":   {file: "dir/x", turn: workspace.Turn{Files: []string{"dir/x"}}},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"dir/x": "1\n", "dir/y": "1\n", "node_modules/a/x": "1\n"}
			f := newFixture(t, files)
			f.opts.ScanUpTo = c.scanUpTo
			restingSession(f)
			written := func() time.Time { return must(os.Stat(filepath.Join(f.dir, c.file))).ModTime() }
			before := written()
			if mapFile(f, c.file)[0], files[c.file] = '2', "2\n"; written().Equal(before) {
				t.Skip("on this file system, a write through a mapping leaves the file's status as it was")
			}
			f.begin(c.turn)
			f.wantMirror(files)
		})
	}
}

// No event tells of a write through a link that was made outside since the last turn.
func TestWriteWithoutAnEventIsFoundWhenTheTurnEnds(t *testing.T) {
	f, outside := restingSession(newRepo(t, tree{".gitignore": "out\n", "dir/a": five, "out/b": "1\n"})), t.TempDir()
	f.hardLink("dir/a", filepath.Join(outside, "a"))
	f.hardLink("out/b", filepath.Join(outside, "b"))
	write(outside, tree{"a": "0\n" + five, "b": "2\n"})
	remove(outside, "a", "b")
	awaitSettled()
	f.begin()
	write(f.agent, tree{"dir/a": readFile(f.agent, "dir/a") + "6\n"})
	f.wantNote(f.finish().Notes, "the agent saw an earlier text of: dir/a")
	want := tree{".gitignore": "out\n", "dir/a": "0\n" + five + "6\n", "out/b": "2\n"}
	f.wantDisk(want)
	f.begin()
	f.wantMirror(want)
}

func TestMountsInTheWorkspaceAreSeen(t *testing.T) {
	f, inside := inMountNamespace(t)
	if !inside {
		return
	}
	outside := t.TempDir()
	write(f.dir, tree{"sub/dir/x": "under\n", "sub/file": "under\n"})
	write(outside, tree{"dir/x": "1\n", "file": "1\n"})
	restingSession(f)
	wantNext := func(text string) {
		t.Helper()
		f.begin()
		f.wantMirror(tree{"sub/dir/x": text, "sub/file": text})
		awaitSettled()
		must(f.ws.Finish(t.Context(), workspace.Ending{}))
	}
	for _, name := range []string{"dir", "file"} {
		if err := syscall.Mount(filepath.Join(outside, name), filepath.Join(f.dir, "sub", name), "", syscall.MS_BIND, ""); err != nil {
			t.Skip(err)
		}
	}
	wantNext("1\n")
	write(outside, tree{"dir/x": "2\n", "file": "2\n"})
	wantNext("2\n")
	for _, name := range []string{"dir", "file"} {
		check(syscall.Unmount(filepath.Join(f.dir, "sub", name), 0))
	}
	wantNext("under\n")
}
