package workspace_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

func numbered(dir string, count int) tree {
	files := tree{}
	for i := range count {
		files[fmt.Sprint(dir, "/", i)] = fmt.Sprintln("file", i)
	}
	return files
}

// sweep removes the files that match, in the order in which rm and find meet them, until enough says so.
func sweep(dir string, match func(fs.FileInfo) bool, enough func() bool) {
	f := must(os.Open(dir))
	defer f.Close()
	for _, info := range must(f.Readdir(-1)) {
		if path := filepath.Join(dir, info.Name()); info.IsDir() {
			sweep(path, match, enough)
		} else if match(info) && !enough() {
			check(os.Remove(path))
		}
	}
}

func TestDamageToTheMirrorIsNotTheAgentsWork(t *testing.T) {
	testkit.Needs(t, testkit.Unlink)
	old := time.Now().AddDate(0, -2, 0)
	isOld := func(info fs.FileInfo) bool { return time.Since(info.ModTime()) > 30*24*time.Hour }
	anything, never := func(fs.FileInfo) bool { return true }, func() bool { return false }
	for name, damage := range map[string]func(f *fixture){
		"the cache": func(f *fixture) { remove(f.opts.CacheDir, "mirrors") },
		"the copy":  func(f *fixture) { remove(f.agent, "") },
		"old files": func(f *fixture) { sweep(f.opts.CacheDir, isOld, never) },
		"empty files": func(f *fixture) {
			sweep(filepath.Dir(f.agent), func(i fs.FileInfo) bool { return i.Size() == 0 }, never)
		},
		"under way": func(f *fixture) {
			sweep(filepath.Dir(f.agent), anything, func() bool { return len(read(f.agent)) < 3 })
		},
	} {
		for _, dies := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", bridge dies ", dies), func(t *testing.T) {
				t.Parallel()
				files := tree{"old": five, "new": five, "empty": ""}
				f := newFixture(t, files)
				check(os.Chtimes(filepath.Join(f.dir, "old"), old, old))
				f.begin()
				before := must(f.ws.Prepare(t.Context()))
				damage(f)
				if dies {
					f.wantNote(must(f.restart().Recover(t.Context())).Notes, "is gone")
				} else {
					_, err := f.ws.Finish(t.Context(), workspace.Ending{})
					f.wantNote([]string{fmt.Sprint(err)}, "was removed during the turn")
					f.equal("a new generation", must(f.ws.Prepare(t.Context())).Generation != before.Generation, true)
				}
				f.wantDisk(files)
				f.wantChanges(must(f.ws.Held()))
				f.begin()
				f.wantMirror(files)
				f.wantChanges(f.finish())
			})
		}
	}
}

func TestCopyReplacedByAnother(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.begin()
	remove(f.agent, "")
	write(f.agent, tree{"new": "1\n"})
	_, err := f.ws.Finish(t.Context(), workspace.Ending{})
	f.wantNote([]string{fmt.Sprint(err)}, "was removed during the turn")
	f.wantDisk(tree{"a": five})
}

func TestMassDeletionIsHeld(t *testing.T) {
	for name, tt := range map[string]struct {
		job  func(f *fixture)
		want change.State
	}{
		"rm":            {func(f *fixture) { remove(f.agent, "big") }, change.Held},
		"rm, with .git": {func(f *fixture) { remove(f.agent, "big", ".git") }, change.Held},
		"under half":    {func(f *fixture) { remove(f.agent, "small") }, change.Applied},
		"git rm":        {func(f *fixture) { f.git(f.agent, "rm", "-rq", "big") }, change.Applied},
		"mv":            {func(f *fixture) { check(os.Rename(f.agent+"/big", f.agent+"/moved")) }, change.Applied},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, numbered("big", 103))
			write(f.dir, numbered("small", 101))
			f.commit(f.dir)
			f.begin()
			tt.job(f)
			f.equal("state", f.finish().Changes[0].State, tt.want)
		})
	}
}

func TestCheckoutDuringATurnHoldsIt(t *testing.T) {
	for command, reason := range map[string]string{
		"checkout -q other":          "began on work, and you have since checked out other",
		"checkout -q --detach":       "began on work",
		"commit -qm m --allow-empty": "",
	} {
		f := newRepo(t, tree{"a": "1\n"})
		f.git(f.dir, "branch", "other")
		f.git(f.dir, "checkout", "-qb", "work")
		f.begin()
		write(f.agent, tree{"a": "2\n"})
		f.git(f.dir, strings.Fields(command)...)
		c := f.finish().Changes[0]
		f.equal("held after "+command, c.State == change.Held, reason != "")
		f.wantNote([]string{c.Reason.Text}, reason)
	}
}

func TestNoMoreIsAppliedThanWasShown(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "c": "1\n"})
	f.begin()
	write(f.agent, tree{"a": "2\n"})
	f.propose()
	shown := f.diff()
	f.begin()
	remove(f.agent, "c")
	f.propose()
	if _, err := f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Shown: shown}); !errors.Is(err, workspace.ErrNotAsShown) {
		t.Errorf("Apply of an old diff: %v", err)
	}
	f.wantDisk(tree{"a": "1\n", "c": "1\n"})
	must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Shown: f.diff()}))
	f.wantDisk(tree{"a": "2\n"})
}

func TestChangesFollowAProjectThatHasMoved(t *testing.T) {
	f := newRepo(t, tree{"top": "1\n", "sub/a": "1\n", "sub/b": "1\n"})
	oldDir := filepath.Join(f.dir, "sub")
	f.opts.Dir = oldDir
	f.turn(tree{"a": "2\n"})
	f.turn(tree{"../top": "2\n"})
	f.begin()
	write(f.agent, tree{"b": "2\n"})
	f.restart()
	check(os.Rename(f.dir, f.dir+"-moved"))
	f.dir += "-moved"
	f.opts.Dir = filepath.Join(f.dir, "sub")
	check(f.restart().Relocate(oldDir))
	must(f.ws.Recover(t.Context()))
	f.wantChanges(f.undo(), "a modified +1 -1 undone disk")
	f.apply()
	f.wantDisk(tree{"top": "2\n", "sub/a": "1\n", "sub/b": "2\n"})
}

func TestProjectNamedThroughALink(t *testing.T) {
	f := newFixture(t, tree{"d/a": "1\n"})
	base := filepath.Dir(f.dir)
	write(base, tree{"my link": "-> project", "home/code": "-> " + base, "file": "-> project/d/a", "project/abs": "-> " + base + "/my link/d/a"})
	f.begin()
	for given, want := range map[string]string{
		"Edit " + base + "/my link/d/a.":        "Edit " + f.agent + "/d/a.",
		"(~/code/project/d/a:12)":               "(" + f.agent + "/d/a:12)",
		"`" + base + "/file`, and/or /":         "`" + f.agent + "/d/a`, and/or /",
		"file://" + base + "/home/code/project": "file://" + f.agent,
		base + "/home/notes":                    base + "/home/notes",
	} {
		f.equal("ToAgent", f.ws.ToAgent(given), want)
	}
	write(f.agent, tree{"abs": "2\n"})
	f.wantChanges(f.propose(), "d/a modified +1 -1 held")
	f.equal("d/a", readFile(f.dir, "d/a"), "1\n")
}
