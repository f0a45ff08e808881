package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type gitJob struct{ name, setup, turn string }

// The end-to-end tier has more.
var jobs = []gitJob{
	{"branch, push, amend", aRepo + aRemote, "git checkout -qb feat\n" + aCommit + "git push -qu origin feat; git commit -q --amend -m y; git push -qf"},
	{"leave a rebase open", aRepo + diverged, "! git rebase -q main"},
	{"stash and pop", aRepo + "for n in 1 2; do echo $n >> a.txt; git stash -qm $n; done; echo n > n.txt", "git stash -qu; git stash pop -q stash@{1}"},
	{"flags and odd names", aRepo + "git update-index --split-index", `echo n > 'n *.txt'; git add -N 'n *.txt'; git update-index --assume-unchanged b.txt
echo q > "$(printf 'q\377\n"')"; git add q*; git commit -qm "$(printf 'caf\351')" q* 2>/dev/null; chmod +x a.txt; git add a.txt`},
	{"add a submodule", aRepo + aLibrary, "git submodule -q add $T/lib lib; git commit -qm sub"},
	{"in a linked work tree", "git init -q ../first; cd ../first\n" + firstCommit + "git worktree add -qb feat ../proj", aCommit + "echo y >> b.txt; git stash -q"},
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
