package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
)

var shortID = regexp.MustCompile(`\b[0-9a-f]{7}\b`)

// wantGit takes lines such as "main: ID -> ID, 1 new commit [subject] applied".
func (f *fixture) wantGit(r change.Report, want ...string) {
	f.Helper()
	var got []string
	for _, g := range r.Git {
		got = append(got, fmt.Sprint(shortID.ReplaceAllString(g.Summary(), "ID"), " ", g.Commits, " ", g.State))
	}
	f.equal("git", got, want)
}

// commitFiles writes files in a work tree, and commits all that has changed there.
func (f *fixture) commitFiles(dir, subject string, files tree) {
	f.Helper()
	write(dir, files)
	f.git(dir, "add", "-A")
	f.git(dir, "commit", "-qm", subject)
}

// wantHistory checks the subjects of the commits that are checked out, and that nothing is uncommitted.
func (f *fixture) wantHistory(dir, want string) {
	f.Helper()
	f.equal("the history", strings.Fields(f.git(dir, "log", "--format=%s")+f.git(dir, "status", "-s")), strings.Fields(want))
}

func newBranchRepo(t *testing.T, files tree) *fixture {
	t.Parallel()
	f := newRepo(t, files)
	f.git(f.dir, "branch", "-M", "main")
	return f
}

func TestCommitIsAppliedAndUndone(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n"})
	r := f.finish()
	f.wantChanges(r, "a modified +1 -1 applied disk")
	f.wantGit(r, "main: ID -> ID, 1 new commit [work] applied", "index: 1 path [] applied")
	f.wantHistory(f.dir, "work first")

	r = f.undo()
	f.wantGit(r, "main: ID -> ID, 1 new commit [work] undone", "index: 1 path [] undone")
	f.wantNote(r.Notes, "kept in: refs/acp/undone/")
	f.wantHistory(f.dir, "first")

	f.restart()
	f.wantGit(f.redo(), "main: ID -> ID, 1 new commit [work] applied", "index: 1 path [] applied")
	f.wantHistory(f.dir, "work first")
	f.undo()
	f.wantHistory(f.dir, "first")
}

func TestUndoIsRefusedUnderALaterCommit(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n"})
	f.finish()
	f.commitFiles(f.dir, "mine", tree{"b": "1\n"})
	r := f.undo()
	f.equal("next", r.Next(), change.UndoAgain)
	f.equal("reason", r.Git[0].Reason.Text, "you have moved main")
	f.wantHistory(f.dir, "mine work first")
}

func TestHeldCommitsOutliveTheMirrorAndTheProjectsPath(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.git(f.agent, "commit", "-qm", "one", "--allow-empty")
	f.wantGit(f.propose(), "main: ID -> ID, 1 new commit [one] held")
	f.restart()
	remove(f.opts.CacheDir, ".")

	f.begin()
	f.commitFiles(f.agent, "dropped", tree{"a": "0\n"})
	f.wantGit(must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "asked"})), "main: ID -> ID, 1 new commit [dropped] discarded", "index: 1 path [] discarded")
	f.begin()
	f.wantHistory(f.agent, "one first")
	f.commitFiles(f.agent, "two", tree{"a": "2\n"})
	f.wantGit(f.finish(), "main: ID -> ID, 2 new commits [one two] held", "index: 1 path [] held")
	f.wantHistory(f.dir, "first")

	old := f.dir
	f.dir += "-moved"
	f.opts.Dir = f.dir
	check(os.Rename(old, f.dir))
	check(f.restart().Relocate(old))
	f.apply()
	f.wantHistory(f.dir, "two one first")
}

func TestCommitThatConflictsHoldsTheFilesToo(t *testing.T) {
	for name, resolve := range map[string]func(f *fixture){
		"as a branch": func(f *fixture) {
			r := must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionApply, Branch: "theirs"}))
			f.wantGit(r, "theirs: created at ID, 1 new commit [work] applied")
			f.wantChanges(r, "draft created +1 -0 held")
			f.wantHistory(f.dir, "mine first")
			f.equal("the branch", f.git(f.dir, "show", "theirs:a"), "2\n")
			f.wantGit(must(f.ws.Held()))
		},
		"as a branch that exists": func(f *fixture) {
			_, err := f.ws.Review(f.Context(), workspace.Request{Action: change.ActionApply, Branch: "main"})
			f.wantNote([]string{fmt.Sprint(err)}, "a branch main exists")
			f.equal("still held", must(f.ws.Held()).Git.HoldsCommits(), true)
		},
		"with the files alone": func(f *fixture) {
			r := must(f.ws.Review(f.Context(), workspace.Request{Action: change.ActionApply, Markers: true}))
			f.wantHistory(f.dir, "mine first M a ?? draft")
			f.equal("next", r.Next(), change.ResolveGit)
		},
		"once the user steps back": func(f *fixture) {
			f.git(f.dir, "reset", "-q", "--hard", "HEAD~")
			f.apply()
			f.wantHistory(f.dir, "work first ?? draft")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newBranchRepo(t, tree{"a": "1\n"})
			f.begin()
			f.commitFiles(f.agent, "work", tree{"a": "2\n"})
			write(f.agent, tree{"draft": "1\n"})
			f.commitFiles(f.dir, "mine", tree{"b": "1\n"})
			r := f.finish()
			f.wantChanges(r, "a modified +1 -1 held", "draft created +1 -0 held")
			f.wantGit(r, "main: ID -> ID, 1 new commit [work] conflict", "index: 1 path [] conflict")
			resolve(f)
		})
	}
}

func TestCommitWhileTheEditorIsAtWorkPutsAllBack(t *testing.T) {
	f := newBranchRepo(t, tree{"open": "1\n", "closed": "1\n"})
	f.editor.texts["open"] = "unsaved\n"
	f.begin()
	f.commitFiles(f.agent, "work", tree{"open": "unsaved\n2\n", "closed": "2\n"})
	f.editor.onEdit = func(string) {
		f.editor.onEdit = nil
		f.git(f.dir, "commit", "-qm", "mine", "--allow-empty")
	}
	r := f.finish()
	f.wantNote(r.Notes, "made with your unsaved text in: open.")
	f.wantChanges(r, "closed modified +1 -1 held", "open modified +1 -0 held")
	f.wantHistory(f.dir, "mine first")
	f.equal("the buffer", f.editor.texts["open"], "unsaved\n")
}

func TestPushes(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.git(f.dir, "init", "-q", "--bare", f.dir+".git")
	f.git(f.dir, "remote", "add", "origin", f.dir+".git")
	for _, turn := range []workspace.Turn{{NoPush: true}, {ReadOnly: true}} {
		f.begin(turn)
		f.equal("the push fails", f.gitCommand(f.agent, "push", "origin", "main").Run() != nil, true)
		f.wantGit(f.propose())
	}
	f.begin()
	f.git(f.agent, "push", "-q", "origin", "main")
	f.wantGit(must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "asked"})), "pushed ID to origin/main [] discarded")

	f.begin()
	f.git(f.agent, "fetch", "-q")
	f.wantGit(f.propose())
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n"})
	f.git(f.agent, "push", "-q", "origin", "main")
	f.wantChanges(f.finish(), "a modified +1 -1 applied disk")
	f.wantNote(f.undo().Notes, "does not take back what was pushed to: origin/main.")
}

func TestHiddenFilesStayInTheAgentsCommits(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n", "keys/k": "secret\n"})
	f.opts.Hidden = []string{"keys"}
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n"})
	f.finish()
	f.wantHistory(f.dir, "work first")
}

func TestRebaseThatRunsCommandsNeedsAPerson(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.commitFiles(f.dir, "second", tree{"a": "2\n"})
	f.begin()
	_ = f.gitCommand(f.agent, "rebase", "-q", "--root", "--exec", "false").Run() // it stops at the first
	f.equal("held", f.finish().Git.Has(change.Held), true)
	if _, err := f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply}); !errors.Is(err, workspace.ErrNeedsPerson) {
		t.Errorf("got %v", err)
	}
	f.equal("applied", f.apply().Git.Has(change.Applied), true)
}

func TestASessionLeavesNoCommitInItsMirror(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "private", tree{"a": "2\n"})
	id, copied := strings.TrimSpace(f.git(f.agent, "rev-parse", "HEAD")), f.agent
	f.propose()
	f.restart()
	f.equal("the mirror's history", f.git(copied, "log", "--all", "--reflog", "--format=%s"), "first\n")
	f.equal("the commit is gone", f.gitCommand(copied, "cat-file", "-e", id).Run() != nil, true)
}

func TestCommitsOfAnInterruptedTurnFollowAProjectThatHasMoved(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n"})
	f.restart()
	old := f.dir
	f.dir += "-moved"
	f.opts.Dir = f.dir
	check(os.Rename(old, f.dir))
	check(f.restart().Relocate(old))
	f.wantGit(must(f.ws.Recover(t.Context())), "main: ID -> ID, 1 new commit [work] held", "index: 1 path [] held")
	f.apply()
	f.wantHistory(f.dir, "work first")
}

func TestACommitThatOutlivesItsTurnJoinsTheNext(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "one", tree{"a": "2\n"})
	write(f.agent, tree{"a": "3\n"})
	f.finish()
	f.git(f.agent, "commit", "-qam", "late")
	f.begin()
	f.wantHistory(f.agent, "late one first")
	f.wantGit(f.finish(), "main: ID -> ID, 1 new commit [late] applied", "index: 1 path [] applied")
	f.wantHistory(f.dir, "late one first")
}

func TestACheckoutChangesLineEndings(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\r\n2\r\n"})
	f.git(f.dir, "branch", "old")
	f.commitFiles(f.dir, "unix", tree{"a": "1\n2\n"})
	f.begin()
	f.git(f.agent, "checkout", "-q", "old")
	f.finish()
	f.wantHistory(f.dir, "first")
}

func TestACommitThatNamesTheMirrorIsNoted(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": f.agent + "\n"})
	f.wantNote(f.finish().Notes, "committed with the mirror's path in them, where your files have the project's: a.")
	f.wantDisk(tree{"a": f.dir + "\n"})
}

func TestMissingHookOfLFSIsToldHowToMend(t *testing.T) {
	t.Parallel()
	f := newRepo(t, tree{"a": "1\n"})
	f.begin()
	f.git(f.agent, "config", "lfs.repositoryformatversion", "0")
	write(f.agent, tree{".git/hooks/pre-push": "+x git lfs pre-push\n"})
	f.wantNote(f.finish().Notes, "Run git lfs update before you push")
}
