package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

// inMountNamespace runs the test again in a mount namespace of its own, where it gives a fixture.
func inMountNamespace(t *testing.T) (f *fixture, inside bool) {
	if f, inside = inChild(t); inside {
		return f, true
	}
	cmd := newFixture(t, nil).child()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	cmd.Args = append(cmd.Args, "-test.v")
	switch out, err := cmd.CombinedOutput(); {
	case cmd.Process == nil || strings.Contains(string(out), "--- SKIP"):
		t.Skipf("no mount namespace here: %v %s", err, out)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	}
	return nil, false
}

// A file that is a mount point cannot be replaced, like one that is open on Windows.
func TestBusyFileHoldsTheWholeTurn(t *testing.T) {
	f, inside := inMountNamespace(t)
	if !inside {
		return
	}
	before := tree{"a": "1\n", "busy": "1\n", "dir/gone": "gone\n", "open": "1\n", "z": "1\n"}
	write(f.dir, before)
	busy := filepath.Join(f.dir, "busy")
	if err := syscall.Mount(busy, busy, "", syscall.MS_BIND, ""); err != nil {
		t.Skip(err)
	}
	f.editor.texts["open"] = "1\n"
	f.begin()
	remove(f.agent, "dir")
	write(f.agent, tree{"a": "2\n", "added/new": "new\n", "busy": "2\n", "open": "2\n", "z": "2\n"})
	f.wantChanges(f.finish(), "a modified +1 -1 held", "added/new created +1 -0 held", "busy modified +1 -1 held",
		"dir/gone deleted +0 -1 held", "open modified +1 -1 held", "z modified +1 -1 held")
	f.wantDisk(before)
	f.equal("the buffer", f.editor.texts["open"], "1\n")
	f.equal("CanUndo", f.ws.CanUndo(), false)

	check(syscall.Unmount(busy, 0))
	f.apply()
	f.wantDisk(tree{"a": "2\n", "added/new": "new\n", "busy": "2\n", "open": "1\n", "z": "2\n"})
}

// mountSmallDisks gives each directory a file system of 2 MiB.
func (f *fixture) mountSmallDisks(dirs ...string) {
	for _, dir := range dirs {
		check(os.MkdirAll(dir, 0o700))
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
			f.Skip(err)
		}
	}
}

// fillDisk leaves that many bytes of room on a small disk.
func fillDisk(dir string, room int) (free func()) {
	filler := must(os.Create(filepath.Join(dir, "filler")))
	check(os.Remove(filler.Name()))
	n, _ := filler.Write(make([]byte, 2<<20))
	check(filler.Truncate(int64(n - room)))
	return func() { check(filler.Close()) }
}

// TestFullDisk gives the workspace, the cache and the state a small file system each, and fills them in turn.
func TestFullDisk(t *testing.T) {
	f, inside := inMountNamespace(t)
	if !inside {
		return
	}
	f.mountSmallDisks(f.dir, f.opts.CacheDir, f.opts.StateDir)
	fill := func(dir string) (free func()) { return fillDisk(dir, 16<<10) } // room for a small file only
	files := func(line string) tree { return tree{"a": line, "b": strings.Repeat(line, 20_000)} }
	write(f.dir, files("1\n"))

	free := fill(f.opts.CacheDir)
	if _, err := f.restart().Begin(t.Context(), workspace.Turn{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Begin with a full cache: %v", err)
	}
	free()
	f.begin()
	f.wantMirror(files("1\n"))

	write(f.agent, files("2\n"))
	free = fill(f.dir)
	f.equal("reason", f.finish().Changes[1].Reason.Text, "cannot write it: no space left on device")
	f.wantDisk(files("1\n"))
	free()
	f.apply()
	f.wantDisk(files("2\n"))

	f.begin()
	write(f.agent, files("3\n"))
	free = fill(f.opts.StateDir)
	if _, err := f.ws.Finish(t.Context(), workspace.Ending{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Finish with a full state directory: %v", err)
	}
	f.wantDisk(files("2\n"))
	free()
	must(f.restart().Recover(t.Context()))
	f.apply()
	f.wantDisk(files("3\n"))
}
