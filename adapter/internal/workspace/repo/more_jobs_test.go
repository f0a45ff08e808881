//go:build e2e

package repo

import (
	"slices"
	"strings"
	"testing"
)

var moreJobs = []gitJob{
	{"commit what is staged", aRepo + "echo s >> a.txt; git add a.txt; echo u >> b.txt", "git commit -qm part"},
	{"commit and go back", aRepo, "git checkout -qb feat\n" + aCommit + "git checkout -q main; git tag -am note v1 feat; git notes add -m n"},
	{"pull", aRepo + aRemote + matePushes, "git pull -q; git remote set-head origin main"},
	{"rename and delete branches", aRepo + diverged + "git branch old; git pack-refs --all", "git branch -m feat feat/x; git branch -qD old; git branch -M main trunk"},
	{"detach and commit", aRepo, "git checkout -q --detach\n" + aCommit},
	{"continue a rebase", aRepo + diverged + "! git rebase -q main", "echo both > a.txt; git add a.txt; git rebase --continue"},
	{"leave a cherry-pick open", aRepo + diverged, "! git cherry-pick main"},
	{"bisect", aRepo + diverged, "git bisect start HEAD HEAD~2"},
	{"pop the last stash", aRepo + "echo 1 >> a.txt; git stash -q", "git stash pop -q"},
	{"sparse checkout", aRepo + "mkdir in out; echo i > in/i; echo o > out/o; git add -A; git commit -qm dirs", "git sparse-checkout set --sparse-index in\n" + aCommit},
	{"gc", aRepo + diverged, aCommit + "git gc -q --prune=now"},
	{"init", "echo a > a.txt", "git init -q -b trunk; git add -A; git commit -qm first; git remote add origin https://example.invalid/r"},
	{"init with SHA-256", "true", "git init -q --object-format=sha256\n" + firstCommit},
	{"clone", aRepo + aLibrary, "git clone -q --depth 1 file://$T/lib vendor/lib"},
	{"commit in a submodule", aRepo + aSubmodule, "(cd lib; echo m > l.txt; git commit -qam l2); git commit -qam bump"},
	{"move a submodule", aRepo + aSubmodule, "mkdir deep; git mv lib deep/lib"},
	{"add a work tree", aRepo, "git worktree add -qb side trees/side; cd trees/side\n" + aCommit},
	{"remove a work tree", aRepo + "git worktree add -qb side side", "git worktree remove side"},
	{"in a separate git directory", "git init -q --separate-git-dir $T/own.git\n" + firstCommit, aCommit},
	{"deepen", "(git init -q $T/up; cd $T/up\n" + firstCommit + aCommit + "); git clone -q --depth 1 file://$T/up .", "git fetch -q --unshallow\n" + aCommit},
	{"in a partial clone", "(git init -q $T/up; cd $T/up; git config uploadpack.allowFilter true\n" + firstCommit + aCommit +
		"); git clone -q --filter=blob:none file://$T/up .; cd $T/up\n" + aCommit + aCommit, "git pull -q\n" + aCommit},
}

func TestMoreJobs(t *testing.T) {
	for _, job := range moreJobs {
		t.Run(job.name, job.run)
	}
}

// The tests below need a recent git and git-lfs on PATH, which .ci/run puts there.

func TestJobsWithReftable(t *testing.T) {
	for _, job := range slices.Concat(jobs, moreJobs) {
		job.setup = "git config --global init.defaultRefFormat reftable\n" + job.setup
		t.Run(job.name, job.run)
	}
	many := gitJob{"", "git init -q --ref-format=reftable\n" + firstCommit, "seq 900 | sed 's|.*|create refs/tags/v& HEAD|' | git update-ref --stdin"}
	t.Run("many blocks", many.run)
}

const withLFS = aRepo + aRemote + "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; seq 3000 > m.bin; git add -A; git commit -qm lfs\n"

func TestLFS(t *testing.T) {
	for name, prepare := range map[string]func(*world){"linked": func(*world) {}, "borrowed": (*world).moveMirrorToAnotherFileSystem} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withLFS+"echo junk > m.bin")
			prepare(w)
			c := w.turn("git checkout -q m.bin; test $(wc -l < m.bin) = 3000; seq 70 > m.bin; git commit -qam new")
			w.apply(c, w.copy)
			contains(t, w.user("git lfs fsck; rm m.bin; git checkout -q m.bin; wc -l < m.bin"), "OK\n70")
		})
	}
}

func TestDamagedLFSObjectIsRefused(t *testing.T) {
	w := newWorld(t, withLFS)
	c := w.turn("seq 70 > m.bin; git commit -qam new; f=$(find .git/lfs/objects -type f -size -2); chmod +w $f; echo x >> $f")
	if err := w.store.Check(t.Context(), c); err == nil || !strings.Contains(err.Error(), "LFS object") {
		t.Errorf("got %v", err)
	}
}
