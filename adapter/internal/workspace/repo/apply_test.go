package repo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace/disk"
)

const showFiles = "cd .git; find . -type f ! -path './objects/*' | sort | xargs cksum"

func TestWhatTheUserDoesMeanwhile(t *testing.T) {
	const userCommits = "echo u >> b.txt; git commit -qam user"
	for _, tt := range []struct {
		name, turn, user string
		want             string // the start of the reason, if it is held
		conflict         bool
	}{
		{"commits", aCommit, userCommits, "you have moved main", true},
		{"commits on the branch that the agent left", "git checkout -qb feat\n" + aCommit, userCommits, "you have moved main", true},
		{"changes branch", aCommit, "git checkout -qb other", "you have changed branch, from main to other", true},
		{"stages the same file", aCommit, "echo u >> a.txt; git add a.txt", "you have staged or committed a.txt", true},
		{"makes the same branch", "git branch new", userCommits + "; git branch new", "a branch new exists already", true},
		{"checks out the branch", "git branch -qD spare", "git worktree add -q $T/spare spare", "you have checked out spare", true},
		{"starts a merge", aCommit, "git fetch -q; git merge -q --no-commit --no-ff origin/main", "you have started a merge", true},
		{"sets the same key", "git remote set-url origin a", "git remote set-url origin b", "you have changed the setting remote.origin.url", true},
		{"locks the index", aCommit, "touch .git/index.lock", "the repository is locked", false},
		{"damages the index", aCommit, "echo junk > .git/index", "the index cannot be read", false},
		{"damages the branch", aCommit, "echo junk > .git/refs/heads/main", "the ref main is damaged", false},
		{"loses objects", aCommit, "rm -rf .git/objects/??", "the repository lacks objects", false},
		{"refreshes and stages another file", aCommit, "touch a.txt; echo u >> b.txt; git add b.txt; git status", "", false},
		{"fetches", "git pull -q", "cd $T/mate; git commit -q --allow-empty -m more; git push -q; cd -; git fetch -q", "", false},
		{"stashes too", "echo x >> a.txt; git stash -q", "echo u >> b.txt; git stash -q", "", false},
		{"commits beside a tag", "git tag v1", userCommits, "", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, aRepo+aRemote+matePushes+"git branch spare")
			w.begin(nil)
			w.agent(tt.turn)
			c := w.collect().All
			w.user(tt.user)
			const kept = "git stash list --format=%H; git rev-parse -q --verify origin/main || true; git diff --cached --name-only"
			if tt.want == "" {
				before := w.user(kept)
				must(t, w.store.Apply(t.Context(), c))
				contains(t, w.user(kept), before)
				same(t, "fsck", "", w.user("git fsck --no-progress --no-dangling"))
				return
			}
			before := w.user(showFiles)
			for _, err := range []error{w.store.Check(t.Context(), c), w.store.Apply(t.Context(), c)} {
				_, isConflict := errors.AsType[Conflict](err)
				if err == nil || !strings.HasPrefix(err.Error(), tt.want) || isConflict != tt.conflict {
					t.Errorf("got %#v, want %q", err, tt.want)
				}
			}
			same(t, "the repository", before, w.user(showFiles))
		})
	}
}

func TestTheUserPrunesWhatTheTurnBuildsOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	w.begin(nil)
	w.user("git commit -q --amend -m reworded; git reflog expire --expire=now --all; git gc -q --prune=now")
	w.agent("git branch kept")
	w.apply(w.collect().All, w.copy)
	same(t, "the branch", "first\n", w.user("git log --format=%s kept; git fsck --no-progress"))
}

func TestWhatFailsGitsCheckIsRefused(t *testing.T) {
	for name, turn := range map[string]string{
		"a malformed commit": `git update-ref HEAD $(printf 'tree %s\nauthor nobody\n\nx\n' $(git write-tree) | git hash-object -t commit -w --literally --stdin)`,
		"a tree with .git":   `git update-ref HEAD $(git commit-tree -m x $(printf '100644 blob %s\t.git\n' $(git rev-parse :a.txt) | git mktree))`,
		"a missing blob":     aCommit + `rm .git/objects/$(git rev-parse :a.txt | sed 's|..|&/|')`,
		"a missing staged":   `echo x >> a.txt; git add a.txt; rm .git/objects/$(git rev-parse :a.txt | sed 's|..|&/|')`,
		"a damaged object":   aCommit + `f=.git/objects/$(git rev-parse :a.txt | sed 's|..|&/|'); rm $f; echo junk > $f`,
		"a damaged ref":      ": > .git/refs/heads/main",
		"a damaged index":    "echo junk > .git/index",
		"a pipe":             "rm .git/index; mkfifo .git/index",
		"a link":             "rm -r .git/refs; ln -s $T .git/refs",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, aRepo)
			const show = "cd .git; find . -type f | sort | xargs cksum"
			before := w.user(show)
			if err := w.store.Apply(t.Context(), w.turn(turn)); err == nil {
				t.Error("it was applied")
			}
			same(t, "the repository", before, w.user(show))
		})
	}
}

const busyTurn = "git checkout -qb feat\n" + aCommit + `git branch -q -u main; git branch -qD spare; echo s >> b.txt; git stash -q
git stash drop -q stash@{1}; git clone -q $T/lib lib; ! git merge -q other`

const busySetup = aRepo + aLibrary + "git branch spare; git checkout -qb other; echo o > a.txt; git commit -qam o; git checkout -q main; echo old >> b.txt; git stash -q"

// failAt puts a git on PATH whose nth run does something else instead, and returns a function that tells whether it did.
func failAt(t *testing.T, n int, instead string) (reached func() bool) {
	git, err := exec.LookPath("git")
	must(t, err)
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nread n < %[1]s/n; echo $((n+1)) > %[1]s/n\nif [ $n = %d ]; then : > %[1]s/reached; %[3]s; fi\nexec %s \"$@\"\n", bin, n, instead, git)
	must(t, errors.Join(writeFile(filepath.Join(bin, "n"), "0\n"), os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o755)))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return func() bool { return exists(filepath.Join(bin, "reached")) }
}

// TestApplyIsWholeOrNothing makes each git of an apply fail in turn. It also copies the project at that
// point, which is what a crash would leave, and applies the change to that again.
func TestApplyIsWholeOrNothing(t *testing.T) {
	w := newWorld(t, busySetup)
	c := w.turn(busyTurn)
	w.sh(w.top, "cp -a code before")
	restore := func(from string) { w.sh(w.top, "rm -rf code; cp -a "+from+" code") }
	const show = "git for-each-ref; git ls-files --stage; git rev-parse --symbolic-full-name HEAD; git stash list; git config --local -l; ls -A . .git | grep -v _HEAD"
	before := w.show(show)
	must(t, w.store.Apply(t.Context(), c))
	after := w.show(show + "; git reflog")
	for n, more := 0, true; more; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			restore("before")
			path := os.Getenv("PATH")
			reached := failAt(t, n, fmt.Sprintf("cp -a %[1]s/code %[1]s/crashed; echo No space left on device >&2; exit 1", w.top))
			err := w.store.Apply(t.Context(), c)
			t.Setenv("PATH", path)
			if more = reached(); !more {
				return
			}
			if err != nil {
				contains(t, err.Error(), "No space left")
				same(t, "after a failure", before, w.show(show))
			}
			restore("crashed")
			must(t, w.store.Apply(t.Context(), c))
			same(t, "after a crash", after, w.show(show+"; git reflog"))
			w.sh(w.top, "rm -rf crashed")
		})
		more = more && !t.Failed()
	}
}

func TestTurnsStack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	held := w.turn("git checkout -qb feat\n" + aCommit + "git branch gone; git clone -q . nested")
	w.user("git tag mine")
	w.begin(held)
	w.agent("git checkout -q a.txt; git commit -q --amend -m amended; git branch -qD gone; rm -rf nested; echo y >> b.txt; git commit -qam y; git gc -q --prune=now")
	found := w.collect(filepath.Join(w.project, "b.txt"), filepath.Join(w.project, "other"))
	want := change.GitSet{
		{Repo: w.project, Ref: "HEAD"},
		{Repo: w.project, Ref: "refs/heads/feat", Commits: []string{"amended", "y"}},
		{Repo: w.project, Ref: "index", Count: 2},
	}
	if diff := cmp.Diff(want, found.All.Describe(), cmpopts.IgnoreFields(change.Git{}, "From", "To")); diff != "" {
		t.Error(diff)
	}
	same(t, "committed", filepath.Join(w.project, "b.txt"), strings.Join(found.Committed, " "))
	if !found.Repacked {
		t.Error("the gc went unnoticed")
	}
	w.apply(found.All, w.copy)
	same(t, "the log", "## feat\nmine\ny\namended\nx\nfirst\n", w.user("git status -sb; git tag; git reflog --format=%s feat"))
}

func TestATurnThatBreaksItsRepositoryKeepsEarlierCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	w.begin(w.turn(aCommit))
	w.agent("echo junk > .git/index")
	w.plan.Held = w.collect().All
	contains(t, fmt.Sprint(w.store.Check(t.Context(), w.plan.Held)), "unreadable")
	notShown, err := w.mirror.Sync(t.Context(), w.plan)
	must(t, err)
	contains(t, fmt.Sprint(notShown), "unreadable")
	w.apply(w.collect().All, w.copy)
	same(t, "the log", "x\nfirst\n", w.user("git log --format=%s"))
}

func TestManyTagsAreOneEntry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	var got []string
	for _, g := range w.turn(`seq 9 | sed 's|.*|create refs/tags/v& HEAD|' | git update-ref --stdin
git tag -am t aside $(git commit-tree -m aside HEAD^{tree}); git tag blob :a.txt`).Describe() {
		got = append(got, fmt.Sprint(g.Ref, g.Count, g.Commits))
	}
	same(t, "entries", "refs/tags/aside0 [aside]\nrefs/tags/*10 []", strings.Join(got, "\n"))
}

func TestHeldCommitsThatConflictAreShownAndTakenAsABranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo)
	held := w.turn("git checkout -qb also; git commit -q --allow-empty -m also; git checkout -q main; git rm -q b.txt\n" + aCommit)
	w.user("git checkout -qb mine; echo u >> a.txt; git commit -qam user")
	w.begin(held)
	same(t, "shown", "main\nx\n", w.agent("git branch --show-current; git log -1 --format=%s"))

	if _, err := held.AsBranch("a b"); err == nil {
		t.Error("a bad name was taken")
	}
	taken, err := held.AsBranch("mine")
	must(t, err)
	contains(t, fmt.Sprint(w.store.Check(t.Context(), taken)), "a branch mine exists already")
	taken, err = held.AsBranch("theirs")
	must(t, err)
	w.apply(taken, w.copy)
	same(t, "branches", "main first\nmine user\ntheirs x\ntheirs-also also\n## mine\n",
		w.user("git for-each-ref --format='%(refname:short) %(subject)'; git status -sb"))
	a, b, c := filepath.Join(w.project, "a.txt"), filepath.Join(w.project, "b.txt"), filepath.Join(w.project, "c.txt")
	found, err := w.store.OnBranch(t.Context(), taken, map[string]disk.Content{
		a: {Type: disk.File, Data: "one\ntwo\nthree\nx\n"}, b: {}, c: {Type: disk.File, Data: "never committed"},
	})
	if diff := cmp.Diff(map[string]bool{a: true, b: true}, found); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := w.turn("git tag v1").AsBranch("none"); !errors.Is(err, ErrNoCommits) {
		t.Errorf("got %v", err)
	}
}

func TestUndoLosesNoCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+diverged+aLibrary+"git checkout -q main")
	c := w.turn("git branch -qD feat; git checkout -qb new\n" + aCommit + "git clone -q $T/lib lib; git -C lib commit -q --allow-empty -m own")
	w.apply(c, w.copy)
	const prune = "git reflog expire --expire=now --all; git gc -q --prune=now\n"
	w.user(prune + "git -C lib branch mine")
	contains(t, fmt.Sprint(w.store.Check(t.Context(), c.Reverse())), "you have added mine")
	w.user("git -C lib branch -qd mine")
	must(t, w.store.Apply(t.Context(), c.Reverse()))
	must(t, w.store.Prune())
	same(t, "commits", "f2\nm\nx\nown\n", w.user(prune+`git for-each-ref --format='%(subject)' refs/heads; git for-each-ref --format='%(subject)' refs/acp
test ! -e lib/.git; git clone -q $T/state/undone/lib-*.bundle $T/again; git -C $T/again log -1 --format=%s`))
}

func TestSnapshotsOfTheRealRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+"echo s >> b.txt; git add b.txt")
	files := t.TempDir()
	copyFiles(t, w.project, files, false)
	state := w.show(showState)
	data, err := TakeSnapshot([]string{w.project}, nil).MarshalBinary()
	must(t, err)
	before := &Snapshot{}
	must(t, before.UnmarshalBinary(data))
	w.user("git checkout -qb feat\n" + aCommit)
	done, err := w.store.Compare(t.Context(), before, TakeSnapshot([]string{w.project}, before))
	c := done.Change
	must(t, err)
	if got := c.Describe(); len(got) != 3 || fmt.Sprint(got[1].Commits) != "[x]" {
		t.Errorf("got %+v", got)
	}
	w.apply(c.Reverse(), files)
	same(t, "undone", state, w.show(showState))
}

func TestRebaseWithCommandsIsFlagged(t *testing.T) {
	t.Parallel()
	w := newWorld(t, aRepo+diverged)
	if w.turn("! git rebase -q main").RunsCommands() || !w.turn("! git rebase -q --exec make main").RunsCommands() {
		t.Error("only the second runs a command")
	}
}
