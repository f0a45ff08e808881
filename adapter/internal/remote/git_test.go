//go:build unix

package remote

import (
	"strings"
	"testing"
)

const newRepository = "git init -q -b main; echo a > a; git add .; git commit -qm first; "

func TestCredentialsAndPathsStayHere(t *testing.T) {
	p := newPair(t)
	p.here(newRepository + `git remote add origin https://me:SECRET1@example.com/r.git; git remote add old ~/old.git
		git remote add token https://SECRET2@example.com/r.git; git remote add ssh ssh://git@example.com/r.git
		git config http.https://example.com/.extraheader 'Authorization: basic SECRET3'
		git config credential.helper '!echo SECRET4'; git config github.token SECRET5
		git config url.https://x:SECRET6@example.com/.insteadOf https://example.com/
		git config alias.mine "!$HOME/bin/tool"; git config pull.rebase true
		mkdir -p .git/git-crypt/keys; echo SECRET7 > .git/git-crypt/keys/default; echo SECRET8 > .git/FETCH_HEAD
		git worktree add -q ~/elsewhere`)
	p.push()
	p.expectNowhereThere("SECRET", p.opts.Home)
	p.expect(p.there("git remote get-url origin; git remote get-url ssh; git config pull.rebase; git status --short"),
		"https://example.com/r.git ssh://git@example.com/r.git true")

	p.there("echo b > a; git commit -qam second; git config branch.main.remote origin; git remote remove old; git worktree prune")
	p.pull()
	p.expect(p.here("git log --format='%s %an'; git fsck; git remote; git config branch.main.remote; git worktree list | wc -l"),
		"second Near first Near origin ssh token origin 2")
	p.expect(p.here("git config remote.origin.url; git config github.token; cat .git/git-crypt/keys/default; git config --local user.name || echo none"),
		"https://me:SECRET1@example.com/r.git SECRET5 SECRET7 none")
}

func TestTheHistoryOfHiddenFilesStaysHere(t *testing.T) {
	p := newPair(t)
	p.project.Conceals = func(name string) bool { return strings.HasPrefix(name, "private") }
	p.here(newRepository + `mkdir private; echo SECRET1 > private/key; touch private/empty empty; git add .; git commit -qm second
		echo SECRET2 > private/key; git commit -qam third; echo SECRET3 > private.env; git add .; git rm -q --cached private.env
		git update-index --skip-worktree private/key private/empty; rm -r private private.env
		mkdir -p .git/rr-cache/1; echo SECRET4 > .git/rr-cache/1/preimage`)
	p.push()
	p.expectNowhereThere("SECRET")
	const allObjects = "git cat-file --batch-all-objects --batch 2>/dev/null | grep -ac SECRET || true"
	p.expect(p.here(allObjects), "3")
	p.expect(p.there(allObjects+"; git status --short; git log --format=%s; git show HEAD:empty"), "0 third second first")

	p.there("echo b > a; git commit -qam fourth")
	p.pull()
	p.expect(p.here("git fsck --no-dangling; git show HEAD:private/key; git config extensions.partialclone || echo none"), "SECRET2 none")

	packs := p.there("ls .git/objects/pack")
	p.here("echo c > a; git commit -qam fifth; git gc -q")
	p.push()
	p.expect(p.there(allObjects+"; git show HEAD:a HEAD~:a; git status --short"), "0 c b")
	for pack := range strings.FieldsSeq(packs) {
		p.there("test -e .git/objects/pack/" + pack)
	}
}

func TestBorrowedObjectsAndALinkedWorkTreeCross(t *testing.T) {
	p := newPair(t)
	p.here(`git init -q -b main ~/lender; cd ~/lender; ` + newRepository + `mkdir -p ~/slot/git/dirs/1
		git clone -q --shared --bare . ~/slot/git/dirs/1/repo.git; cd ~/slot/git/dirs/1/repo.git; git worktree add -q -b topic ~/slot/tree/project
		mkdir -p ~/lender/.git/lfs/objects/ab/cd; echo large > ~/lender/.git/lfs/objects/ab/cd/abcd`)
	p.push()
	p.expect(p.there("cat $(git rev-parse --git-common-dir)/lfs/objects/ab/cd/abcd"), "large")
	p.expectNowhereThere(p.opts.Home)
	p.expect(p.there("git fsck --no-progress; echo b > a; git commit -qam second; git status --short --branch"), "## topic")
	p.pull()
	p.expect(p.here("git fsck --no-progress; git log --format=%s; git status --short"), "second first")
}

func TestTheFarIndexVouchesForAReplacedFile(t *testing.T) {
	p := newPair(t)
	p.here(newRepository + "git config core.checkStat minimal; git config core.trustctime false")
	p.push()
	p.here("echo b > a; touch -t 202001010000 a; git add a")
	p.push()
	p.expect(p.there("git diff-files --name-only; cat a"), "b")
}

func TestTheUsersFiltersShapeFarCommits(t *testing.T) {
	p := newPair(t)
	p.here(`git config --global filter.loud.clean 'tr a-z A-Z'; echo '*.up filter=loud' > .gitattributes; ` + newRepository)
	p.push()
	p.expect(p.there("echo text > a.up; git add .; git config pull.rebase true; git show :a.up"), "TEXT")
	p.pull()
	p.expect(p.here("git config --local --get-regexp 'filter|pull'"), "pull.rebase true")
}

func TestAWorkTreeThatStaysThereIsNotListedHere(t *testing.T) {
	p := newPair(t)
	p.here("echo .trees > .gitignore; " + newRepository)
	p.push()
	p.there("for dir in .trees/ignored ../beside inside; do git worktree add -q $dir; done; git -C ../beside commit -q --allow-empty -m second")
	if notes := p.pull(); !strings.Contains(notes, "only the commits come back: beside, ignored.") {
		t.Errorf("the notes are %q", notes)
	}
	p.expect(p.here("ls .git/worktrees; git log -1 --format=%s beside; git -C inside status -sb"), "inside second ## inside")
	p.expect(p.push()+p.pull()+p.there("git -C ../beside status -sb"), "## beside")

	p.link.Release()
	p.mirror.Session = "two"
	p.push()
	p.expect(p.there("ls .. .git/worktrees"), "..: project .git/worktrees: inside")
}
