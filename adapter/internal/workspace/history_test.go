package workspace_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
)

func from(turn int) change.Selection { return change.Selection{Turn: turn} }

// crashAtEdit ends an action where it first edits a buffer, and then recovers as a new bridge would.
func (f *fixture) crashAtEdit(action func()) {
	f.editor.onEdit = func(string) { runtime.Goexit() }
	var crash conc.WaitGroup
	crash.Go(action)
	crash.Wait()
	f.editor.onEdit = nil
	must(f.restart().Recover(f.Context()))
}

func inBothViews(t *testing.T, files tree, test func(f *fixture)) {
	for name, direct := range map[string]bool{"mirror": false, "direct": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files)
			f.opts.Direct = direct
			test(f)
		})
	}
}

func TestGoingBackAndForth(t *testing.T) {
	inBothViews(t, tree{"a": spaced("1", "2", "3")}, func(f *fixture) {
		f.turn(tree{"a": spaced("one", "2", "3")})
		write(f.dir, tree{"a": spaced("one", "2", "mine")})
		f.turn(tree{"a": spaced("one", "two", "mine"), "b": "1\n"})
		f.turn(tree{"b": "2\n"})
		f.restart()
		f.wantChanges(must(f.ws.Changes(from(change.WholeSession))).Report, "a modified +2 -2 applied disk", "b created +1 -0 applied disk")

		f.wantChanges(f.undo(), "b modified +1 -1 undone disk")
		f.wantChanges(f.undo(), "a modified +1 -1 undone disk", "b created +1 -0 undone disk")
		f.wantChanges(must(f.ws.Changes(from(2))).Report, "a modified +1 -1 undone", "b created +1 -0 undone")
		f.restart()
		f.redo()
		f.redo()
		f.wantDisk(tree{"a": spaced("one", "two", "mine"), "b": "2\n"})
		news, _ := f.ws.News(0)
		f.equal("news of what was redone", news, "")
		if _, err := f.try(change.ActionRedo, change.Selection{}); !errors.Is(err, workspace.ErrNothingToRedo) {
			f.Errorf("a third redo gives %v", err)
		}

		f.act(change.ActionUndo, from(1))
		f.wantDisk(tree{"a": spaced("1", "2", "mine")})
		f.equal("CanUndo", f.ws.CanUndo(), false)
		news, _ = f.ws.News(0)
		f.wantNote([]string{news}, "Undone, from turns 1 to 3: a")
		f.turn(tree{"c": "1\n"})
		f.redo()
		f.act(change.ActionUndo, at("a"))
		f.wantDisk(tree{"a": spaced("one", "2", "mine"), "b": "2\n", "c": "1\n"})
	})
}

func TestUndoingHunks(t *testing.T) {
	inBothViews(t, tree{"a": spaced("1", "2", "3")}, func(f *fixture) {
		f.turn(tree{"a": spaced("one", "two", "3")})
		f.turn(tree{"a": spaced("one", "TWO", "three")})
		first, whole := f.hunks(from(1)), f.hunks(from(change.WholeSession))

		f.equal("under a later turn's work", f.act(change.ActionUndo, only(first[1])).NotUndone, true)
		f.wantChanges(f.act(change.ActionUndo, only(whole[1])), "a modified +1 -1 undone disk")
		f.wantDisk(tree{"a": spaced("one", "2", "three")})
		f.wantRefusal(change.ActionUndo, only(whole[1]), whole[1].ID)
		f.wantChanges(f.undo(), "a modified +1 -1 undone disk")
		f.wantDisk(tree{"a": spaced("one", "2", "3")})
		f.redo()
		f.act(change.ActionUndo, only(first[0]))
		f.wantDisk(tree{"a": spaced("1", "2", "three")})
		f.redo()
		f.redo()
		f.wantDisk(tree{"a": spaced("one", "TWO", "three")})
	})
}

func TestUndoingAHunkBeneathUnsavedText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"a": spaced("1", "2", "3")})
	f.opts.Direct, f.editor.texts["a"] = true, spaced("1", "2", "mine")
	f.editor.loaded = map[string]string{"a": spaced("1", "2", "3")}
	f.turn(tree{"a": spaced("one", "two", "3")})
	want := func(lines ...string) {
		t.Helper()
		f.wantDisk(tree{"a": spaced(append(lines, "3")...)})
		f.equal("the buffer", f.editor.texts["a"], spaced(append(lines, "mine")...))
	}
	f.act(change.ActionUndo, only(f.hunks(change.Selection{})[0]))
	want("1", "two")
	f.undo()
	want("1", "2")
	f.redo()
	f.redo()
	want("one", "two")
}

func TestTurnsThatWereAppliedTogether(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"a": spaced("1", "2")})
	f.proposal(tree{"a": spaced("one", "2"), "b": "1\n"})
	f.turn(tree{"a": spaced("one", "two"), "c": "1\n"})
	f.wantChanges(must(f.ws.Changes(from(2))).Report, "a modified +1 -1 held", "c created +1 -0 held")
	f.apply()
	f.act(change.ActionUndo, from(2))
	f.wantDisk(tree{"a": spaced("one", "2"), "b": "1\n"})
	f.wantChanges(must(f.ws.Changes(from(1))).Report, "a modified +1 -1 applied", "b created +1 -0 applied")
	f.wantChanges(must(f.ws.Changes(from(2))).Report, "a modified +1 -1 undone", "c created +1 -0 undone")
	f.undo()
	f.wantDisk(tree{"a": spaced("1", "2")})
}

func TestUndoAfterAFormatter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"closed": "x := 1\ny:=2\n", "open": "x := 1\n"})
	f.editor.texts["open"] = "x := 1\n"
	f.turn(tree{"closed": "x:=7\ny:=2\n", "open": "x:=7\n", "new": "z:=1\n"})
	formatted := tree{"closed": "x := 7\ny := 2\n", "open": "x := 7\n", "new": "z := 1\n"}
	write(f.dir, formatted)
	f.editor.texts["open"] = "x := 7\n"

	r := f.undo()
	f.wantDisk(tree{"closed": "x := 1\ny := 2\n", "open": "x := 7\n"})
	f.equal("the buffer", f.editor.texts["open"], "x := 1\n")
	f.equal("to be saved", r.NeedSaving, []string{"open"})
	f.redo()
	f.wantDisk(formatted)
	f.equal("the buffer", f.editor.texts["open"], "x := 7\n")
}

func TestWaysOnFromAnUndoThatConflicts(t *testing.T) {
	inBothViews(t, tree{"a": "1\n", "b": "1\n"}, func(f *fixture) {
		f.turn(tree{"a": "2\n", "b": "2\n"})
		write(f.dir, tree{"a": "mine\n"})
		f.turn(tree{"a": "mine\nmore\n"})
		f.wantChanges(f.act(change.ActionUndo, from(1)), "a modified +2 -1 conflict", "b modified +1 -1 applied")
		f.wantDisk(tree{"a": "mine\nmore\n", "b": "2\n"})

		r := must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionUndo, Selection: from(1), SkipConflicts: true}))
		f.wantChanges(r, "a modified +2 -1 conflict", "b modified +1 -1 undone disk")
		r = must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionUndo, Selection: from(1), Markers: true}))
		f.equal("marked", r.Marked, []string{"a"})
		f.wantNote([]string{readFile(f.dir, "a")}, "mine\n=======\n1\n")
		f.equal("CanUndo", f.ws.CanUndo(), false)
		f.redo()
		f.wantDisk(tree{"a": "mine\nmore\n", "b": "1\n"})

		write(f.dir, tree{"b": "mine\n"})
		r = f.redo()
		f.equal("NotRedone", r.NotRedone, true)
		f.wantDisk(tree{"a": "mine\nmore\n", "b": "mine\n"})
	})
}

func TestUndoOfSeveralTurnsKeepsACommitBetweenThem(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "0\n"})
	for i, name := range []string{"one", "two", "three"} {
		if i == 1 {
			f.commitFiles(f.dir, "mine", tree{"mine": "1\n"})
		}
		f.begin()
		f.commitFiles(f.agent, name, tree{name: "1\n"})
		f.finish()
	}
	r := f.act(change.ActionUndo, from(1))
	f.equal("the reason", r.Git[0].Reason.Text, "you changed main in git between these turns")
	f.wantHistory(f.dir, "three two mine one first")
	f.act(change.ActionUndo, from(2))
	f.wantHistory(f.dir, "mine one first")
	f.redo()
	f.wantHistory(f.dir, "three two mine one first")
	f.wantNote(f.act(change.ActionUndo, at("two")).Notes, "Only files")
	f.wantHistory(f.dir, "three two mine one first D two")
}

func TestARepositoryIsUndoneAndRedoneWithItsLaterTurns(t *testing.T) {
	inBothViews(t, tree{"a": "1\n"}, func(f *fixture) {
		f.begin()
		f.commit(f.agent)
		f.finish()
		f.begin()
		f.commitFiles(f.agent, "second", tree{"a": "2\n"})
		write(f.agent, tree{"staged": "1\n"})
		f.git(f.agent, "add", "staged")
		f.finish()
		for _, undos := range [][]change.Selection{{from(1)}, {{}, {}}} {
			for _, sel := range undos {
				f.act(change.ActionUndo, sel)
			}
			f.equal("what is left", len(must(os.ReadDir(f.dir))), 1)
			for range undos {
				if r := f.redo(); r.NotRedone {
					f.Fatalf("not redone: %+v", r)
				}
			}
			f.wantHistory(f.dir, "second first A staged")
			f.git(f.dir, "fsck", "--strict")
		}
	})
}

func TestOnlyRecentTurnsKeepTheirBulk(t *testing.T) {
	f := newBranchRepo(t, tree{".gitignore": "out\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "0\n", "out/x": "1\n"})
	f.finish()
	for i := range 3 {
		f.turn(tree{"b": fmt.Sprintln(i)})
	}
	for _, dir := range []string{"git", "ignored"} {
		f.equal("stored in "+dir, len(must(os.ReadDir(filepath.Join(f.opts.StateDir, "changes", dir)))), 0)
	}
	f.wantNote(f.act(change.ActionUndo, from(1)).Notes, "only for the last 3 turns")
	f.wantHistory(f.dir, "first")
	f.redo()
	f.wantHistory(f.dir, "work first ?? b")
}

func TestTheHistoryKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"a": "0\n"})
	f.opts.HistoryBudget = 16 << 10
	stored := func() int64 { return must(os.Stat(filepath.Join(f.opts.StateDir, "changes", "contents"))).Size() }
	versions := []string{"0\n"}
	for range 20 {
		versions = append(versions, strings.Repeat(rand.Text()+"\n", 70))
		f.turn(tree{"a": versions[len(versions)-1]})
		if stored() > f.opts.HistoryBudget {
			t.Fatalf("%d bytes are stored", stored())
		}
	}
	_, forgotten, err := f.restart().Reports()
	check(err)
	f.wantRefusal(change.ActionUndo, from(forgotten), fmt.Sprintf("turn %d is too old", forgotten))
	f.act(change.ActionUndo, from(forgotten+1))
	f.wantDisk(tree{"a": versions[forgotten]})
	_, err = f.try(change.ActionUndo, change.Selection{})
	f.wantNote([]string{fmt.Sprint(err)}, "too old")

	f.turn(tree{"a": strings.Repeat("more than the budget\n", 2000)})
	f.undo()
	f.wantDisk(tree{"a": versions[forgotten]})
}

func TestStorageGrowsWithTheChanges(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("a line that never changes\n", 4000)
	f := newFixture(t, tree{"a": large + "0\n" + large})
	for i := range 10 {
		f.turn(tree{"a": large + fmt.Sprintln(i+1) + large})
	}
	size := 0
	for _, data := range read(filepath.Join(f.opts.StateDir, "changes")) {
		size += len(data)
	}
	if limit := 2*len(large) + 10*1000; size > limit {
		t.Errorf("ten one-line turns take %d bytes, and not under %d", size, limit)
	}
}
