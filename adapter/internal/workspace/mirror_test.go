package workspace_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"acpbridge/adapter/internal/workspace"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

func TestRepositoryShapes(t *testing.T) {
	files := tree{"sub/a": "1\n", "top": "t\n"}
	for name, tt := range map[string]struct {
		setUp  func(f *fixture)
		status string // of git in the mirror, once the agent has written sub/a
	}{
		"plain folder": {setUp: func(*fixture) {}},
		"empty .git":   {setUp: func(f *fixture) { check(os.Mkdir(filepath.Join(f.dir, ".git"), 0o755)) }},
		"repository":   {func(f *fixture) { f.commit(f.dir) }, " M sub/a\n"},
		"no commit":    {func(f *fixture) { f.git(f.dir, "init", "-q") }, "?? sub/\n?? top\n"},
		"subdirectory": {func(f *fixture) { f.commit(f.dir); f.opts.Dir = filepath.Join(f.dir, "sub") }, " M sub/a\n"},
		"through a link": {func(f *fixture) {
			f.commit(f.dir)
			f.opts.Dir = f.dir + "-link"
			check(os.Symlink(f.dir, f.opts.Dir))
		}, " M sub/a\n"},
		"linked work tree": {func(f *fixture) {
			f.commit(f.dir)
			check(os.Rename(f.dir, f.dir+"-main"))
			f.git(f.dir+"-main", "worktree", "add", "-q", f.dir)
		}, " M sub/a\n"},
		"submodule": {func(f *fixture) {
			check(os.Rename(filepath.Join(f.dir, "sub"), f.dir+"-lib"))
			f.commit(f.dir + "-lib")
			f.commit(f.dir)
			f.git(f.dir, "submodule", "add", "-q", f.dir+"-lib", "sub")
			f.commit(f.dir)
		}, " M sub\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files)
			tt.setUp(f)
			f.begin()
			root := f.ws.AgentRoot()
			f.equal("the mirror", read(root), read(f.dir))
			check(f.ws.WriteFile(t.Context(), filepath.Join(f.dir, "sub/a"), "2\n"))
			f.equal("sub/a before apply", read(f.dir)["sub/a"], "1\n")
			if tt.status != "" {
				f.equal("git status", f.git(root, "status", "--porcelain"), tt.status)
			}
			if strings.HasPrefix(tt.status, " M") {
				f.wantNote([]string{f.git(filepath.Join(root, "sub"), "diff")}, "-1\n+2\n")
				f.wantNote([]string{f.git(root, "log")}, "first")
			}
			r := f.finish()
			f.equal("notes", r.Notes, []string(nil))
			f.equal("changes", len(r.Changes), 1)
			f.equal("sub/a", read(f.dir)["sub/a"], "2\n")
		})
	}
}

func TestScopeNarrowsToTheDirectory(t *testing.T) {
	for name, narrow := range map[string]func(f *fixture){
		"wider than --root": func(f *fixture) { f.opts.Roots = []string{f.opts.Dir} },
		"home":              func(f *fixture) { f.opts.Home = f.dir },
		"ignored":           func(f *fixture) { write(f.dir, tree{".git/info/exclude": "sub\n"}) },
		"over the limit":    func(f *fixture) { fill(f.dir, 65) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepo(t, tree{"top": "t\n"})
			write(f.dir, tree{"sub/a": "1\n"})
			f.opts.Dir = filepath.Join(f.dir, "sub")
			narrow(f)
			f.wantChanges(f.turn(tree{"a": "2\n"}), "a modified +1 -1 applied disk")
			f.equal("the mirror", read(f.ws.AgentRoot()), tree{"a": "2\n"})
			f.equal("the place of top", f.ws.Locate("../top"), workspace.Outside)
		})
	}
}

// fill makes sparse files of 64 MiB.
func fill(dir string, count int) {
	for i := range count {
		name := filepath.Join(dir, fmt.Sprint("sparse", i))
		check(os.WriteFile(name, nil, 0o644))
		check(os.Truncate(name, 64<<20))
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "huge": ""})
	check(os.Truncate(filepath.Join(f.dir, "huge"), 64<<20+1))
	f.wantNote([]string{f.begin()}, "over 64 MiB: huge.")
	f.wantMirror(tree{"a": "1\n"})
	check(os.Truncate(filepath.Join(f.agent, "a"), 64<<20+1))
	r := f.finish()
	f.wantChanges(r)
	f.wantNote(r.Notes, "over 64 MiB or not regular files: a.")

	fill(f.dir, 65)
	_, err := f.restart().Prepare(t.Context())
	if !errors.Is(err, workspace.ErrTooLarge) || !strings.Contains(err.Error(), `view = "direct"`) {
		t.Errorf("Prepare of over 4 GiB: %v", err)
	}
}

func TestWhatIsMirrored(t *testing.T) {
	f := newRepo(t, tree{"forced.log": "tracked\n", ".env.example": "tracked\n", "secrets/a": "s\n"})
	ignore := "*.log\n.env*\n*.pem\nnode_modules/\nbuild/\n"
	write(f.dir, tree{
		".gitignore": ignore, "d/.gitignore": "!kept.log\n", "d/kept.log": "k\n", "small.log": "s\n", "build/out": "o\n",
		".env": "KEY=1\n", "build/tls.pem": "key\n", "node_modules/m/ca.pem": "public\n", "cache/c": "c\n",
	})
	f.opts.Hidden, f.opts.Share = []string{"secrets/**"}, []string{"cache"}
	f.editor.texts = map[string]string{".env": "KEY=2\n", "secrets/new": "s\n", "cache/x": "unsaved\n", "node_modules/m/x": "unsaved\n"}
	f.begin(workspace.Turn{Files: []string{"build/out"}})
	f.wantMirror(tree{
		"forced.log": "tracked\n", ".env.example": "tracked\n", ".gitignore": ignore, "d/.gitignore": "!kept.log\n", "d/kept.log": "k\n",
		"small.log": "s\n", "build/out": "o\n", "node_modules/m/ca.pem": "public\n", "node_modules/m/x": "unsaved\n",
		"cache": "-> " + filepath.Join(f.dir, "cache"),
	})
	f.equal("git status", f.git(f.agent, "status", "--porcelain"), "?? .gitignore\n?? d/\n")
	f.equal("a shared file", must(f.ws.ReadFile(t.Context(), "cache/c")), "c\n")
	f.equal("a shared buffer", must(f.ws.ReadFile(t.Context(), "cache/x")), "unsaved\n")

	write(f.agent, tree{
		"forced.log": "tracked\n2\n", "build/out": "o\n2\n", "small.log": "2\n", ".env": "2\n", "secrets/a": "2\n", "cache/n": "real\n",
		".gitignore": ignore + "dist/\n", "dist/x": "2\n",
	})
	r := f.finish()
	f.wantChanges(r, ".gitignore modified +1 -0 applied disk", "build/out modified +1 -0 applied disk", "dist created +0 -0 applied disk",
		"forced.log modified +1 -0 applied disk", "small.log modified +0 -0 applied disk")
	f.wantNote(r.Notes, "hidden from agents: .env, secrets.")
	f.equal("a write to a shared directory", read(f.dir)["cache/n"], "real\n")
}

func TestConfinement(t *testing.T) {
	for _, direct := range []bool{false, true} {
		f := newRepo(t, tree{".gitignore": ".env\n", "a": "1\n", "bin": "\x00", "out": "-> ..", "peek": "-> .env"})
		write(f.dir, tree{".env": "KEY=1\n", "secret.txt": "s\n", "../outside": "o\n", "abs": "-> " + filepath.Join(f.dir, "a")})
		f.opts.Direct, f.opts.Hidden = direct, []string{"secret.*"}
		f.editor.texts[".env"] = "KEY=2\n"
		f.begin()
		f.equal("unsaved buffers", len(f.ws.Unsaved()), 0)
		for path, want := range map[string]error{
			".env": sandbox.ErrHidden, "peek": sandbox.ErrHidden, "secret.txt": sandbox.ErrHidden,
			"../outside": sandbox.ErrOutside, "out/outside": sandbox.ErrOutside,
		} {
			_, err := f.ws.ReadFile(t.Context(), path)
			if !errors.Is(err, want) || !errors.Is(f.ws.WriteFile(t.Context(), path, "x"), want) {
				t.Errorf("direct %v: %s gives %v, want %v for reads and writes", direct, path, err, want)
			}
		}
		for path, want := range map[string]error{"missing": fs.ErrNotExist, "bin": workspace.ErrBinary, ".": sandbox.ErrNotRegular, "abs": nil} {
			if _, err := f.ws.ReadFile(t.Context(), path); !errors.Is(err, want) {
				t.Errorf("direct %v: reading %s gives %v, want %v", direct, path, err, want)
			}
		}
		if err := f.ws.WriteFile(t.Context(), ".git/config", "x"); !errors.Is(err, workspace.ErrProtected) {
			t.Errorf("direct %v: writing under .git gives %v", direct, err)
		}
		for _, path := range []string{"new/", "new/.", "new/sub/.."} {
			if err := f.ws.WriteFile(t.Context(), path, "x"); !errors.Is(err, sandbox.ErrNotRegular) {
				t.Errorf("direct %v: writing %s gives %v", direct, path, err)
			}
		}
		for path, want := range map[string]workspace.Place{
			"a": workspace.Inside, filepath.Join(f.agent, "d/new"): workspace.Inside, "out/x": workspace.Outside,
			".git/config": workspace.Sensitive, ".claude/settings.json": workspace.Sensitive, ".env": workspace.Hidden,
		} {
			f.equal("the place of "+path, f.ws.Locate(path), want)
		}
	}
}

func TestPathsAreTranslated(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n"})
	write(f.dir, tree{"abs": "-> " + filepath.Join(f.dir, "a")})
	f.begin()
	prompt := fmt.Sprintf("See %[1]s/a, file://%[1]s and %[1]s. Not %[2]s-old, %[2]s.bak or /x%[2]s.", f.dir, f.dir)
	want := fmt.Sprintf("See %[1]s/a, file://%[1]s and %[1]s. Not %[2]s-old, %[2]s.bak or /x%[2]s.", f.agent, f.dir)
	f.equal("ToAgent", f.ws.ToAgent(prompt), want)
	f.equal("ToUser", f.ws.ToUser(want), prompt)
	f.equal("AgentDir", must(f.ws.AgentDir(f.dir)), f.agent)

	write(f.agent, tree{"abs": "through the link\n", "l": "-> " + filepath.Join(f.agent, "a"), "config": f.agent + "/a\n"})
	f.equal("a before apply", read(f.dir)["a"], "1\n")
	f.finish()
	f.wantDisk(tree{"a": "through the link\n", "abs": "-> " + f.dir + "/a", "l": "-> " + f.dir + "/a", "config": f.dir + "/a\n"})
}

func TestSyncFollowsBothSides(t *testing.T) {
	f := newFixture(t, tree{"same": "1\n", "edited": "1\n", "gone": "1\n", "d/a": "1\n", "e": "1\n"})
	old := time.Unix(1_000_000_000, 5)
	check(os.Chtimes(filepath.Join(f.dir, "same"), old, old))
	check(os.Chmod(filepath.Join(f.dir, "same"), 0o666))
	f.turn(nil)
	info := must(os.Stat(filepath.Join(f.agent, "same")))
	f.equal("time and mode", []any{info.ModTime().Equal(old), info.Mode()}, []any{true, fs.FileMode(0o666)})
	f.equal("the cache's mode", must(os.Stat(filepath.Join(f.opts.CacheDir, "mirrors"))).Mode().Perm(), fs.FileMode(0o700))

	remove(f.dir, "gone", "d", "e")
	write(f.dir, tree{"edited": "2\n", "d": "file\n", "e/new": "n\n"})
	f.begin()
	f.wantMirror(read(f.dir))

	// The same size and time do not hide a change.
	write(f.agent, tree{"same": "2\n"})
	check(os.Chtimes(filepath.Join(f.agent, "same"), old, old))
	f.wantChanges(f.finish(), "same modified +1 -1 applied disk")
}

func TestLinksInTheMirrorAreNotFollowed(t *testing.T) {
	f := newFixture(t, tree{"d/a": "1\n", "b": "1\n", "../other/a": "other\n"})
	other := filepath.Join(f.dir, "../other")
	f.begin()
	remove(f.agent, "d")
	write(f.agent, tree{"d": "-> " + other, "b": "-> " + filepath.Join(other, "a")})
	must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "unwanted"}))
	f.editor.texts = map[string]string{"d/a": "unsaved\n", "b": "unsaved\n"}
	f.begin()
	f.wantMirror(tree{"d/a": "unsaved\n", "b": "unsaved\n"})
	f.equal("the other project", read(other), tree{"a": "other\n"})
}

func TestSessionsAreApart(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	g := f.session("s2")
	f.begin()
	write(f.agent, tree{"a": "first\n2\n3\n4\n5\n"})
	g.begin()
	g.wantMirror(tree{"a": five})
	write(g.agent, tree{"a": "1\nsecond\n3\n4\n5\n"})
	f.finish()
	g.finish()
	f.wantDisk(tree{"a": "first\nsecond\n3\n4\n5\n"})
	f.undo()
	f.wantDisk(tree{"a": "1\nsecond\n3\n4\n5\n"})
}

func TestSessionsThatFinishAtOnce(t *testing.T) {
	const sessions = 8
	lines := make([]string, sessions)
	for i := range lines {
		lines[i] = fmt.Sprintln("line", i)
	}
	f := newFixture(t, tree{"a": strings.Join(lines, "")})
	var open []*fixture
	for i := range sessions {
		open = append(open, f.session(fmt.Sprint("s", i)))
	}
	for round := range 10 {
		for i, s := range open {
			s.begin()
			next := fmt.Sprintln("round", round, "of", i)
			write(s.agent, tree{"a": strings.Replace(readFile(s.agent, "a"), lines[i], next, 1)})
			lines[i] = next
		}
		var group conc.WaitGroup
		for _, s := range open {
			group.Go(func() { s.wantChanges(s.finish(), "a modified +1 -1 applied disk") })
		}
		group.Wait()
		f.wantDisk(tree{"a": strings.Join(lines, "")})
	}
}

func TestMirrorIsReusedWithNothingLeftInIt(t *testing.T) {
	f := newRepo(t, tree{"kept": "1\n", "a": "1\n", "b": "1\n", ".gitignore": "*.log\n"})
	f.editor.texts["b"] = "private\n"
	for !disk.StampOf(must(os.Stat(filepath.Join(f.dir, "kept")))).Settled(time.Now()) {
		time.Sleep(time.Millisecond) // until then, each sync copies it again
	}
	f.begin()
	write(f.agent, tree{"a": "private\n", "d/x.log": "private\n", ".git/note": "private\n"})
	f.propose()
	path, kept := f.agent, must(os.Open(filepath.Join(f.agent, "kept")))
	defer kept.Close()
	f.restart()
	for name, content := range read(f.opts.CacheDir) {
		if strings.Contains(content, "private") {
			t.Errorf("%s still has the session's text", name)
		}
	}

	clear(f.editor.texts)
	g := f.session("s2")
	g.begin()
	g.wantMirror(read(f.dir))
	f.equal("reused", os.SameFile(must(kept.Stat()), must(os.Stat(filepath.Join(g.agent, "kept")))), true)
	f.equal("the next session's path", g.agent, path)
}

func TestCacheIsBounded(t *testing.T) {
	cache := t.TempDir()
	slots := func() int { return len(must(filepath.Glob(filepath.Join(cache, "mirrors/*/tree")))) }
	project := func(sessions int) (open []*fixture) {
		f := newFixture(t, tree{"a": "1\n"})
		f.opts.CacheDir = cache
		for i := range sessions {
			open = append(open, f.session(fmt.Sprint("s", i)))
			open[i].turn(nil)
		}
		return open
	}
	for _, f := range project(4) {
		f.restart()
	}
	f := project(1)[0]
	f.equal("two spare mirrors of a workspace, and one in use", slots(), 3)
	for range 9 {
		project(1)[0].restart()
	}
	f.equal("eight spare mirrors, and one in use", slots(), 9)
	f.equal("entries, with the locks", len(must(os.ReadDir(filepath.Join(cache, "mirrors")))), 19)
	f.wantChanges(f.turn(tree{"a": "2\n"}), "a modified +1 -1 applied disk")

	remove(cache, "mirrors")
	f.wantChanges(f.turn(tree{"a": "3\n"}), "a modified +1 -1 applied disk")
}

func TestBasesAreMadeAnewWhenMostlyWaste(t *testing.T) {
	f := newFixture(t, tree{"d/a": five})
	f.turn(nil)
	bases := filepath.Join(f.slot(), "bases")
	f.restart()
	check(os.Truncate(bases, 100<<20))
	f.wantChanges(f.turn(tree{"d/a": five + "6\n"}), "d/a modified +1 -0 applied disk")
	f.equal("the size of the bases", must(os.Stat(bases)).Size(), int64(len(five)))
}

func TestLooseFiles(t *testing.T) {
	for _, name := range []string{"a", "no/such/Untitled-1"} {
		f := newFixture(t, tree{"a": "saved\n", "neighbour": "n\n"})
		f.opts.Dir, f.opts.File = "", filepath.Join(f.dir, name)
		f.editor.texts[name] = "unsaved\n"
		f.begin()
		base := filepath.Base(name)
		f.wantMirror(tree{base: "unsaved\n"})
		f.equal("ToAgent", f.ws.ToAgent(f.opts.File), filepath.Join(f.agent, base))
		f.equal("a neighbour", f.ws.Locate(filepath.Join(f.dir, "neighbour")), workspace.Outside)
		check(f.ws.WriteFile(t.Context(), f.opts.File, "edited\n"))
		f.wantChanges(f.finish(), base+" modified +1 -1 applied buffer")
		f.wantChanges(f.turn(tree{"b": "b\n"}), "b created +1 -0 held")
		f.restart()
		f.equal("mirrors left", len(must(filepath.Glob(filepath.Join(f.opts.CacheDir, "mirrors/*-*")))), 0)
	}
}

func TestMounts(t *testing.T) {
	f := newRepo(t, tree{".gitignore": "node_modules\n", "sub/a": "1\n"})
	write(f.dir, tree{"sub/node_modules/m": "m\n"})
	f.opts.Share = []string{"node_modules"}
	f.opts.Dir, f.opts.Contained, f.opts.ReadOnlyShares = filepath.Join(f.dir, "sub"), true, true
	p := must(f.restart().Prepare(t.Context()))
	host, shared, side := p.Mounts[0].Source, filepath.Join(f.dir, "sub/node_modules"), p.Mounts[2].Target
	f.equal("placement", p, workspace.Placement{Dir: f.opts.Dir, Generation: p.Generation, Mounts: []workspace.Mount{
		{Source: host, Target: f.dir},
		{Source: shared, Target: shared, ReadOnly: true},
		{Source: filepath.Join(f.dir, ".git"), Target: side, ReadOnly: true},
	}})
	points := []string{host, filepath.Join(host, "sub"), filepath.Join(host, "sub/node_modules"), side}
	var before []fs.FileInfo
	for _, dir := range points {
		before = append(before, must(os.Lstat(dir)))
	}
	f.begin()
	f.equal("mount points outlast a sync", slices.EqualFunc(points, before, func(dir string, old fs.FileInfo) bool {
		return old.IsDir() && os.SameFile(old, must(os.Lstat(dir)))
	}), true)
	if err := f.ws.WriteFile(t.Context(), "node_modules/m", "x"); !errors.Is(err, workspace.ErrReadOnly) {
		t.Errorf("a write to a read-only share: %v", err)
	}
}
