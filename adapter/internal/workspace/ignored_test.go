package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace"
)

const note = "a line that exists nowhere else\n"

// withIgnored returns a repository with uncommitted work, build output and dependencies.
func withIgnored(t *testing.T) *fixture {
	t.Helper()
	f := newRepo(t, tree{".gitignore": "build/\nout/\nnode_modules/\n*.bak\n*.gz\n*.log\n.env\n.envrc\n*.pem\n", "main": five, "unused.c": "int unused;\n"})
	write(f.dir, tree{
		"notes.txt": note, "docs/plan": "the plan, not committed\n", "main": five + note[2:], "out/old.o": "\x00", "my.log": "first\n",
		"node_modules/m/index.js": "1\n", "node_modules/.bin/m": "-> ../m/index.js", ".env": "KEY=1\n",
	})
	return f
}

func (f *fixture) sh(dir, command string) string {
	f.Helper()
	testkit.Needs(f, testkit.Shell)
	sh := exec.Command("sh", "-ec", command)
	sh.Dir, sh.Env = dir, f.gitCommand(dir).Env
	out, err := sh.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// listing shows all in a directory but .git and the secret, empty directories too.
func (f *fixture) listing(dir string) []any {
	files := read(dir)
	delete(files, ".env")
	return []any{files, f.sh(dir, "find . -name .git -prune -o -type d -print | sort")}
}

// Each job is proposed, outlives the mirror, is seen by a follow-up, is applied, and is undone.
func TestIgnoredFilesTravelWithTheTurn(t *testing.T) {
	for command, want := range map[string]string{
		"mkdir build; mv notes.txt build/":                                "build created",
		"mkdir build; mv docs build/":                                     "build created",
		"mv notes.txt out/":                                               "out modified",
		"gzip notes.txt":                                                  "notes.txt.gz created",
		"cat notes.txt >> my.log; rm notes.txt":                           "my.log modified",
		"echo d/ >> .gitignore; mkdir d; mv notes.txt d/kept":             "d created",
		"rm -r node_modules":                                              "node_modules deleted",
		"cd node_modules; rm -r m; echo 2 > m; ln -sf ../m .bin/m":        "node_modules modified",
		"rm out/old.o; mkdir -p out/old.o/x; echo 1 > out/old.o/x/y":      "out modified",
		"mkdir -p node_modules/.cache/a empty; chmod +x node_modules/m/*": "empty created, node_modules modified",
		"git init -q out/clone; echo key > new.pem":                       "new.pem created, out modified",
		"rm docs/plan": "",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := withIgnored(t)
			before := f.listing(f.dir)
			f.begin()
			f.sh(f.agent, command)
			after := f.listing(f.agent)
			var got []string
			for _, c := range f.propose().Changes {
				if c.Ignored {
					got = append(got, c.Path+" "+string(c.Kind))
				}
			}
			f.equal("the ignored changes", strings.Join(got, ", "), want)
			f.equal("the workspace under a proposal", f.listing(f.dir), before)

			f.restart()
			remove(f.opts.CacheDir, "mirrors")
			for range 2 {
				f.begin()
				f.equal("what a follow-up sees", f.listing(f.agent), after)
				f.finish()
			}
			f.equal("still held", f.apply().Has(change.Held, change.Conflict), false)
			f.equal("the workspace", f.listing(f.dir), after)
			f.undo()
			f.equal("the workspace after undo", f.listing(f.dir), before)
			f.redo()
			f.equal("the workspace after redo", f.listing(f.dir), after)
		})
	}
}

func TestMoveToWhatIsNeverAppliedIsHeld(t *testing.T) {
	for command, destination := range map[string]string{
		"mv notes.txt .env":                    ".env",
		"echo KEY=1 > .env; git checkout main": ".env",
		"mv notes.txt .acp-bridge.toml":        ".acp-bridge.toml",
		"mv notes.txt .envrc":                  ".envrc",
		"mv notes.txt ..":                      "../notes.txt",
		"echo more >> main; echo 2 > .env":     "",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := withIgnored(t)
			f.begin()
			f.sh(f.agent, command)
			r := f.finish()
			f.equal("held", r.Has(change.Held), destination != "")
			f.equal("the user's files", []string{readFile(f.dir, "notes.txt"), readFile(f.dir, ".env"), readFile(f.dir, ".envrc")}, []string{note, "KEY=1\n", ""})
			if destination != "" {
				f.wantNote([]string{r.Changes[len(r.Changes)-1].Reason.Text}, "text may have moved to "+destination)
			}
		})
	}
}

func TestIgnoredFileThatTheUserChangedIsLeft(t *testing.T) {
	f := withIgnored(t)
	f.begin()
	write(f.agent, tree{"main": "agent\n", "my.log": "agent\n", "out/old.o": "agent\n", "out/new.o": "agent\n", "out/open": "agent\n"})
	write(f.dir, tree{"my.log": "the user's\n", "out/old.o": "the user's\n"})
	f.editor.texts["out/open"] = "unsaved\n"
	r := f.finish()
	f.wantChanges(r, "main modified +1 -6 applied disk", "out modified +0 -0 applied disk")
	f.wantNote(r.Notes, "since you changed them too: my.log, out/old.o, out/open.")

	write(f.dir, tree{"out/new.o": "rebuilt since\n"})
	f.wantNote(f.undo().Notes, "since you changed them too: out/new.o.")
	f.equal("out", read(filepath.Join(f.dir, "out")), tree{"old.o": "the user's\n", "new.o": "rebuilt since\n"})
}

func TestDiscardedTurnLeavesIgnoredFiles(t *testing.T) {
	f := withIgnored(t)
	before := f.listing(f.dir)
	f.begin()
	f.sh(f.agent, "echo 9 > node_modules/m/index.js; rm -r out; mkdir build; echo 1 > build/app")
	f.wantChanges(must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "unwanted"})),
		"build created +0 -0 discarded", "node_modules modified +0 -0 discarded", "out deleted +0 -0 discarded")
	f.begin()
	f.equal("the workspace and the next turn", [][]any{f.listing(f.dir), f.listing(f.agent)}, [][]any{before, before})
}

func TestReinstallingTheSameDependenciesIsNoChange(t *testing.T) {
	f := withIgnored(t)
	f.begin()
	f.sh(f.agent, "cp -R node_modules new; rm -r node_modules; mv new node_modules")
	f.wantChanges(f.finish())
}

func TestSecretsAreAbsentUnlessRevealed(t *testing.T) {
	f := withIgnored(t)
	write(f.dir, tree{"out/tls.pem": "key\n", "node_modules/m/ca.pem": "public\n"})
	f.wantNote([]string{f.begin()}, "sandbox.reveal: .env, out/tls.pem.")
	f.equal("what the agent sees", f.sh(f.agent, "cat .env out/tls.pem node_modules/m/ca.pem 2>/dev/null || true"), "public\n")
	f.finish()

	f.opts.Reveal = []string{".env"}
	f.restart()
	f.begin()
	f.equal("a revealed secret", must(f.ws.ReadFile(t.Context(), ".env")), "KEY=1\n")
}

func TestPathsInIgnoredFilesAreTranslated(t *testing.T) {
	f := withIgnored(t)
	large := strings.Repeat("padding\n", 20_000)
	write(f.dir, tree{"out/script": "#!" + f.dir + "/out/python\n", "out/large": large + f.dir, "out/link": "-> " + f.dir + "/main", "../lib/a": "next door\n"})
	f.begin()
	f.equal("the way in", read(filepath.Join(f.agent, "out")),
		tree{"old.o": "\x00", "script": "#!" + f.agent + "/out/python\n", "large": large + f.agent, "link": "-> " + f.agent + "/main"})
	f.equal("a neighbour", f.sh(f.agent, "cat ../lib/a; basename $PWD"), "next door\nproject\n")

	lib := filepath.Join(filepath.Dir(f.agent), "lib")
	write(f.agent, tree{
		"out/pth": f.agent + "/src\n" + lib + "\n", "out/to-lib": "-> " + lib, "out/__pycache__/a.pyc": "\x00" + f.agent,
		"build/app": "\x00" + large + f.agent, "build/app.d": "text\n",
	})
	r := f.finish()
	f.wantChanges(r, "out modified +0 -0 applied disk")
	f.wantNote(r.Notes, `use view = "direct": build.`)
	f.equal("the way back", []string{read(f.dir)["out/pth"], read(f.dir)["out/to-lib"]},
		[]string{f.dir + "/src\n" + filepath.Dir(f.dir) + "/lib\n", "-> " + filepath.Dir(f.dir) + "/lib"})
	for name, content := range read(f.dir) {
		if strings.Contains(content, f.opts.CacheDir) || strings.HasPrefix(name, "build") {
			t.Errorf("%s has reached the workspace", name)
		}
	}
	f.begin()
	f.equal("what stays on the mirror's side", readFile(f.agent, "build/app.d"), "text\n")
}

// isStale is make's question.
func isStale(dir, output, source string) bool {
	return must(os.Stat(filepath.Join(dir, source))).ModTime().After(must(os.Stat(filepath.Join(dir, output))).ModTime())
}

func TestTimesNeverHideAChange(t *testing.T) {
	// writeInOrder gives each file a later time than the one before.
	writeInOrder := func(dir string, names ...string) {
		for i, name := range names {
			write(dir, tree{name: five + "agent\n"})
			at := time.Now().Add(time.Duration(i-len(names)) * time.Millisecond)
			check(os.Chtimes(filepath.Join(dir, name), at, at))
		}
	}
	for name, tt := range map[string]struct {
		before, during func(f *fixture)
		writes         []string
		propose, stale bool
	}{
		"built after the edit":  {writes: []string{"source", "out/app"}},
		"edited after building": {writes: []string{"out/app", "source"}, stale: true},
		"applied later":         {writes: []string{"source", "out/app"}, propose: true, stale: true},
		"built from unsaved text": {
			before: func(f *fixture) { f.editor.texts["source"] = "unsaved\n" }, writes: []string{"out/app"}, stale: true,
		},
		"edited in a buffer": {
			before: func(f *fixture) { f.editor.texts["source"] = five }, writes: []string{"source", "out/app"}, stale: true,
		},
		"saved during the turn": {
			during: func(f *fixture) { write(f.dir, tree{"source": "saved\n"}) }, writes: []string{"out/app"}, stale: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, old := newRepo(t, tree{".gitignore": "out\n", "source": five}), time.Now().Add(-time.Hour)
			check(os.Chtimes(filepath.Join(f.dir, "source"), old, old))
			if tt.before != nil {
				tt.before(f)
			}
			f.begin()
			if tt.during != nil {
				tt.during(f)
			}
			writeInOrder(f.agent, tt.writes...)
			if tt.propose {
				f.propose()
				f.apply()
			} else {
				f.finish()
			}
			f.equal("stale in the workspace", isStale(f.dir, "out/app", "source"), tt.stale)
			f.begin()
			f.equal("stale in the next turn", isStale(f.agent, "out/app", "source"), tt.stale)
		})
	}
}

func TestOpenIgnoredFileIsMerged(t *testing.T) {
	f := withIgnored(t)
	f.editor.texts["my.log"] = "first\nunsaved\n"
	f.begin(workspace.Turn{Focus: &editor.Buffer{Path: filepath.Join(f.dir, "my.log"), Text: "first\nunsaved\n", Dirty: true}})
	write(f.agent, tree{"my.log": "agent\nfirst\nunsaved\n"})
	f.editor.texts["my.log"] += "typed\n"
	f.wantChanges(f.finish(), "my.log modified +1 -0 applied buffer")
	f.equal("the buffer", f.editor.texts["my.log"], "agent\nfirst\nunsaved\ntyped\n")
}
