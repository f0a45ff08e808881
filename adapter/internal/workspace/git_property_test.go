package workspace_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/adapter/internal/workspace/repo"
)

// A history is a repository in which the user and an agent both work. Every file and commit is distinct.
type history struct {
	*fixture
	rand  *rand.Rand
	count int
	kept  []string // the commits that must stay reachable
}

func (h *history) name() string {
	h.count++
	return fmt.Sprint("n", h.count)
}

// act does one thing with git in dir, and returns the commit that it made, if any.
func (h *history) act(dir string) (made []string) {
	name := h.name()
	try := func(args ...string) bool { return h.gitCommand(dir, args...).Run() == nil }
	switch h.rand.IntN(12) {
	case 0, 1, 2:
		h.commitFiles(dir, name, tree{name: name})
		return strings.Fields(h.git(dir, "rev-parse", "HEAD"))
	case 3:
		try("checkout", "-qb", name)
	case 4:
		try("checkout", "-q", "main")
	case 5:
		try("tag", name)
	case 6:
		write(dir, tree{name: name})
		try("add", name)
	case 7:
		if write(dir, tree{name: name}); try("stash", "-qu", "--", name) {
			return strings.Fields(h.git(dir, "rev-parse", "stash"))
		}
	case 8:
		try("status")
	case 9:
		try("gc", "-q", "--prune=now")
	default:
		h.git(h.dir+"-remote", "commit", "-qm", name, "--allow-empty")
		try("fetch", "-q")
	}
	return nil
}

func (h *history) userActs() {
	if h.rand.IntN(3) > 0 {
		h.kept = append(h.kept, h.act(h.dir)...)
	}
}

func (h *history) state() string {
	return h.git(h.dir, "for-each-ref") + h.git(h.dir, "status", "--porcelain=v2", "--branch", "--show-stash")
}

// step runs an action of the bridge, and checks its report against the repository.
func (h *history) step(seen map[change.State]int, action func() change.Report) change.Report {
	before := h.state()
	r := action()
	after := h.state()
	if !r.Has(change.Applied, change.Undone) || r.NotUndone {
		h.equal("the repository, when nothing is reported as done", after, before)
	}
	for _, g := range r.Git {
		seen[g.State]++
		want := map[change.State]string{change.Applied: g.To, change.Undone: g.From}[g.State]
		if strings.HasPrefix(g.Ref, "refs/heads/") && want != "" && !r.NotUndone && !strings.Contains(after, want+" commit\t"+g.Ref+"\n") {
			h.Fatalf("%+v is not true of:\n%s", g, after)
		}
	}
	return r
}

func (h *history) play(seen map[change.State]int) {
	h.begin()
	var made []string
	for range 1 + h.rand.IntN(3) {
		made = append(made, h.act(h.agent)...)
	}
	h.userActs()
	r := h.step(seen, []func() change.Report{h.finish, h.finish, h.propose}[h.rand.IntN(3)])
	if r.Has(change.Held, change.Conflict) {
		h.userActs()
		r = h.step(seen, h.apply)
	} else if !r.IsEmpty() && h.rand.IntN(2) == 0 && h.ws.CanUndo() {
		h.userActs()
		h.step(seen, h.undo)
	}
	if r.Has(change.Held, change.Conflict) {
		if _, err := h.ws.Review(h.Context(), workspace.Request{Action: change.ActionApply, Branch: h.name()}); errors.Is(err, repo.ErrNoCommits) {
			made = nil // stashes, which the user now drops
		} else {
			check(err)
		}
		_, _ = h.discard() // what is left, if anything
	}
	h.kept = append(h.kept, made...)
	h.wantReachable(h.kept)
}

func (f *fixture) wantReachable(commits []string) {
	f.Helper()
	reachable := f.git(f.dir, "rev-list", "--all") + f.git(f.dir, "stash", "list", "--format=%H")
	for _, id := range commits {
		if !strings.Contains(reachable, id) {
			f.Fatalf("the commit %s is lost", id)
		}
	}
}

func (f *fixture) wantSoundRepository() {
	f.Helper()
	f.equal("git fsck", f.git(f.dir, "fsck", "--no-dangling", "--no-progress"), "")
	for _, pattern := range []string{"*.lock", ".acp-bridge-*"} {
		f.equal("left in .git", must(filepath.Glob(filepath.Join(f.dir, ".git", pattern))), []string(nil))
	}
}

func newRepoWithRemote(t *testing.T, files tree) *fixture {
	f := newBranchRepo(t, files)
	f.git(f.dir, "clone", "-q", ".", f.dir+"-remote")
	f.git(f.dir, "remote", "add", "origin", f.dir+"-remote")
	return f
}

func TestNothingIsLostInGit(t *testing.T) {
	h := &history{fixture: newRepoWithRemote(t, tree{"a": "1\n"}), rand: rand.New(rand.NewPCG(*seed, 2))}
	seen := map[change.State]int{}
	for range rounds(50) {
		h.play(seen)
	}
	h.wantSoundRepository()
	t.Log(seen)
	if min(seen[change.Applied], seen[change.Held], seen[change.Conflict], seen[change.Undone]) < *cases/800 {
		t.Errorf("some outcome is too rare to be tested: %v", seen)
	}
}

// commitForever has an agent commit one version after another, some on new branches, and undoes some.
func (f *fixture) commitForever() {
	for round := 0; ; round++ {
		n := versionOf(f.dir)
		f.begin()
		if round%2 == 1 {
			f.git(f.agent, "checkout", "-qb", fmt.Sprint("b", os.Getpid(), "-", round))
		}
		remove(f.agent, fmt.Sprint("only-in-", n))
		f.commitFiles(f.agent, fmt.Sprint(os.Getpid(), " ", round), version(n+1))
		fmt.Print(f.git(f.agent, "rev-parse", "HEAD"))
		if f.finish(); n%3 == 0 && round == 1 {
			f.undo()
		}
		fmt.Println("done")
	}
}

func TestKilledAtAnyPointInGit(t *testing.T) {
	if f, ok := inChild(t); ok {
		f.commitForever()
	}
	f, r := newRepoWithRemote(t, version(0)), rand.New(rand.NewPCG(*seed, 3))
	recovered := map[string]int{}
	var commits []string
	for i := range rounds(250) {
		commits = append(commits, f.killWhileApplying(r)...)
		// The user goes on before any bridge starts. A commit fails if the index is still locked.
		f.git(f.dir+"-remote", "commit", "-qm", "theirs", "--allow-empty")
		f.git(f.dir, "fetch", "-q")
		committed := r.IntN(3) == 0 && f.gitCommand(f.dir, "commit", "-qm", "mine", "--allow-empty").Run() == nil
		if committed {
			commits = append(commits, strings.TrimSpace(f.git(f.dir, "rev-parse", "HEAD")))
		}

		report := must(f.restart().Recover(t.Context()))
		recovered[strings.Join(report.Notes, " ")]++
		f.wantDisk(version(versionOf(f.dir)))
		if !committed {
			f.equal("git status", f.git(f.dir, "status", "-s"), "")
		}
		if must(f.ws.Held()).Git.HoldsCommits() {
			must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Branch: fmt.Sprint("held", i)}))
		}
		f.wantReachable(commits)
		f.wantSoundRepository()
		_, _ = f.discard() // what is left, if anything
		f.git(f.dir, "reset", "-q", "--hard")
		f.git(f.dir, "clean", "-qfd")
		f.restart()
	}
	t.Log(recovered)
}

// killWhileApplying kills a child at a random point after its second commit. It returns the
// commits that it made, once every git that it started has ended too.
func (f *fixture) killWhileApplying(r *rand.Rand) (commits []string) {
	cmd := f.child()
	ended, inherited, err := os.Pipe()
	check(err)
	defer ended.Close()
	cmd.ExtraFiles = []*os.File{inherited}
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(errors.Join(cmd.Start(), inherited.Close()))
	next := func() string {
		if !lines.Scan() || lines.Text() != "done" && len(lines.Text()) != 40 {
			f.Fatalf("the child ended by itself: %s %v", lines.Text(), cmd.Wait())
		}
		return lines.Text()
	}
	commits = append(commits, next())
	start := time.Now()
	next()
	took := time.Since(start)
	commits = append(commits, next())
	time.Sleep(time.Duration(r.Int64N(int64(took) * 3 / 2)))
	check(cmd.Process.Kill())
	_ = cmd.Wait()
	must(io.Copy(io.Discard, ended))
	return commits
}
