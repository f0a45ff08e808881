package workspace_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

// TestCommitsOnAFullDisk gives the workspace and the state a small file system each, and fills them in turn.
func TestCommitsOnAFullDisk(t *testing.T) {
	f, inside := inMountNamespace(t)
	if !inside {
		return
	}
	f.mountSmallDisks(f.dir, f.opts.StateDir)
	fill := func(dir string) (free func()) { return fillDisk(dir, 100<<10) }
	noise := rand.NewChaCha8([32]byte{})
	// Only the objects are large: the file is gone by the second commit.
	commitTwice := func(text string) {
		large := make([]byte, 300<<10)
		must(noise.Read(large))
		f.begin()
		f.commitFiles(f.agent, "large", tree{"large": string(large)})
		remove(f.agent, "large")
		f.commitFiles(f.agent, "small", tree{"a": text})
	}
	write(f.dir, tree{"a": "1\n"})
	f.commit(f.dir)

	commitTwice("2\n")
	free := fill(f.dir)
	f.wantNote([]string{f.finish().Git[0].Reason.Text}, "No space left")
	f.wantHistory(f.dir, "first")
	free()
	f.wantSoundRepository()
	f.apply()
	f.wantHistory(f.dir, "small large first")

	commitTwice("3\n")
	free = fill(f.opts.StateDir)
	if _, err := f.ws.Finish(t.Context(), workspace.Ending{}); err == nil || errors.Is(err, workspace.ErrNoTurn) {
		t.Errorf("Finish with a full state directory: %v", err)
	}
	free()
	must(f.restart().Recover(t.Context()))
	f.apply()
	f.wantHistory(f.dir, "small large small large first")
}
