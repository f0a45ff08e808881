package workspace_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

// restingSession returns a session between turns, in which only an event makes a file be looked at.
func restingSession(f *fixture) *fixture {
	f.begin()
	awaitSettled()
	f.finish()
	return f
}

func TestHardLinkMadeBetweenTurnsIsFollowed(t *testing.T) {
	f := restingSession(newFixture(t, tree{"a/x": "1\n", "b/keep": ""}))
	check(os.Link(filepath.Join(f.dir, "a/x"), filepath.Join(f.dir, "b/x")))
	write(f.dir, tree{"b/x": "2\n"})
	f.begin()
	f.wantMirror(tree{"a/x": "2\n", "b/x": "2\n", "b/keep": ""})
}

func TestFileWithAHardLinkOutsideIsAlwaysLookedAt(t *testing.T) {
	f, outside := newFixture(t, tree{"a/x": "1\n"}), t.TempDir()
	check(os.Link(filepath.Join(f.dir, "a/x"), filepath.Join(outside, "x")))
	restingSession(f)
	write(outside, tree{"x": "2\n"})
	f.begin()
	f.wantMirror(tree{"a/x": "2\n"})
}

// No event tells of a write through a link that was made outside since the last turn.
func TestWriteWithoutAnEventIsFoundWhenTheTurnEnds(t *testing.T) {
	f, outside := restingSession(newRepo(t, tree{".gitignore": "out\n", "dir/a": five, "out/b": "1\n"})), t.TempDir()
	check(os.Link(filepath.Join(f.dir, "dir/a"), filepath.Join(outside, "a")))
	check(os.Link(filepath.Join(f.dir, "out/b"), filepath.Join(outside, "b")))
	write(outside, tree{"a": "0\n" + five, "b": "2\n"})
	remove(outside, "a", "b")
	awaitSettled()
	f.begin()
	write(f.agent, tree{"dir/a": readFile(f.agent, "dir/a") + "6\n"})
	f.finish()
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
