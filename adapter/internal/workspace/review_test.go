package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

// spaced returns a file in which the given lines are so far apart that each is a hunk of its own.
func spaced(lines ...string) (s string) {
	for i, line := range lines {
		s += line + "\n"
		for k := range 8 {
			s += fmt.Sprintf("between %d.%d\n", i, k)
		}
	}
	return s
}

func (f *fixture) try(action change.Action, sel change.Selection) (change.Report, error) {
	return f.ws.Review(f.Context(), workspace.Request{Action: action, Selection: sel, Editor: f.editor, ByPerson: true})
}

func (f *fixture) act(action change.Action, sel change.Selection) change.Report {
	return must(f.try(action, sel))
}

func (f *fixture) redo() change.Report { return f.act(change.ActionRedo, change.Selection{}) }

func (f *fixture) proposal(files tree) {
	f.begin()
	write(f.agent, files)
	f.propose()
}

func (f *fixture) hunks(sel change.Selection) (hunks []change.Hunk) {
	for _, file := range must(f.ws.Changes(sel)).Files {
		hunks = append(hunks, file.Hunks...)
	}
	return hunks
}

func at(paths ...string) change.Selection { return change.Selection{Paths: paths} }

func only(hunks ...change.Hunk) (sel change.Selection) {
	for _, h := range hunks {
		sel.Hunks = append(sel.Hunks, h.ID)
	}
	return sel
}

func (f *fixture) wantRefusal(action change.Action, sel change.Selection, naming string) {
	f.Helper()
	before := read(f.dir)
	if _, err := f.try(action, sel); !errors.Is(err, workspace.ErrSelection) || !strings.Contains(err.Error(), naming) {
		f.Errorf("%s of %+v gives %v, want a refusal that has %q", action, sel, err, naming)
	}
	f.wantDisk(before)
}

func TestTakingPartOfAProposal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"a": spaced("1", "2", "3"), "old": five, "d/b": "1\n"})
	f.begin()
	remove(f.agent, "old")
	write(f.agent, tree{"a": "+x " + spaced("one", "two", "three"), "new": five + "6\n", "d/b": "2\n", "d/c": "new\n"})
	f.propose()
	h := f.hunks(at("a"))

	f.wantRefusal(change.ActionApply, change.Selection{Paths: []string{"a"}, Hunks: []string{"feed"}}, `"feed"`)
	f.wantRefusal(change.ActionApply, at("a", "d/x"), `"d/x"`)
	f.wantRefusal(change.ActionDiscard, at(""), `""`)
	f.wantRefusal(change.ActionApply, change.Selection{Turn: 2}, "turn 2")

	r := f.act(change.ActionApply, only(h[1]))
	f.wantChanges(r, "a modified +1 -1 applied disk")
	f.wantNote(r.Notes, "Still held: a, d/b")
	f.wantRefusal(change.ActionApply, only(h[1]), h[1].ID)
	f.restart()
	f.wantChanges(f.act(change.ActionDiscard, only(h[0])), "a modified +1 -1 discarded")
	var states []change.State
	for _, hunk := range f.hunks(change.Selection{Turn: 1, Paths: []string{"a"}}) {
		states = append(states, hunk.State)
	}
	f.equal("the hunks of the turn", states, []change.State{change.Discarded, change.Applied, change.Held})

	f.wantChanges(f.act(change.ActionApply, at("old")), "old>new renamed +1 -0 applied disk")
	f.wantChanges(f.act(change.ActionDiscard, at(f.dir+"/d/")), "d/b modified +1 -1 discarded", "d/c created +1 -0 discarded")
	f.wantChanges(f.act(change.ActionApply, only(h[2])), "a modified +1 -1 applied disk")
	f.wantDisk(tree{"a": "+x " + spaced("1", "two", "three"), "new": five + "6\n", "d/b": "1\n"})
	f.wantChanges(must(f.ws.Held()))

	news, reached := f.ws.News(0)
	for _, part := range []string{"Rejected, from turn 1: part of a\n", "Rejected, from turn 1: d/b", "-1\n+one\n"} {
		f.wantNote([]string{news}, part)
	}
	news, _ = f.ws.News(reached)
	f.equal("news that was told", news, "")

	f.undo()
	f.wantDisk(tree{"a": spaced("1", "2", "3"), "old": five, "d/b": "1\n"})
}

func TestTheHunkThatConflictsCanBeLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"a": spaced("1", "2"), "b": "1\n"})
	f.proposal(tree{"a": spaced("one", "two"), "b": "2\n"})
	write(f.dir, tree{"a": spaced("mine", "2")})
	h := f.hunks(at("a"))
	f.wantChanges(f.act(change.ActionApply, only(h[0])), "a modified +1 -1 conflict")
	f.wantChanges(must(f.ws.Held()), "a modified +2 -2 conflict", "b modified +1 -1 held")
	f.act(change.ActionDiscard, only(h[0]))
	f.wantChanges(must(f.ws.Held()), "a modified +1 -1 held", "b modified +1 -1 held")
	f.apply()
	f.wantDisk(tree{"a": spaced("mine", "two"), "b": "2\n"})
}

func TestPartOfATurnWithCommits(t *testing.T) {
	for _, action := range []change.Action{change.ActionApply, change.ActionDiscard} {
		t.Run(string(action), func(t *testing.T) {
			f := newBranchRepo(t, tree{"a": "1\n", "b": "1\n"})
			f.begin()
			f.commitFiles(f.agent, "work", tree{"a": "2\n", "b": "2\n"})
			f.propose()
			f.wantNote(f.act(action, at("a")).Notes, "--branch")
			if action == change.ActionDiscard {
				f.wantNote(f.apply().Notes, "Only files")
				f.wantHistory(f.dir, "first M b")
			} else {
				f.wantHistory(f.dir, "first M a")
			}
			must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Branch: "theirs"}))
			f.equal("the branch", f.git(f.dir, "log", "--format=%s", "theirs"), "work\nfirst\n")
		})
	}
}

func TestTheHistoryAndTheAgentKnowOfABranch(t *testing.T) {
	f := newBranchRepo(t, tree{"a": "1\n", "b": "1\n"})
	f.begin()
	f.commitFiles(f.agent, "work", tree{"a": "2\n", "b": "2\n"})
	f.propose()
	f.act(change.ActionApply, at("a"))
	must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Branch: "theirs"}))
	wantBranch := func(r change.Report) {
		t.Helper()
		if len(r.Git) != 1 || r.Git[0].Ref != "refs/heads/theirs" || r.Git[0].State != change.Applied || len(r.Git[0].Commits) != 1 {
			t.Errorf("the changes to git are %+v", r.Git)
		}
	}
	turn := must(f.ws.Changes(from(1))).Report
	wantBranch(turn)
	f.equal("why b is not applied", turn.Changes[1].Reason.Text, "it is on the branch theirs")
	news, _ := f.ws.News(0)
	f.wantNote([]string{news}, "new branch theirs, from turn 1: your commits, b\n")
	f.undo()
	wantBranch(f.redo())
}

func TestIgnoredFilesGoWithTheLastFile(t *testing.T) {
	f := newBranchRepo(t, tree{".gitignore": "out\n*.log\n", "a": "1\n", "b": "1\n"})
	f.proposal(tree{"a": "2\n", "b": "2\n", "out/x": "built\n", "x.log": "log\n"})
	f.wantRefusal(change.ActionApply, at("out"), "name them all")
	f.wantNote(f.act(change.ActionApply, at("a")).Notes, "out")
	f.equal("after one file", readFile(f.dir, "out/x"), "")
	f.act(change.ActionApply, at("b"))
	f.equal("after the last", readFile(f.dir, "out/x"), "built\n")
	f.act(change.ActionUndo, at("out", "x.log"))
	f.wantDisk(tree{".gitignore": "out\n*.log\n", "a": "2\n", "b": "2\n"})
}

func TestAPartialApplyThatIsCutShortKeepsTheRest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tree{"closed": spaced("1", "2"), "open": spaced("1", "2")})
	f.proposal(tree{"closed": spaced("one", "two"), "open": spaced("one", "two")})
	f.editor.texts["open"] = spaced("1", "2")
	h := f.hunks(change.Selection{})
	f.crashAtEdit(func() { f.act(change.ActionApply, only(h[0], h[2])) })
	f.wantChanges(must(f.ws.Held()), "closed modified +1 -1 held", "open modified +2 -2 held")
	f.apply()

	f.crashAtEdit(func() { f.undo() })
	f.equal("the file", readFile(f.dir, "closed"), spaced("1", "2"))
	f.wantChanges(f.undo(), "open modified +2 -2 undone buffer")
	f.redo()
	f.redo()
	f.equal("both", readFile(f.dir, "closed")+f.editor.texts["open"], spaced("one", "two")+spaced("one", "two"))
}

func TestThePatchHasOnlyTheModesThatGitStores(t *testing.T) {
	testkit.Needs(t, testkit.Modes)
	f := newFixture(t, tree{"private": "1\n", "shared": "1\n"})
	f.begin()
	check(os.Chmod(f.agent+"/private", 0o600))
	check(os.Chmod(f.agent+"/shared", 0o775))
	f.propose()
	var patch strings.Builder
	check(f.ws.WritePatch(&patch, change.Selection{}))
	f.equal("the patch", patch.String(), "diff --git a/shared b/shared\nold mode 100644\nnew mode 100755\n")
}

func TestThePatchIsOneThatGitApplies(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			var noise strings.Builder
			for i := range 300 {
				fmt.Fprint(&noise, "\x00", i*i*i)
			}
			f := newFixture(t, tree{
				"sub/a b": "1\r\n2", "sub/bin": "\x00\x01", "sub/gone.bin": "\x00\x02", "sub/old": five, "sub/becomes link": "x\n",
				"sub/text": "x\n", "sub/mode": "x\n", "sub/latin": "\xe9\n",
			})
			top := f.dir
			f.git(top, "init", "-q", "--template=", "--object-format="+format)
			f.commit(top)
			f.opts.Dir += "/sub"
			f.begin()
			remove(f.agent, "gone.bin", "old", "becomes link")
			write(f.agent, tree{
				"a b": "1\r\n3", "bin": "+x " + noise.String(), "new.bin": "\x00\xff", "né\"w": five + "6\n", "becomes link": "-> bin",
				"text": "\x00", "mode": "+x x\n", "empty": "", "latin": "\xe9\nmore\n",
			})
			want := read(f.agent)
			f.propose()
			var patch strings.Builder
			check(f.ws.WritePatch(&patch, change.Selection{}))
			apply := f.gitCommand(f.opts.Dir, "apply")
			apply.Stdin = strings.NewReader(patch.String())
			if out, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s\n%s", err, out, &patch)
			}
			f.equal("the files", read(f.opts.Dir), want)
		})
	}
}
