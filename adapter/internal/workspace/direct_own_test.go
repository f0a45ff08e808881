package workspace_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/adapter/internal/workspace/disk"
)

func newDirectRepo(t *testing.T, files tree) *fixture {
	f := newBranchRepo(t, files)
	f.opts.Direct = true
	return f
}

func (f *fixture) rename(from, to string) {
	check(os.Rename(filepath.Join(f.dir, from), filepath.Join(f.dir, to)))
}

func TestOwnToolsAndRequestsOnOneFile(t *testing.T) {
	before := tree{"a": five, "b": five, "c": five}
	f := newDirect(t, before, nil)
	write(f.dir, tree{"a": five + "own\n", "b": five + "own\n"})
	f.fsWrite("a", "asked\n"+f.fsRead("a"))
	write(f.dir, tree{"a": readFile(f.dir, "a") + "own again\n"})
	f.fsWrite("b", "unread\n")
	f.fsWrite("c", "changed\n")
	f.fsWrite("scratch", "1\n")
	write(f.dir, tree{"c": five})
	remove(f.dir, "scratch")
	want := []string{"a modified +3 -0 applied disk", "b modified +1 -5 applied disk"}
	f.wantChanges(f.finish(), want...)
	f.equal("in the diff", strings.Count(f.diff(), "diff --git"), len(want))
	f.undo()
	f.wantDisk(before)
}

func TestTurnWithoutChangesLeavesTheLastUndo(t *testing.T) {
	f := newDirect(t, tree{"a": "1\n"}, nil)
	f.turn(tree{"a": "2\n"})
	write(f.dir, tree{"mine": "1\n"})
	f.wantChanges(f.turn(tree{"a": "2\n"}))
	f.wantChanges(f.undo(), "a modified +1 -1 undone disk")
	f.wantDisk(tree{"a": "1\n", "mine": "1\n"})
}

func TestOwnChangeUnderUnsavedText(t *testing.T) {
	const unsaved = five + "unsaved\n"
	start := func(t *testing.T) *fixture {
		f := newDirect(t, tree{"a": five}, nil)
		f.editor.load("a")
		f.editor.texts["a"] = unsaved
		f.finish()
		f.begin()
		return f
	}
	wantUndone := func(f *fixture) {
		f.Helper()
		f.equal("not undone", f.undo().NotUndone, false)
		f.wantDisk(tree{"a": five})
		f.equal("the buffer after undo", f.editor.texts["a"], unsaved)
		f.wantChanges(must(f.ws.Held()))
	}
	t.Run("is merged", func(t *testing.T) {
		f := start(t)
		write(f.dir, tree{"a": "x\n" + five})
		f.wantChanges(f.finish(), "a modified +1 -0 applied disk")
		f.equal("the buffer", f.editor.texts["a"], "x\n"+unsaved)
		wantUndone(f)
	})
	t.Run("may have been made from that text", func(t *testing.T) {
		f := start(t)
		write(f.dir, tree{"a": unsaved + "x\n"})
		f.wantChanges(f.finish(), "a modified +1 -0 applied disk")
		f.equal("the buffer", f.editor.texts["a"], unsaved+"x\n")
		wantUndone(f)
	})
	t.Run("is held if it conflicts", func(t *testing.T) {
		f := start(t)
		write(f.dir, tree{"a": five + "x\n"})
		r := f.finish()
		f.wantChanges(r, "a modified +1 -0 conflict")
		f.wantNote(r.Notes, "saving would erase the change: a")
		wantUndone(f)
	})
	t.Run("may be a deletion", func(t *testing.T) {
		f := start(t)
		remove(f.dir, "a")
		f.wantChanges(f.finish(), "a deleted +0 -5 applied disk")
		wantUndone(f)
	})
	t.Run("is handed to the host that holds the text", func(t *testing.T) {
		f := newDirect(t, tree{"a": five}, nil)
		f.begin(workspace.Turn{Buffers: []editor.Buffer{{Path: "a", Text: unsaved}}})
		write(f.dir, tree{"a": "x\n" + five})
		f.equal("next", f.finish().Next(), change.ApplyInHost)
		f.wantNote([]string{f.diff()}, "+x\n")
	})
}

func TestSavesThatTheEditorReportsAreNotTheTurns(t *testing.T) {
	f := newDirect(t, tree{"closed": five, "first": five, "reloaded": five}, nil)
	write(f.dir, tree{"reloaded": five + "agent\n"})
	for _, name := range []string{"closed", "first", "reloaded"} {
		f.editor.load(name)
		f.editor.texts[name] = "user\n" + f.editor.texts[name]
		f.editor.save(name)
	}
	delete(f.editor.texts, "closed")
	write(f.dir, tree{"first": "user\n" + five + "agent\n"})
	f.wantChanges(f.finish(), "first modified +1 -0 applied disk", "reloaded modified +1 -0 applied disk")
	f.undo()
	f.wantDisk(tree{"closed": "user\n" + five, "first": "user\n" + five, "reloaded": "user\n" + five})
}

func TestIgnoredFilesInTheDirectView(t *testing.T) {
	f := newDirectRepo(t, tree{".gitignore": "build/\n*.log\n.env\nnotes\nlocal\n", "src/a": "1\n"})
	write(f.dir, tree{"build/out": "1\n", "old.log": "1\n", ".env": "KEY=1\n", "notes": "mine\n", "local": "1\n"})
	f.begin(workspace.Turn{Files: []string{"local"}})
	write(f.dir, tree{".gitignore": "*.log\nsrc/\ndist/\n", "dist/app": "1\n", "build/more": "1\n", ".env": "KEY=22\n", "local": "2\n"})
	f.rename("notes", "moved")
	remove(f.dir, "old.log")
	r := f.finish()
	f.wantChanges(r, ".gitignore modified +2 -4 applied disk", "local modified +1 -1 applied disk", "moved created +0 -0 applied disk")
	for _, note := range []string{"not remove: dist.", "not take back: .env.", "not bring back: notes, old.log.", "or ignored: moved."} {
		f.wantNote(r.Notes, note)
	}
	f.undo()
	f.wantDisk(tree{
		".gitignore": "build/\n*.log\n.env\nnotes\nlocal\n", "src/a": "1\n", "local": "1\n",
		"build/out": "1\n", "build/more": "1\n", "dist/app": "1\n", ".env": "KEY=22\n", "moved": "mine\n",
	})
}

func TestFileTooLargeToKeepIsReportedAndLeft(t *testing.T) {
	f := newDirect(t, tree{"a": "1\n", "large": ""}, nil)
	check(os.Truncate(filepath.Join(f.dir, "large"), disk.MaxFile+1))
	f.finish()
	f.begin()
	f.rename("large", "renamed")
	write(f.dir, tree{"a": "2\n"})
	r := f.finish()
	f.wantChanges(r, "a modified +1 -1 applied disk", "large deleted +0 -0 applied disk", "renamed created +0 -0 applied disk")
	f.wantNote(r.Notes, "too large to keep, unreadable or ignored: large, renamed.")
	f.wantChanges(f.undo(), "a modified +1 -1 undone disk")
	must(os.Stat(filepath.Join(f.dir, "renamed")))
}

func TestDirectCommitIsReportedAndUndone(t *testing.T) {
	f := newDirectRepo(t, tree{"a": "1\n", "b": "1\n"})
	remote, other := filepath.Join(f.dir, "..", "remote"), filepath.Join(f.dir, "..", "other")
	f.git(f.dir, "init", "-q", "--bare", "--template=", remote)
	f.git(f.dir, "remote", "add", "origin", remote)
	f.git(f.dir, "worktree", "add", "-q", "-b", "theirs", other)
	write(f.dir, tree{"b": "dirty\n"})
	f.begin()
	f.git(f.dir, "stash", "-q")
	f.commitFiles(f.dir, "work", tree{"a": "2\n"})
	f.git(f.dir, "push", "-q", "origin", "main")
	f.commitFiles(other, "elsewhere", tree{"c": "1\n"})
	r := f.finish()
	f.wantChanges(r, "a modified +1 -1 applied disk", "b modified +1 -1 applied disk")
	var refs []string
	for _, g := range r.Git {
		refs = append(refs, g.Ref)
	}
	f.equal("git", refs, []string{"refs/heads/main", "refs/remotes/origin/main", change.GitStash, change.GitIndex})

	f.restart()
	f.wantNote(f.undo().Notes, "what was pushed to: origin/main")
	f.wantHistory(f.dir, "first M b")
	f.equal("the stash", f.git(f.dir, "stash", "list"), "")
	f.wantHistory(other, "elsewhere first")
}

func TestFilesAreUndoneWhereGitCannotBe(t *testing.T) {
	for note, act := range map[string]func(f *fixture){
		"git has pruned": func(f *fixture) {
			f.git(f.dir, "commit", "-qa", "--amend", "-m", "amended")
			f.git(f.dir, "reflog", "expire", "--expire=now", "--all")
			f.git(f.dir, "gc", "-q", "--prune=now")
		},
		"a repository was removed": func(f *fixture) { remove(f.dir, ".git") },
	} {
		t.Run(note, func(t *testing.T) {
			f := newDirectRepo(t, tree{"a": "1\n"})
			f.begin()
			write(f.dir, tree{"a": "2\n"})
			act(f)
			f.wantNote(f.finish().Notes, note)
			f.wantChanges(f.undo(), "a modified +1 -1 undone disk")
		})
	}
}

func TestDirectTurnOfADeadBridge(t *testing.T) {
	if f, ok := inChild(t); ok {
		f.turn(tree{"earlier": "1\n"})
		f.begin()
		f.fsWrite("a", "asked\n"+f.fsRead("a"))
		f.commitFiles(f.dir, "work", tree{"a": "asked\n" + five + "own\n", "b": "2\n"})
		check(must(os.FindProcess(os.Getpid())).Kill())
	}
	f := newDirectRepo(t, tree{"a": five, "b": "1\n"})
	if out, err := f.child().CombinedOutput(); err == nil || len(out) > 0 {
		t.Fatalf("the child was not killed: %v %s", err, out)
	}
	f.restart()
	r := must(f.restart().Recover(t.Context()))
	f.wantChanges(r, "a modified +2 -0 applied disk", "b modified +1 -1 applied disk")
	f.wantGit(r, "main: ID -> ID, 1 new commit [work] applied", "index: 3 paths [] applied")
	f.equal("interrupted", workspace.Interrupted(f.opts.StateDir), false)
	f.undo()
	f.wantHistory(f.dir, "first ?? earlier")
}

func TestDirectTurnThatDiesInAWrite(t *testing.T) {
	f := newDirect(t, tree{"own": "1\n", "open": "1\n"}, map[string]string{"open": "1\n"})
	write(f.dir, tree{"own": "2\n"})
	f.editor.onEdit = func(string) { runtime.Goexit() }
	var crash conc.WaitGroup
	crash.Go(func() { f.fsWrite("open", "2\n") })
	crash.Wait()
	f.wantChanges(must(f.restart().Recover(t.Context())), "own modified +1 -1 applied disk")
	f.wantChanges(must(f.ws.Held()), "open modified +1 -1 held")
}

func TestNextSessionTakesOverTheCheckpoint(t *testing.T) {
	f := newDirect(t, tree{"a": "1\n", "secret": "1\n"}, nil)
	f.finish()
	f.restart()
	_, err := os.Stat(filepath.Join(f.opts.StateDir, "checkpoint"))
	f.equal("gone from the session", errors.Is(err, os.ErrNotExist), true)
	spares := func() int { return len(must(os.ReadDir(filepath.Join(f.opts.CacheDir, "checkpoints")))) }
	f.equal("spares", spares(), 1)

	write(f.dir, tree{"a": "mine\n"})
	next := f.session("s2")
	next.opts.Hidden = []string{"secret"}
	next.wantChanges(next.turn(tree{"a": "2\n", "secret": "2\n"}), "a modified +1 -1 applied disk")
	f.equal("spares while it is in use", spares(), 0)
	next.undo()
	f.wantDisk(tree{"a": "mine\n", "secret": "2\n"})
}

// opencode asks the bridge to write a file, and meanwhile writes it itself.
func TestAWriteThatTheAgentAlsoMakesCountsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	f := newDirect(t, tree{"a": five}, nil)
	f.finish()
	path, edited := filepath.Join(f.dir, "a"), "1\n2\nedited\n4\n5\n"
	dawdle := func(calls int) {
		for range calls {
			_, _ = os.Stat(f.dir)
		}
	}
	for range 60 {
		f.begin()
		if r.IntN(2) == 0 {
			must(f.ws.Peek(t.Context(), "a"))
		}
		beforeOpen, beforeWrite := r.IntN(1<<r.IntN(12)), r.IntN(1<<r.IntN(10))
		var agent conc.WaitGroup
		agent.Go(func() {
			dawdle(beforeOpen)
			file := must(os.Create(path))
			dawdle(beforeWrite)
			must(file.WriteString(edited))
			check(file.Close())
		})
		_ = f.ws.WriteFile(t.Context(), "a", edited) // It may meet the file half written.
		agent.Wait()
		f.wantChanges(f.finish(), "a modified +1 -1 applied disk")
		f.wantChanges(must(f.ws.Held()))
		f.undo()
		if f.wantDisk(tree{"a": five}); t.Failed() {
			return
		}
	}
}

func TestAHeldWriteThatTheAgentThenMakesItselfIsReportedAsApplied(t *testing.T) {
	f := newDirect(t, nil, nil)
	f.fsWrite(".envrc", "run\n")
	write(f.dir, tree{".envrc": "run\n"})
	f.wantChanges(f.finish(), ".envrc created +1 -0 applied disk")
	f.wantChanges(must(f.ws.Held()))
	f.undo()
	f.wantDisk(tree{})
}
