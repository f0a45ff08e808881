package repo

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/testkit"
)

// A world is a user with a project, and a mirror of it whose files are copied in the plainest way.
type world struct {
	t                  *testing.T
	top, project, copy string
	store              Store
	mirror             *Mirror
	plan               Plan
}

const userConfig = "[user]\nname = u\nemail = u@example.com\n[init]\ndefaultBranch = main\n[protocol]\nallow = always\n" +
	"[core]\nfsync = none\n[maintenance]\nauto = false\n[gc]\nreflogExpire = never\nreflogExpireUnreachable = never\n[advice]\ndetachedHead = false\nsparseIndexExpanded = false\n"

func newWorld(t *testing.T, setup string) *world {
	t.Helper()
	testkit.Needs(t, testkit.Git, testkit.Shell)
	top := resolveLinks(t.TempDir())
	w := &world{t: t, top: top, project: filepath.Join(top, "code", "proj"), copy: filepath.Join(top, "slot", "tree", "proj")}
	w.store = Store{Dir: filepath.Join(top, "state"), Home: filepath.Join(top, "home")}
	must(t, os.MkdirAll(w.project, 0o755))
	must(t, os.MkdirAll(filepath.Join(top, "template", "hooks"), 0o755))
	must(t, writeFile(filepath.Join(w.store.Home, ".gitconfig"), userConfig+"[init]\ntemplateDir = "+top+"/template\n"))
	w.user(setup)
	w.reopen()
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reopen gives the mirror to another process, as it were.
func (w *world) reopen() {
	w.mirror = OpenMirror(MirrorOptions{Source: w.project, Copy: w.copy, Dir: filepath.Join(w.top, "slot", "git"), Store: w.store})
}

func (w *world) try(dir, script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + w.store.Home, "T=" + w.top, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true",
		"GIT_AUTHOR_DATE=1700000000 -0130", "GIT_COMMITTER_DATE=1700000000 -0130",
	}
	out, err := cmd.CombinedOutput()
	return strings.ReplaceAll(string(out), w.top, "$T"), err
}

func (w *world) sh(dir, script string) string {
	w.t.Helper()
	out, err := w.try(dir, script)
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (w *world) user(script string) string {
	w.t.Helper()
	return w.sh(w.project, script)
}

func (w *world) agent(script string) string {
	w.t.Helper()
	return w.sh(w.copy, script)
}

// topsIn returns the real paths of the directories under dir that have a .git.
func (w *world) topsIn(dir string) (tops []string) {
	must(w.t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if tops = append(tops, w.project+strings.TrimPrefix(filepath.Dir(name), dir)); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}))
	return tops
}

// copyFiles makes the files in to those in from, and leaves each .git alone unless it is told to remove strays.
func copyFiles(t *testing.T, from, to string, strays bool) {
	must(t, os.MkdirAll(to, 0o755))
	old, _ := os.ReadDir(to)
	for _, entry := range old {
		name, source := filepath.Join(to, entry.Name()), filepath.Join(from, entry.Name())
		switch {
		case entry.Name() == ".git" && (!strays || exists(source)):
		case !entry.IsDir() || entry.Name() == ".git":
			must(t, os.RemoveAll(name))
		case !stampOf(source).Mode.IsDir():
			copyFiles(t, source, name, strays)
			_ = os.Remove(name)
		}
	}
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		source, name := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch stamp := stampOf(source); {
		case entry.Name() == ".git":
		case entry.IsDir():
			copyFiles(t, source, name, strays)
		default:
			must(t, copyFile(source, name, stamp.Mode.Perm()))
			must(t, os.Chtimes(name, time.Time{}, time.Unix(0, stamp.Modified)))
		}
	}
}

func (w *world) begin(held *Change) {
	w.t.Helper()
	copyFiles(w.t, w.project, w.copy, true)
	for _, name := range w.plan.Absent {
		must(w.t, os.RemoveAll(w.copy+strings.TrimPrefix(name, w.project)))
	}
	w.plan.Tops, w.plan.Held = w.topsIn(w.project), held
	notShown, err := w.mirror.Sync(w.t.Context(), w.plan)
	must(w.t, err)
	must(w.t, notShown)
}

// collect ends a turn. The change that it returns has been through JSON.
func (w *world) collect(watched ...string) Collected {
	w.t.Helper()
	found, err := w.mirror.Collect(w.t.Context(), w.topsIn(w.copy), w.plan.Held, watched)
	must(w.t, err)
	data, err := json.Marshal(found.All)
	must(w.t, err)
	found.All = nil
	must(w.t, json.Unmarshal(data, &found.All))
	must(w.t, w.store.Prune(found.All))
	return found
}

func (w *world) turn(script string) *Change {
	w.t.Helper()
	w.begin(nil)
	w.agent(script)
	return w.collect().All
}

// apply applies a change together with the files in a directory.
func (w *world) apply(c *Change, files string) {
	w.t.Helper()
	must(w.t, w.store.Check(w.t.Context(), c))
	must(w.t, w.store.Apply(w.t.Context(), c))
	copyFiles(w.t, files, w.project, false)
	w.store.Finish(w.t.Context(), c, w.project)
}

const (
	showState = `git status --porcelain=v2 --branch --show-stash; git ls-files --stage -v; git stash list --format='%H %gs'
git for-each-ref --format='%(refname) %(objectname) %(symref)' | grep -v -e ^refs/acp/ -e ^refs/remotes/ || true
git config --local --list | grep -v -i -e ^core -e ^gc -e ^maintenance -e ^lfs | sort; git worktree list --porcelain
for f in MERGE_HEAD rebase-merge rebase-apply sequencer BISECT_LOG info/sparse-checkout; do
	f=$(git rev-parse --git-path $f); [ ! -e $f ] || grep -r -h '' $f | sort
done; git rev-parse -q --verify CHERRY_PICK_HEAD || true
`
	showHistory = `git for-each-ref --format='%(refname) %(objectname) %(symref)' refs/remotes; git rev-parse -q --verify ORIG_HEAD || true
for ref in HEAD $(git for-each-ref --format='%(refname)'); do git log -g --date=raw --format='%H %gD %gn %gs' $ref -- 2>/dev/null || true; done
git fsck --no-dangling --no-progress 2>&1 | grep -v ^notice || true; git diff-files --name-only
`
)

// show runs a script in each work tree of the project.
func (w *world) show(script string) string {
	w.t.Helper()
	var out strings.Builder
	for _, top := range slices.Sorted(slices.Values(w.topsIn(w.project))) {
		out.WriteString("== " + strings.TrimPrefix(top, w.project) + "\n" + w.sh(top, script))
	}
	return out.String()
}

func same(t *testing.T, what, want, got string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to contain %q", got, want)
	}
}

// The parts of set-ups.
const (
	firstCommit = "printf 'one\\ntwo\\nthree\\n' > a.txt; echo b > b.txt; git add -A; git commit -qm first\n"
	aRepo       = "git init -q\n" + firstCommit
	aRemote     = "git clone -q --bare . $T/remote.git; git remote add origin file://$T/remote.git; git fetch -q; git branch -q -u origin/main\n"
	matePushes  = "(git clone -q $T/remote.git $T/mate; cd $T/mate; echo mate >> b.txt; git commit -qam mate; git push -q)\n"
	diverged    = `git checkout -qb feat; echo feat > a.txt; git commit -qam f1; echo f > f.txt; git add f.txt; git commit -qm f2
git checkout -q main; echo main > a.txt; git commit -qam m; git checkout -q feat
`
	aLibrary   = "(git init -q $T/lib; cd $T/lib; echo l > l.txt; git add -A; git commit -qm l1)\n"
	aSubmodule = aLibrary + "git submodule -q add $T/lib lib; git commit -qm sub\n"
	aCommit    = "echo x >> a.txt; git commit -qam x\n"
)
