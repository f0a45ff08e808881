package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

func TestWritesBetweenTurnsJoinTheNext(t *testing.T) {
	f := newRepo(t, tree{".gitignore": "*.log\n", "a": five, "gone": "x\n"})
	f.turn(tree{"a": five + "6\n", "temp": "t\n", "build.log": "1\n", "quiet": ""})

	// A command that is still running has its files open.
	var outputs []*os.File
	for _, name := range []string{"a", "build.log", "quiet"} {
		outputs = append(outputs, must(os.OpenFile(filepath.Join(f.agent, name), os.O_WRONLY|os.O_APPEND, 0)))
		defer outputs[len(outputs)-1].Close()
	}
	must(outputs[0].WriteString("late\n"))
	must(outputs[1].WriteString("late\n"))
	remove(f.agent, "gone", "temp")
	check(f.ws.WriteFile(t.Context(), "new", "late\n"))
	write(f.dir, tree{"mine": "m\n"})

	f.begin()
	for _, output := range outputs {
		must(output.WriteString("later\n"))
	}
	f.wantChanges(f.finish(), "a modified +2 -0 applied disk", "build.log modified +0 -0 applied disk", "gone deleted +0 -1 applied disk",
		"new created +1 -0 applied disk", "quiet modified +1 -0 applied disk", "temp deleted +0 -1 applied disk")
	f.wantDisk(tree{".gitignore": "*.log\n", "a": five + "6\nlate\nlater\n", "build.log": "1\nlate\nlater\n", "mine": "m\n", "new": "late\n", "quiet": "later\n"})
	f.wantChanges(f.turn(nil))
}

func TestWritesAfterTheLastTurnAreHeld(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.turn(tree{"a": five + "6\n"})
	f.wantChanges(must(f.ws.HoldLateWork(t.Context())))
	write(f.agent, tree{"b": "late\n"})
	f.wantChanges(must(f.ws.HoldLateWork(t.Context())), "b created +1 -0 held")
	f.restart()
	f.apply()
	f.wantDisk(tree{"a": five + "6\n", "b": "late\n"})
}

func TestLateWritesFareAsTheirTurnDid(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.begin()
	must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "read-only"}))
	write(f.agent, tree{"a": "late\n"})
	f.wantNote([]string{f.begin()}, "was discarded")
	f.wantChanges(f.propose())

	write(f.agent, tree{"b": "late\n"})
	f.wantChanges(f.turn(nil), "b created +1 -0 held")
	f.wantDisk(tree{"a": five})
}

func TestDamageBetweenTurnsIsNoLateWork(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.turn(nil)
	sweep(filepath.Dir(f.agent), func(os.FileInfo) bool { return true }, func() bool { return false })
	f.wantChanges(f.turn(nil))
	f.wantDisk(tree{"a": five})
}
