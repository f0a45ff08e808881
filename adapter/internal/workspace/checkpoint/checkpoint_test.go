package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace/disk"
)

// A project is a directory with a checkpoint that asks git about even one file.
type project struct {
	*testing.T
	*Checkpoint
}

func newProject(t *testing.T) project {
	t.Parallel()
	base := t.TempDir()
	c := New(Options{
		Root: filepath.Join(base, "project"), Dir: filepath.Join(base, "checkpoint"), Home: base,
		Rules: func() func(string, bool) Class {
			return func(name string, _ bool) Class {
				if filepath.Base(name) == ".git" {
					return Private
				}
				return Watched
			}
		},
	})
	c.limits.fewFiles = 0
	p := project{t, c}
	p.check(os.Mkdir(c.Root, 0o755))
	return p
}

func (p project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) run(script string) {
	p.Helper()
	testkit.Needs(p, testkit.Git, testkit.Shell)
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Root, []string{
		"HOME=" + p.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// files returns the files of the project, once their stamps have settled.
func (p project) files() map[string]disk.Content {
	root, err := os.OpenRoot(p.Root)
	p.check(err)
	defer root.Close()
	files := map[string]disk.Content{}
	p.check(fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || d.IsDir() && d.Name() != ".git":
			return err
		case d.IsDir():
			return fs.SkipDir
		case d.Name() == ".git":
			return nil
		}
		stamp, err := disk.Lstat(root, name)
		for err == nil && !stamp.Settled(time.Now()) {
			time.Sleep(time.Millisecond)
		}
		files[name], _ = disk.Read(root, name)
		return err
	}))
	return files
}

// refreshIndexes has git write each index in a later tick than that of any file.
func (p project) refreshIndexes() {
	p.files()
	p.run(`find . -name .git | while read -r d; do git -C "$d/.." update-index -q --refresh --force-write-index || true; done`)
}

func (p project) namesIn(where place) (names []string) {
	for _, f := range p.tree.filesIn(where) {
		names = append(names, f.path)
	}
	slices.Sort(names)
	return names
}

func (p project) equal(what string, got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestBytesOutlastTheFilesAndTheRepository(t *testing.T) {
	const (
		commit = "git add -A; git commit -qm first; "
		start  = "git init -q --template=; echo clean >clean; "
	)
	for name, c := range map[string]struct{ setUp, inGit string }{
		"no repository": {"echo 1 >a; ln -s a link; chmod +x a", ""},
		"loose objects": {start + "echo 1 >dirty; echo 1 >staged;" + commit + "echo 2 >dirty; echo 2 >staged; git add staged; echo 3 >new; git add -N new", "clean staged"},
		"packed objects": {start + `mkdir d; echo 1 >"d/ a
b";` + commit + "git gc -q", "clean d/ a\nb"},
		"sha256":              {"git init -q --template= --object-format=sha256; echo clean >clean;" + commit, "clean"},
		"a split index":       {start + commit + "git update-index --split-index --index-version 4", "clean"},
		"autocrlf, once":      {start + `printf '1\r\n2\n' >mixed; git -c core.autocrlf=true add -A; git commit -qm first`, "clean"},
		"a filter":            {start + "git config filter.f.clean 'tr a-z A-Z'; echo 'a filter=f' >.gitattributes; echo lower >a;" + commit, ".gitattributes clean"},
		"flags that hide":     {start + "echo 1 >a; echo 1 >b;" + commit + "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo 2 >a; echo 2 >b", "clean"},
		"a time that was set": {start + "git config core.trustctime false; echo 1 >a; touch -t 200001010000 a;" + commit + "sleep 0.02; echo 2 >a; touch -t 200001010000 a", "clean"},
		"a submodule":         {start + "git init -q --template= sub; cd sub; echo 1 >a;" + commit + "cd ..; git submodule -q add ./sub sub; git submodule -q absorbgitdirs;" + commit, ".gitmodules clean sub/a"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.run(c.setUp)
			p.refreshIndexes()
			want := p.files()
			p.check(p.Take(t.Context()))
			p.equal("left to git", strings.Join(p.namesIn(inGit), " "), c.inGit)

			p.check(os.RemoveAll(p.Root))
			p.Checkpoint = New(p.Options)
			p.check(p.Load())
			found, err := p.Compare(t.Context())
			p.check(err)
			p.equal("deleted files", len(found.Files), len(want))
			p.equal("the files", p.Read(t.Context(), slices.Collect(maps.Keys(want))), want)
		})
	}
}

func TestPartOfAWorkTreeThatBorrowsObjects(t *testing.T) {
	p := newProject(t)
	p.run("git init -q --template= ../origin; cd ../origin; mkdir part; echo 1 >part/a; git add -A; git commit -qm first; git clone -q --template= --shared . ../project")
	p.refreshIndexes()
	p.Outer, p.Root = p.Root, filepath.Join(p.Root, "part")
	want := p.files()
	p.check(p.Take(t.Context()))
	p.equal("left to git", p.namesIn(inGit), []string{"a"})
	p.equal("the files", p.Read(t.Context(), []string{"a"}), want)
}

func TestNothingIsWrittenToTheRepository(t *testing.T) {
	p := newProject(t)
	const list = "find .git -exec ls -dil {} + | awk '{print $1, $6, $NF}' | sort"
	p.run("git init -q --template=; echo 1 >a; echo 1 >b; git add -A; git commit -qm first; touch b; " + list + " >../before")
	p.files()
	p.check(p.Take(t.Context()))
	_, err := p.Compare(t.Context())
	p.check(err)
	p.run(list + " | diff ../before -")
}

func TestLaterCheckpointCopiesOnlyWhatChanged(t *testing.T) {
	p := newProject(t)
	p.run("echo 111 >a; echo 222 >b")
	p.files()
	p.check(p.Take(t.Context()))
	p.run("echo 3 >b")
	want := p.files()
	p.check(p.Take(t.Context()))
	copies, err := os.ReadFile(p.copiesFile())
	p.check(err)
	p.equal("the copies", string(copies), "111\n222\n3\n")
	p.equal("the files", p.Read(t.Context(), []string{"a", "b"}), want)

	p.check(os.WriteFile(p.copiesFile(), []byte("111\n222\n4\n"), 0o600))
	delete(want, "b")
	p.equal("with a damaged copy", p.Read(t.Context(), []string{"a", "b"}), want)
}

func TestLimits(t *testing.T) {
	p := newProject(t)
	p.limits.copied = 5
	p.run("echo large >a; echo 1 >b; echo 2 >c")
	p.check(p.Take(t.Context()))
	p.equal("not kept", p.namesIn(nowhere), []string{"a"})

	p.limits.entries = 2
	p.equal("too large", fmt.Sprint(errors.Is(p.Take(t.Context()), ErrTooLarge), p.Covers("b")), "true false")
}

func TestSparesAreBounded(t *testing.T) {
	p := newProject(t)
	spares := filepath.Join(p.Home, "spares")
	release := func(name string) int {
		p.Spare = filepath.Join(spares, name)
		p.check(p.Take(t.Context()))
		p.check(p.Release())
		entries, err := os.ReadDir(spares)
		p.check(err)
		return len(entries)
	}
	for i := range maxSpares + 1 {
		p.equal("spares", release(fmt.Sprint(i)), min(i+1, maxSpares))
	}
	p.check(os.Chtimes(birthFile(p.Spare), time.Time{}, time.Now().Add(-maxAge)))
	p.equal("an old one is adopted", p.adopt(), false)
}
