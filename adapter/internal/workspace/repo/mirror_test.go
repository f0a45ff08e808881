package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func (w *world) moveMirrorToAnotherFileSystem() {
	other, err := os.MkdirTemp("/dev/shm", "mirror")
	if err != nil {
		w.t.Skip(err)
	}
	w.t.Cleanup(func() { os.RemoveAll(other) })
	if os.Link(filepath.Join(w.project, "a.txt"), filepath.Join(other, "a.txt")) == nil {
		w.t.Skip("there is only one file system")
	}
	w.copy = filepath.Join(other, "proj")
	w.mirror = OpenMirror(MirrorOptions{Source: w.project, Copy: w.copy, Dir: filepath.Join(other, "git"), Store: w.store})
}

func TestAcrossFileSystems(t *testing.T) {
	w := newWorld(t, aRepo+aSubmodule)
	w.moveMirrorToAnotherFileSystem()
	held := w.turn("git -C lib fsck --no-progress\n" + aCommit)
	w.begin(held)
	w.agent("git commit -q --allow-empty -m y; git gc -q")
	w.apply(w.collect().All, w.project)
	same(t, "log", "y\nx\nsub\nfirst\n", w.user("git log --format=%s; git fsck --no-progress --no-dangling"))
}

func TestWarmTurnStartsNoGitAndWritesNothing(t *testing.T) {
	w := newWorld(t, aRepo+aSubmodule)
	w.plan.Absent = []string{filepath.Join(w.project, "b.txt")}
	for now := time.Now(); !stampOf(filepath.Join(w.project, ".git")).Settled(now); now = time.Now() {
		time.Sleep(5 * time.Millisecond)
	}
	w.begin(nil)
	state := filepath.Join(w.mirror.Dir, stateFile)
	saved, index := stampOf(state), stampOf(filepath.Join(w.copy, ".git", "index"))
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\n: > "+bin+"/started\n"), 0o755))
	t.Setenv("PATH", bin)
	for range 2 {
		w.begin(nil)
		if found := w.collect(); found.All != nil {
			t.Errorf("got %+v", found.All)
		}
		w.reopen()
	}
	if exists(filepath.Join(bin, "started")) || stampOf(state) != saved || stampOf(filepath.Join(w.copy, ".git", "index")) != index {
		t.Error("a warm turn started git, or copied again")
	}
}

func TestSyncFollowsTheUserAndForgetsTheAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	w.turn("git checkout -qb try\n" + aCommit + `git config alias.x y; touch .git/index.lock; rm -rf .git/logs; ln -s $T/code .git/logs
for d in .git/objects/??; do rm -rf $d; break; done; chmod 0 .git/refs/heads`)
	w.user("echo u >> b.txt; git commit -qam user; git gc -q --prune=now")
	w.begin(nil)
	const show = "git for-each-ref; git reflog; git status -sb; git count-objects; git fsck --no-progress; git config alias.x || true; ls .git $T/code"
	same(t, "the mirror", w.user(show), w.agent(show))
}

func TestSettingsResolveAsInTheRealPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+`printf '[user]\nemail = me@work\nname = early\n' > ~/work.inc
printf '[includeIf "gitdir:%s/"]\npath = work.inc\n[user]\nname = late\n' $T/code >> ~/.gitconfig
printf '[a "b.\\"c"]\nd = "x\\ny"\nflag\n' > ../near.inc; git config include.path ../../near.inc; git config core.worktree $PWD
mkdir hooks; printf '#!/bin/sh\necho $0 refuses; exit 1\n' > hooks/pre-commit; chmod +x hooks/*; ln -s $PWD/hooks/pre-commit .git/hooks`)
	const show = `git config user.email; git config user.name; git config 'a.b."c.d'; git config --bool 'a.b."c.flag'
test $(git rev-parse --show-toplevel) = $PWD; test $(readlink .git/hooks/pre-commit) = $PWD/hooks/pre-commit; ! git commit --allow-empty -m x`
	w.begin(nil)
	same(t, "settings", w.user(show), w.agent(show))
	w.user("git config --file ~/work.inc user.email other@work")
	w.begin(nil)
	same(t, "changed settings", w.user(show), w.agent(show))
}

func TestAgentsHooksAndSettingsAreNeitherRunNorApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	w.begin(nil)
	w.agent(aCommit + `printf '#!/bin/sh\ntouch %s/ran\n' $T > .git/hooks/reference-transaction; chmod +x .git/hooks/*
git remote add up https://example.invalid/r; git config remote.up.uploadpack "touch $T/ran"; git remote add sh "ext::touch $T/ran"
git config core.fsmonitor "touch $T/ran"; git config filter.f.clean "touch $T/ran"; mkdir -p .git/info; echo '* filter=f' > .git/info/attributes`)
	found := w.collect()
	same(t, "files", "hooks/reference-transaction info/attributes", strings.Join(found.Files, " "))
	same(t, "keys", "core.fsmonitor filter.f.clean remote.sh.url remote.up.uploadpack", strings.Join(slices.Sorted(slices.Values(found.Keys)), " "))
	w.begin(found.All)
	w.apply(found.All, w.copy)
	same(t, "the user's", "https://example.invalid/r\n", w.user("git config remote.up.url; ls .git/hooks; git status >/dev/null; test ! -e $T/ran"))
}

func TestPushesAreBlockedOrReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+aRemote+`git remote add own $T/remote.git; git config remote.own.pushurl $T/remote.git
git config --global url.$T/.pushInsteadOf file://$T/`)
	w.plan.NoPush = true
	w.begin(nil)
	w.agent(aCommit + "git fetch -q; git remote add new $T/remote.git; git remote rename own mine")
	for _, to := range []string{"origin", "mine", "new", "$T/remote.git"} {
		contains(t, w.agent("! git push "+to+" HEAD:pushed"), "this turn may not push")
	}
	w.apply(w.collect().All, w.copy)
	same(t, "addresses", "remote.mine.pushurl $T/remote.git\n", w.user("git config --local --get-regexp 'pushurl|insteadof'"))

	w.plan.NoPush = false
	c := w.turn("git push -q origin HEAD:pushed")
	if got := c.Describe(); len(got) != 1 || got[0].Ref != "refs/remotes/origin/pushed" || !got[0].Pushed || !c.Incidental() {
		t.Errorf("got %+v", got)
	}
}

func TestFilesThatTheMirrorLacksAreNotCommittedAsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+"mkdir keys; echo k > keys/k; git add -A; git commit -qm keys")
	w.plan.Absent = []string{filepath.Join(w.project, "keys")}
	c := w.turn("echo x >> a.txt; git add -A; git commit -qam x; git reset -q --hard; test ! -e keys")
	must(t, w.store.Apply(t.Context(), c))
	same(t, "tracked", "H a.txt\nH b.txt\nH keys/k\nkeys/k\n", w.user("git ls-files -v; git ls-tree -r --name-only HEAD keys"))
}

func TestLinkedDirectoriesAreExcludedOnlyInTheMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	w.plan.Linked = []string{filepath.Join(w.project, "node_modules")}
	c := w.turn("ln -s $T node_modules; test -z \"$(git status -s)\"; echo notes >> .git/info/exclude; rm node_modules")
	w.apply(c, w.copy)
	same(t, "exclude", "notes\n", w.user("cat .git/info/exclude"))
}

func TestWorkTreesOutsideTheMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+"git worktree add -qb old $T/old")
	c := w.turn(`git worktree add -qb near ../near; echo draft > ../near/draft; git worktree add -qb far $T/far; git worktree add -qb lost ../lost
rm -rf .git/worktrees/old`)
	must(t, os.RemoveAll(filepath.Join(filepath.Dir(w.copy), "lost")))
	w.apply(c, w.copy)
	must(t, os.RemoveAll(filepath.Join(w.top, "slot")))
	same(t, "work trees", "## near\n?? draft\n## far\n## lost\n## old\n", w.user("for d in ../near $T/far ../lost $T/old; do git -C $d status -sb; done"))
}

func TestRemovalOfARepositoryIsNotApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	for _, script := range []string{"rm -rf .git", "rm -rf .git; ln -s $T/code/proj/.git .git", "rm .git/HEAD"} {
		w.begin(nil)
		w.agent(script)
		if found := w.collect(); found.All != nil || !slices.Equal(found.Trees, []string{w.project}) {
			t.Errorf("%s: got %+v", script, found)
		}
	}
}

func TestContainedMirrorOfALinkedWorkTree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "git init -q ../first; cd ../first\n"+firstCommit+"git worktree add -qb feat ../proj")
	w.mirror.Contained = true
	mounts, err := w.mirror.Mounts([]string{w.project})
	must(t, err)
	w.begin(nil)
	side := mounts[len(mounts)-1]
	same(t, "the mount", filepath.Join(w.top, "code", "first", ".git"), side.Target)
	same(t, "the link", w.user("cat .git"), w.agent("cat .git"))
	w.agent("export GIT_DIR=" + side.Source + "/worktrees/proj GIT_WORK_TREE=$PWD\n" + aCommit)
	w.apply(w.collect().All, w.copy)
	same(t, "the user's", "x\n## feat\n", w.user("git log -1 --format=%s; git status -sb"))
}
