package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type gitJob struct{ name, setup, turn string }

var jobs = []gitJob{
	{"commit what is staged", aRepo + "echo s >> a.txt; git add a.txt; echo u >> b.txt", "git commit -qm part"},
	{"branch, push, amend", aRepo + aRemote, "git checkout -qb feat\n" + aCommit + "git push -qu origin feat; git commit -q --amend -m y; git push -qf"},
	{"commit and go back", aRepo, "git checkout -qb feat\n" + aCommit + "git checkout -q main; git tag -am note v1 feat; git notes add -m n"},
	{"pull", aRepo + aRemote + matePushes, "git pull -q; git remote set-head origin main"},
	{"rename and delete branches", aRepo + diverged + "git branch old; git pack-refs --all", "git branch -m feat feat/x; git branch -qD old; git branch -M main trunk"},
	{"detach and commit", aRepo, "git checkout -q --detach\n" + aCommit},
	{"leave a rebase open", aRepo + diverged, "! git rebase -q main"},
	{"continue a rebase", aRepo + diverged + "! git rebase -q main", "echo both > a.txt; git add a.txt; git rebase --continue"},
	{"leave a cherry-pick open", aRepo + diverged, "! git cherry-pick main"},
	{"bisect", aRepo + diverged, "git bisect start HEAD HEAD~2"},
	{"stash and pop", aRepo + "for n in 1 2; do echo $n >> a.txt; git stash -qm $n; done; echo n > n.txt", "git stash -qu; git stash pop -q stash@{1}"},
	{"pop the last stash", aRepo + "echo 1 >> a.txt; git stash -q", "git stash pop -q"},
	{"flags and odd names", aRepo + "git update-index --split-index", `echo n > 'n *.txt'; git add -N 'n *.txt'; git update-index --assume-unchanged b.txt
echo q > "$(printf 'q\377\n"')"; git add q*; git commit -qm "$(printf 'caf\351')" q* 2>/dev/null; chmod +x a.txt; git add a.txt`},
	{"sparse checkout", aRepo + "mkdir in out; echo i > in/i; echo o > out/o; git add -A; git commit -qm dirs", "git sparse-checkout set --sparse-index in\n" + aCommit},
	{"gc", aRepo + diverged, aCommit + "git gc -q --prune=now"},
	{"init", "echo a > a.txt", "git init -q -b trunk; git add -A; git commit -qm first; git remote add origin https://example.invalid/r"},
	{"init with SHA-256", "true", "git init -q --object-format=sha256\n" + firstCommit},
	{"clone", aRepo + aLibrary, "git clone -q --depth 1 file://$T/lib vendor/lib"},
	{"add a submodule", aRepo + aLibrary, "git submodule -q add $T/lib lib; git commit -qm sub"},
	{"commit in a submodule", aRepo + aSubmodule, "(cd lib; echo m > l.txt; git commit -qam l2); git commit -qam bump"},
	{"move a submodule", aRepo + aSubmodule, "mkdir deep; git mv lib deep/lib"},
	{"add a work tree", aRepo, "git worktree add -qb side trees/side; cd trees/side\n" + aCommit},
	{"remove a work tree", aRepo + "git worktree add -qb side side", "git worktree remove side"},
	{"in a linked work tree", "git init -q ../first; cd ../first\n" + firstCommit + "git worktree add -qb feat ../proj", aCommit + "echo y >> b.txt; git stash -q"},
	{"in a separate git directory", "git init -q --separate-git-dir $T/own.git\n" + firstCommit, aCommit},
	{"deepen", "(git init -q $T/up; cd $T/up\n" + firstCommit + aCommit + "); git clone -q --depth 1 file://$T/up .", "git fetch -q --unshallow\n" + aCommit},
	{"in a partial clone", "(git init -q $T/up; cd $T/up; git config uploadpack.allowFilter true\n" + firstCommit + aCommit +
		"); git clone -q --filter=blob:none file://$T/up .; cd $T/up\n" + aCommit + aCommit, "git pull -q\n" + aCommit},
}

// TestJobs runs each job by hand, and as a turn whose change outlives its mirror, is applied twice, and is undone.
func TestJobs(t *testing.T) {
	for _, job := range jobs {
		t.Run(job.name, job.run)
	}
}

func (job gitJob) run(t *testing.T) {
	t.Parallel()
	w := newWorld(t, job.setup)
	// The paths are the same both times, since commits can hold them.
	kept := t.TempDir()
	w.sh(w.top, "cp -a . "+kept)
	w.user(job.turn)
	byHand := w.show(showState + showHistory)
	w.sh(w.top, "rm -rf ./*; cp -a "+kept+"/. .")

	before := w.show(showState)
	filesBefore, filesAfter := t.TempDir(), t.TempDir()
	copyFiles(t, w.project, filesBefore, false)
	w.begin(nil)
	w.agent(job.turn)
	w.reopen()
	found := w.collect()
	if len(found.Files)+len(found.Keys)+len(found.Trees) > 0 {
		t.Errorf("omitted: %+v", found.Omissions)
	}
	const showRefs = "git for-each-ref; git ls-files --stage; git rev-parse --symbolic-full-name HEAD; git stash list"
	agentSaw := w.agent(showRefs)
	copyFiles(t, w.copy, filesAfter, false)
	must(t, os.RemoveAll(filepath.Join(w.top, "slot")))

	w.reopen()
	w.begin(found.All)
	copyFiles(t, filesAfter, w.copy, false)
	same(t, "held and shown", agentSaw, w.agent(showRefs))
	if again := w.collect(); again.Turn != nil {
		t.Errorf("a turn that did nothing has %+v", again.Turn)
	}

	must(t, w.store.Apply(t.Context(), found.All))
	w.apply(found.All, filesAfter)
	same(t, "applied", byHand, w.show(showState+showHistory))
	if out, _ := w.try(w.top, "grep -rl $T/slot code; find code -name '*.lock' -o -name '.acp-bridge*'"); out != "" {
		t.Errorf("left in the project:\n%s", out)
	}

	w.apply(found.All.Reverse(), filesBefore)
	same(t, "undone", withoutUpstream(before), withoutUpstream(w.show(showState)))
}

// withoutUpstream drops what an undo leaves as it is.
func withoutUpstream(state string) string {
	var kept strings.Builder
	for line := range strings.Lines(state) {
		if !strings.HasPrefix(line, "# branch.ab") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
