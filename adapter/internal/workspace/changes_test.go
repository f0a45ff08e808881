package workspace_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
)

const five = "1\n2\n3\n4\n5\n"

// Each kind of change is proposed, survives a restart, is applied, and is undone.
func TestKindsOfChange(t *testing.T) {
	odd := "-a b\t\n\"*?[\\é" + strings.Repeat("x", 240)
	for _, tt := range []struct {
		name    string
		before  tree
		removes []string
		writes  tree
		after   tree // if it is not what the agent left
		want    []string
	}{
		{name: "modified", before: tree{"a": five}, writes: tree{"a": "1\nx\ny\n3\n4\n5\n"}, want: []string{"a modified +2 -1"}},
		{name: "created", writes: tree{"d/e/a": "x\n", "empty": ""}, want: []string{"d/e/a created +1 -0", "empty created +0 -0"}},
		{name: "deleted", before: tree{"d/e/a": five}, removes: []string{"d"}, want: []string{"d/e/a deleted +0 -5"}},
		{name: "renamed", before: tree{"a": five}, removes: []string{"a"}, writes: tree{"d/b": five}, want: []string{"a>d/b renamed +0 -0"}},
		{name: "renamed and edited", before: tree{"a": five}, removes: []string{"a"}, writes: tree{"b": five + "6\n"}, want: []string{"a>b renamed +1 -0"}},
		{name: "renamed in case", before: tree{"a": five}, removes: []string{"a"}, writes: tree{"A": five}, want: []string{"a>A renamed +0 -0"}},
		{name: "mode", before: tree{"a": five}, writes: tree{"a": "+x " + five}, want: []string{"a mode +0 -0"}},
		{name: "mode kept", before: tree{"a": "+x 1\n"}, writes: tree{"a": "+x 2\n"}, want: []string{"a modified +1 -1"}},
		{name: "binary", before: tree{"a": "\x00\xff\r\n"}, writes: tree{"a": "\x00\xfe\n"}, want: []string{"a modified +0 -0"}},
		{name: "large", before: tree{"a": strings.Repeat(five, 50_000)}, writes: tree{"a": "0\n" + strings.Repeat(five, 50_000)}, want: []string{"a modified +1 -0"}},
		{name: "links", before: tree{"a": "", "l": "-> a"}, writes: tree{"l": "-> b", "m": "-> l"}, want: []string{"l modified +1 -1", "m created +1 -0"}},
		{name: "file to link", before: tree{"a": "x\n"}, writes: tree{"a": "-> b"}, want: []string{"a modified +1 -1"}},
		{name: "file to directory", before: tree{"a": "x\n"}, removes: []string{"a"}, writes: tree{"a/b/c": "y\n"}, want: []string{"a deleted +0 -1", "a/b/c created +1 -0"}},
		{name: "directory to file", before: tree{"a/b/c": "x\n"}, removes: []string{"a"}, writes: tree{"a": "y\n"}, want: []string{"a created +1 -0", "a/b/c deleted +0 -1"}},
		{name: "directory to link", before: tree{"a/c": "x\n", "b/c": "y\n"}, removes: []string{"a"}, writes: tree{"a": "-> b"}, want: []string{"a created +1 -0", "a/c deleted +0 -1"}},
		{name: "odd names", before: tree{odd: "1\n"}, writes: tree{odd: "2\n"}, want: []string{odd + " modified +1 -1"}},
		{name: "name not in UTF-8", writes: tree{"caf\xe9": "2\n"}, want: []string{"caf\xe9 created +1 -0"}},
		{name: "CRLF and BOM", before: tree{"a": "\ufeff1\r\n2\r\n3"}, writes: tree{"a": "1\nx\n3"}, after: tree{"a": "\ufeff1\r\nx\r\n3"}, want: []string{"a modified +1 -1"}},
		{name: "mixed endings", before: tree{"a": "1\r\n2\n3\n"}, writes: tree{"a": "1\n2\nx\n"}, after: tree{"a": "1\r\n2\nx\n"}, want: []string{"a modified +1 -1"}},
		{name: "Latin-1", before: tree{"a": "caf\xe9\n2\n"}, writes: tree{"a": "caf\ufffd\nx\n"}, after: tree{"a": "caf\xe9\nx\n"}, want: []string{"a modified +1 -1"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			in := func(state string) (lines []string) {
				for _, line := range tt.want {
					lines = append(lines, line+" "+state)
				}
				return lines
			}
			f := newFixture(t, tt.before)
			before := read(f.dir)
			f.begin()
			remove(f.agent, tt.removes...)
			write(f.agent, tt.writes)
			after := read(f.agent)
			maps.Copy(after, tt.after)
			f.wantChanges(f.propose(), in("held")...)
			f.wantDisk(before)

			f.restart()
			remove(f.opts.CacheDir, "mirrors")
			f.begin()
			f.wantMirror(after)
			f.wantChanges(f.finish(), in("held")...)
			f.wantChanges(f.apply(), in("applied disk")...)
			f.wantDisk(after)

			f.restart()
			f.wantChanges(f.undo(), in("undone disk")...)
			f.wantDisk(before)
			f.equal("CanUndo", f.ws.CanUndo(), false)
		})
	}
}

func TestDiffAppliesWithGit(t *testing.T) {
	f := newRepo(t, tree{"a": five, "gone": "x\n", "old": "a\nb\nc\n", "run": "r\n", "tab\t": "1", "binary": "\x00", "link": "-> a", "swap": "s\n"})
	check(os.Chmod(filepath.Join(f.dir, "gone"), 0o600))
	f.begin()
	remove(f.agent, "gone", "old")
	write(f.agent, tree{
		"a": "0\n" + five, "d/new": "a\nb\nc\nd\n", "run": "+x r\n", "tab\t": "2", "l": "-> a", "two words": "w\n",
		"binary": "\x00\x01", "link": "-> run", "swap": "-> a",
	})
	f.propose()
	git := f.gitCommand(f.dir, "apply", "--exclude=binary")
	git.Stdin = strings.NewReader(f.diff())
	if out, err := git.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("git apply: %v: %s\n%s", err, out, f.diff())
	}
	write(f.agent, tree{"binary": "\x00"})
	f.wantDisk(read(f.agent))
}

func TestUnsavedText(t *testing.T) {
	f := newFixture(t, tree{"a": "\ufeff" + five, "closed": five})
	f.editor.texts = map[string]string{"a": five + "unsaved\n", "d/new": "never saved\n"}
	f.begin()
	f.wantMirror(tree{"a": "\ufeff" + five + "unsaved\n", "closed": five, "d/new": "never saved\n"})
	f.equal("fs/read", must(f.ws.ReadFile(t.Context(), filepath.Join(f.dir, "a"))), five+"unsaved\n")

	check(f.ws.WriteFile(t.Context(), filepath.Join(f.agent, "a"), "1\nagent\n3\n4\n5\nunsaved\n"))
	write(f.agent, tree{"d/new": "never saved\nagent\n", "closed": "agent\n2\n3\n4\n5\n"})
	write(f.dir, tree{"closed": "1\nsaved\n3\n4\n5\n"})
	f.editor.texts["a"] = "1\n2\ntyped\n4\n5\nunsaved\n"
	r := f.finish()
	f.wantChanges(r, "a modified +1 -1 applied buffer", "closed modified +1 -1 applied disk", "d/new modified +1 -0 applied buffer")
	f.wantNote(r.Notes, "during the turn, by you or by the agent: closed.")
	f.wantDisk(tree{"a": "\ufeff" + five, "closed": "agent\nsaved\n3\n4\n5\n"})
	f.equal("buffers", f.editor.texts, map[string]string{"a": "1\nagent\ntyped\n4\n5\nunsaved\n", "d/new": "never saved\nagent\n"})

	f.editor.texts["a"] += "later\n"
	f.undo()
	f.wantDisk(tree{"a": "\ufeff" + five, "closed": "1\nsaved\n3\n4\n5\n"})
	f.equal("buffers", f.editor.texts, map[string]string{"a": "1\n2\ntyped\n4\n5\nunsaved\nlater\n", "d/new": "never saved\n"})

	clear(f.editor.texts)
	f.begin()
	f.wantMirror(read(f.dir))
}

func conflicted(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, tree{"a": five, "b": five})
	f.begin()
	write(f.agent, tree{"a": "agent\n2\n3\n4\n5\n", "b": five + "6\n"})
	write(f.dir, tree{"a": "user\n2\n3\n4\n5\n"})
	f.wantChanges(f.finish(), "a modified +1 -1 conflict", "b modified +1 -0 held")
	f.wantDisk(tree{"a": "user\n2\n3\n4\n5\n", "b": five})
	return f
}

func TestConflict(t *testing.T) {
	marked := tree{"a": "<<<<<<< yours\nuser\n=======\nagent\n>>>>>>> agent\n2\n3\n4\n5\n", "b": five + "6\n"}
	t.Run("markers", func(t *testing.T) {
		f := conflicted(t)
		f.wantChanges(f.apply(), "a modified +1 -1 conflict", "b modified +1 -0 held")
		must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Markers: true}))
		f.wantDisk(marked)
		f.undo()
		f.wantDisk(tree{"a": "user\n2\n3\n4\n5\n", "b": five})
	})
	t.Run("discard", func(t *testing.T) {
		f := conflicted(t)
		f.wantChanges(must(f.discard()), "a modified +1 -1 discarded", "b modified +1 -0 discarded")
		f.begin()
		f.wantMirror(read(f.dir))
		if _, err := f.discard(); !errors.Is(err, workspace.ErrNothingHeld) {
			t.Errorf("a second Discard: %v", err)
		}
	})
	t.Run("follow up", func(t *testing.T) {
		f := conflicted(t)
		f.begin()
		f.wantMirror(marked)
		write(f.agent, tree{"a": marked["a"] + "unresolved\n"})
		f.equal("markers left in are a conflict", f.finish().Has(change.Conflict), true)
		f.wantChanges(f.turn(tree{"a": "both\n2\n3\n4\n5\n"}), "a modified +1 -1 held", "b modified +1 -0 held")
		f.apply()
		f.wantDisk(tree{"a": "both\n2\n3\n4\n5\n", "b": five + "6\n"})
	})
}

func TestConflictsThatMarkersCannotShow(t *testing.T) {
	f := newFixture(t, tree{"deleted": five, "binary": "\x001", "other": "1\n"})
	f.begin()
	remove(f.agent, "deleted")
	write(f.agent, tree{"binary": "\x002", "other": "2\n"})
	write(f.dir, tree{"deleted": five + "mine\n", "binary": "\x003"})
	f.finish()
	f.wantChanges(must(f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply, Markers: true})),
		"binary modified +0 -0 conflict", "deleted deleted +0 -5 conflict", "other modified +1 -1 applied disk")
	f.wantDisk(tree{"deleted": five + "mine\n", "binary": "\x003", "other": "2\n"})
}

func TestRenameTakesAlongWhatWasSaved(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.begin()
	check(os.Rename(filepath.Join(f.agent, "a"), filepath.Join(f.agent, "b")))
	write(f.dir, tree{"a": five + "mine\n"})
	f.wantChanges(f.finish(), "a>b renamed +0 -0 applied disk")
	f.wantDisk(tree{"b": five + "mine\n"})
}

func TestDirtyFileIsNotDeletedOrRenamed(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.editor.texts["a"] = five + "unsaved\n"
	f.begin()
	check(os.Rename(filepath.Join(f.agent, "a"), filepath.Join(f.agent, "b")))
	f.wantChanges(f.finish(), "a>b renamed +0 -0 held")
	f.wantDisk(tree{"a": five})
	write(f.dir, tree{"a": f.editor.texts["a"]})
	f.apply()
	f.wantDisk(tree{"b": five + "unsaved\n"})
}

func TestEditorGoesFirst(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "b": "1\n", "c": "1\n"})
	f.editor.texts = map[string]string{"b": "1\n", "c": "1\n"}
	f.editor.onEdit = func(name string) { f.editor.refuse = name == "c" }
	f.wantChanges(f.turn(tree{"a": "2\n", "b": "2\n", "c": "2\n"}), "a modified +1 -1 held", "b modified +1 -1 held", "c modified +1 -1 held")
	f.equal("the buffers", f.editor.texts, map[string]string{"b": "1\n", "c": "1\n"})

	// An edit that cannot be taken back is reported as it is.
	f.editor.onEdit = func(string) { f.editor.refuse = f.editor.texts["b"] == "2\n" }
	f.wantChanges(f.apply(), "a modified +1 -1 held", "b modified +1 -1 applied buffer", "c modified +1 -1 held")
	f.wantDisk(tree{"a": "1\n", "b": "1\n", "c": "1\n"})

	f.editor.refuse, f.editor.onEdit = false, func(string) { write(f.dir, tree{"a": "1\nsaved during the edit\n"}) }
	f.wantChanges(f.apply(), "a modified +1 -1 applied disk", "c modified +1 -1 applied buffer")
	f.equal("a", read(f.dir)["a"], "2\nsaved during the edit\n")
	f.editor.onEdit = nil
	f.wantChanges(f.undo(), "a modified +1 -1 undone disk", "b modified +1 -1 undone buffer", "c modified +1 -1 undone buffer")
}

func TestConflictSavedDuringAnEditHoldsTheDisk(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "b": "1\n", "c": "1\n"})
	f.editor.texts["b"], f.editor.onEdit = "1\n", func(string) { write(f.dir, tree{"c": "saved\n"}) }
	f.wantChanges(f.turn(tree{"a": "2\n", "b": "2\n", "c": "2\n"}), "a modified +1 -1 held", "b modified +1 -1 held", "c modified +1 -1 conflict")
	f.wantDisk(tree{"a": "1\n", "b": "1\n", "c": "saved\n"})
}

func TestUndoRestoresAFileUnderItsBuffer(t *testing.T) {
	f := newFixture(t, tree{"a": five})
	f.editor.texts["a"] = five
	f.begin()
	remove(f.agent, "a")
	f.wantChanges(f.finish(), "a deleted +0 -5 applied disk")
	f.undo()
	f.wantDisk(tree{"a": five})
}

func TestUndoThatConflictsUndoesNothing(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n", "b": "1\n"})
	f.turn(tree{"a": "2\n", "b": "2\n"})
	write(f.dir, tree{"a": "3\n"})
	f.wantChanges(f.undo(), "a modified +1 -1 conflict", "b modified +1 -1 applied")
	f.wantDisk(tree{"a": "3\n", "b": "2\n"})
	f.equal("CanUndo", f.ws.CanUndo(), true)
	f.wantChanges(must(f.ws.Held()))
}

func TestLegacyEncodings(t *testing.T) {
	const shiftJIS = "a = 1 # \x95\x5c\x8e\xa6\nb = 1\n"
	for _, tt := range []struct{ written, want, reason string }{
		{written: "a = 2 # \ufffd\\\ufffd\ufffd\nb = 1\n", want: strings.Replace(shiftJIS, "1", "2", 1)},
		{written: shiftJIS + "c = 1 # 表示\n", want: shiftJIS, reason: text.ErrMixedEncodings.Error()},
	} {
		for _, direct := range []bool{false, true} {
			f := newFixture(t, tree{"a": shiftJIS})
			f.opts.Direct = direct
			f.begin()
			check(f.ws.WriteFile(t.Context(), "a", tt.written))
			f.equal("reason", f.finish().Changes[0].Reason.Text, tt.reason)
			f.wantDisk(tree{"a": tt.want})
		}
	}
}

func TestReasonsToHold(t *testing.T) {
	for name, tt := range map[string]struct{ path, content, reason string }{
		"executed":     {".envrc", "x\n", "on sight"},
		"in any case":  {"d/.VSCode/tasks.json", "x\n", "on sight"},
		"outside":      {"../other", "x\n", "outside the directory"},
		"link out":     {"l", "-> ../../elsewhere", "link out"},
		"absolute":     {"l", "-> /", "link out"},
		"link to .git": {"l", "-> ../.git/config", "link out"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepo(t, tree{"sub/a": "1\n"})
			f.opts.Dir = filepath.Join(f.dir, "sub")
			r := f.turn(tree{"a": "2\n", tt.path: tt.content})
			f.wantDisk(tree{"sub/a": "1\n"})
			f.wantNote([]string{r.Changes[0].Reason.Text, r.Changes[1].Reason.Text}, tt.reason)
			_, err := f.ws.Review(t.Context(), workspace.Request{Action: change.ActionApply})
			f.equal("needs a person", errors.Is(err, workspace.ErrNeedsPerson), tt.reason == "on sight")
		})
	}
}

func TestFollowUpBuildsOnHeldChanges(t *testing.T) {
	f := newFixture(t, tree{"a": five, "b": "1\n"})
	f.turn(tree{"a": "x\n2\n3\n4\ny\n", "b": "2\n", ".envrc": "run\n"})
	write(f.dir, tree{"a": "x\n2\nmine\n4\n5\n", "b": "2\n"})
	f.begin()
	f.wantMirror(tree{"a": "x\n2\nmine\n4\ny\n", "b": "2\n"})
	write(f.agent, tree{"a": "x\nz\nmine\n4\ny\n"})
	f.wantChanges(f.finish(), ".envrc created +1 -0 held", "a modified +2 -2 held")

	f.begin()
	write(f.agent, tree{"a": "x\nz\nmine\n4\ny\nmore\n"})
	f.wantChanges(must(f.ws.Finish(t.Context(), workspace.Ending{Discard: "unwanted"})), "a modified +1 -0 discarded")
	f.wantChanges(f.turn(tree{"a": "x\n2\nmine\n4\n5\n"}), ".envrc created +1 -0 held")
}

func TestExecutedFileWrittenAgain(t *testing.T) {
	f := newFixture(t, nil)
	f.turn(tree{".envrc": "first\n"})
	f.wantChanges(f.turn(tree{".envrc": "second\n"}), ".envrc created +1 -0 held")
	f.apply()
	f.wantDisk(tree{".envrc": "second\n"})
}

func TestNeverApplied(t *testing.T) {
	f := newRepo(t, tree{"a": "1\r\n"})
	r := f.turn(tree{".acp-bridge.toml": "x\n", ".git/hooks/pre-commit": "x\n", "a": "1\n", "b": "1\n"})
	f.wantChanges(r, ".acp-bridge.toml created +1 -0 discarded", "b created +1 -0 applied disk")
	f.wantNote(r.Notes, "never applied: hooks/pre-commit.")
	f.wantNote(r.Notes, "line endings")
	f.wantDisk(tree{"a": "1\r\n", "b": "1\n"})
	f.begin()
	for _, dir := range []string{f.dir, f.agent} {
		if _, err := os.Stat(filepath.Join(dir, ".git/hooks/pre-commit")); err == nil {
			t.Errorf("the hook is in %s", dir)
		}
	}
}

func TestHostBuffers(t *testing.T) {
	f := newFixture(t, tree{"a": "saved\n", "b": "1\n"})
	f.begin(workspace.Turn{Buffers: []editor.Buffer{{Path: "a", Text: "unsaved\n"}}})
	write(f.agent, tree{"a": read(f.agent)["a"] + "more\n", "b": "2\n"})
	f.wantChanges(f.finish(), "a modified +1 -0 held", "b modified +1 -1 held")
	f.wantNote([]string{f.diff()}, " unsaved\n+more\n")
	f.wantChanges(f.apply(), "a modified +1 -0 held", "b modified +1 -1 applied disk")
	f.wantDisk(tree{"a": "saved\n", "b": "2\n"})

	f.begin(workspace.Turn{Buffers: []editor.Buffer{{Path: "a", Text: "unsaved\nmore\n"}}})
	f.wantChanges(f.finish())
}

func TestBufferInDoubt(t *testing.T) {
	f := newFixture(t, tree{"a": "1\n"})
	f.editor.texts["a"], f.editor.doubt = "1\n", "dirty in two editors"
	f.equal("reason", f.turn(tree{"a": "2\n"}).Changes[0].Reason.Text, f.editor.doubt)
	f.wantChanges(f.apply(), "a modified +1 -1 held")
}

func TestRemoveInstruction(t *testing.T) {
	const asked = "// AI: do it\n1\n"
	for _, tt := range []struct {
		writes tree
		end    workspace.Ending
		want   string
	}{
		{writes: tree{"a": asked + "2\n"}, want: "1\n2\n"},
		{writes: tree{"b": "2\n"}, want: "1\n"},
		{want: asked},
		{writes: tree{"b": "2\n"}, end: workspace.Ending{Unfinished: true}, want: asked},
	} {
		for _, direct := range []bool{false, true} {
			f := newFixture(t, tree{"a": asked})
			f.opts.Direct, f.editor.texts["a"] = direct, asked
			f.begin(workspace.Turn{
				Focus:             &editor.Buffer{Path: filepath.Join(f.dir, "a"), Text: asked},
				RemoveInstruction: func(s string) string { return strings.TrimPrefix(s, "// AI: do it\n") },
			})
			for name, content := range tt.writes {
				check(f.ws.WriteFile(t.Context(), name, content))
			}
			must(f.ws.Finish(t.Context(), tt.end))
			f.equal("the buffer", f.editor.texts["a"], tt.want)
		}
	}
}
