package workspace_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"

	"acpbridge/adapter/internal/workspace"
)

func newDirect(t *testing.T, files tree, buffers map[string]string) *fixture {
	t.Helper()
	f := newFixture(t, files)
	f.opts.Direct = true
	maps.Copy(f.editor.texts, buffers)
	f.begin()
	return f
}

func (f *fixture) fsRead(name string) string { return must(f.ws.ReadFile(f.Context(), name)) }

func (f *fixture) fsWrite(name, content string) { check(f.ws.WriteFile(f.Context(), name, content)) }

func TestDirectWritesAreMerges(t *testing.T) {
	f := newDirect(t, tree{"a": five, "crlf": "\ufeff1\r\n2\r\n"}, map[string]string{"a": five + "unsaved\n"})
	f.equal("the agent's directory", f.agent, f.dir)
	f.equal("unsaved", f.ws.Unsaved()[0].Text, five+"unsaved\n")
	f.equal("a", f.fsRead("a"), five+"unsaved\n")
	f.editor.texts["a"] = "typed\n" + f.editor.texts["a"]
	f.fsWrite("a", "1\nx\n3\n4\n5\nunsaved\n")
	f.equal("its own write", f.fsRead("a"), "1\nx\n3\n4\n5\nunsaved\n")
	f.editor.texts["a"] += "more\n"
	f.fsWrite("a", "1\nx\n3\ny\n5\nunsaved\n")
	f.equal("crlf", f.fsRead("crlf"), "1\r\n2\r\n")
	f.fsWrite("crlf", "1\nx\n")
	f.fsWrite("d/new", "n\n")
	f.wantChanges(f.finish(), "a modified +2 -2 applied buffer", "crlf modified +1 -1 applied disk", "d/new created +1 -0 applied disk")
	f.wantDisk(tree{"a": five, "crlf": "\ufeff1\r\nx\r\n", "d/new": "n\n"})
	f.equal("the buffer", f.editor.texts["a"], "typed\n1\nx\n3\ny\n5\nunsaved\nmore\n")

	f.restart()
	f.undo()
	f.wantDisk(tree{"a": five, "crlf": "\ufeff1\r\n2\r\n"})
	f.equal("the buffer after undo", f.editor.texts["a"], "typed\n"+five+"unsaved\nmore\n")
}

func TestDirectWriteFromTheDiskKeepsUnsavedText(t *testing.T) {
	f := newDirect(t, tree{"a": five}, map[string]string{"a": five + "unsaved\n"})
	f.equal("the text for the prompt", must(f.ws.Peek(t.Context(), "a")), five+"unsaved\n")
	f.fsWrite("a", "x\n2\n3\n4\n5\n")
	f.equal("the buffer", f.editor.texts["a"], "x\n2\n3\n4\n5\nunsaved\n")
}

func TestDirectWriteCanRemoveAllThatIsUnsaved(t *testing.T) {
	f := newDirect(t, tree{"a": five}, map[string]string{"a": five + "unsaved\n"})
	f.fsRead("a")
	f.fsWrite("a", five)
	f.wantChanges(f.finish(), "a modified +0 -1 applied buffer")
	f.equal("the buffer", f.editor.texts["a"], five)
}

func TestDirectWriteFromThePromptCountsOnlyItsOwnLines(t *testing.T) {
	f := newDirect(t, tree{"a": five}, map[string]string{"a": five + "unsaved\n"})
	f.fsWrite("a", "x\n"+must(f.ws.Peek(t.Context(), "a")))
	f.wantChanges(f.finish(), "a modified +1 -0 applied buffer")
}

func TestDirectWriteKeepsWhatWasSavedSinceTheFileWasSeen(t *testing.T) {
	for name, see := range map[string]func(t *testing.T) *fixture{
		"open": func(t *testing.T) *fixture {
			f := newDirect(t, tree{"a": five}, map[string]string{"a": five})
			delete(f.editor.texts, "a")
			return f
		},
		"in the prompt": func(t *testing.T) *fixture {
			f := newDirect(t, tree{"a": five}, nil)
			must(f.ws.Peek(t.Context(), "a"))
			return f
		},
	} {
		for from, written := range map[string]string{"the old text": five + "x\n", "the new text": "saved\n" + five + "x\n"} {
			t.Run(name+", written from "+from, func(t *testing.T) {
				f := see(t)
				write(f.dir, tree{"a": "saved\n" + five})
				f.fsWrite("a", written)
				// What is in the agent's text may be its own work, unless an editor tells of the save.
				f.wantChanges(f.finish(), fmt.Sprintf("a modified +%d -0 applied disk", strings.Count(written, "\n")-5))
				f.wantDisk(tree{"a": "saved\n" + five + "x\n"})
			})
		}
	}
}

func (f *fixture) wantRefusalOfA(content string) {
	f.Helper()
	if err := f.ws.WriteFile(f.Context(), "a", content); !errors.Is(err, workspace.ErrConflict) {
		f.Fatalf("WriteFile = %v, want a conflict", err)
	}
}

func TestDirectWriteKeepsAFileMadeSinceItWasMissing(t *testing.T) {
	f := newDirect(t, nil, nil)
	_, err := f.ws.ReadFile(t.Context(), "a")
	f.equal("missing", errors.Is(err, fs.ErrNotExist), true)
	write(f.dir, tree{"a": five})
	f.wantRefusalOfA("agent\n")
	f.wantChanges(f.finish(), "a created +1 -0 conflict")
	f.wantDisk(tree{"a": five})
}

func TestDirectWriteFromAnEarlierRead(t *testing.T) {
	readTwice := func(t *testing.T) *fixture {
		f := newDirect(t, tree{"a": five}, map[string]string{"a": five})
		f.fsRead("a")
		f.editor.texts["a"] = "typed\n" + five
		f.fsRead("a")
		return f
	}
	t.Run("is held, and applies without loss", func(t *testing.T) {
		f := readTwice(t)
		f.fsWrite("a", "typed\n"+five+"x\n")
		f.wantRefusalOfA(five + "x\ny\n")
		f.equal("the buffer", f.editor.texts["a"], "typed\n"+five+"x\n")
		f.finish()
		f.apply()
		f.equal("the buffer after apply", f.editor.texts["a"], "typed\n"+five+"x\ny\n")
	})
	t.Run("is taken as meant after another read", func(t *testing.T) {
		f := readTwice(t)
		f.wantRefusalOfA(five)
		f.wantRefusalOfA(five)
		f.fsRead("a")
		f.fsWrite("a", five)
		f.wantChanges(f.finish(), "a modified +0 -1 applied buffer")
	})
}

func TestDirectWriteThatTheAgentMadeItself(t *testing.T) {
	f := newDirect(t, tree{"a": five, "b": "1\n"}, map[string]string{"a": five + "unsaved\n"})
	f.editor.load("b")
	must(f.ws.Peek(t.Context(), "a"))
	write(f.dir, tree{"a": "x\n" + five, "b": "2\n"})
	f.fsWrite("a", "x\n"+five)
	f.fsWrite("b", "2\n")
	f.equal("what it reads next", f.fsRead("a"), "x\n"+five+"unsaved\n")
	f.wantChanges(f.finish(), "a modified +1 -0 applied disk", "b modified +1 -1 applied disk")
	f.equal("the buffers", f.editor.texts, map[string]string{"a": "x\n" + five + "unsaved\n", "b": "1\n"})
}

func TestDirectConflict(t *testing.T) {
	f := newDirect(t, tree{"a": "1\n"}, map[string]string{"a": "1\n"})
	f.fsRead("a")
	f.editor.texts["a"] = "typed\n"
	f.wantRefusalOfA("agent\n")
	f.wantChanges(must(f.ws.Held()), "a modified +1 -1 conflict")
	f.fsWrite("a", f.fsRead("a")+"agent\n")
	f.wantChanges(f.finish(), "a modified +1 -0 applied buffer")
	f.wantChanges(must(f.ws.Held()))
}

func TestDirectHeldWrites(t *testing.T) {
	f := newDirect(t, tree{"a": five}, map[string]string{"a": five})
	f.editor.refuse = true
	f.fsWrite("a", "x\n"+f.fsRead("a"))
	f.fsWrite("a", f.fsRead("a")+"y\n")
	f.fsWrite(".envrc", "run\n")
	f.wantChanges(f.finish(), ".envrc created +1 -0 held", "a modified +2 -0 held")
	f.wantDisk(tree{"a": five})

	f.editor.refuse = false
	f.begin()
	f.fsWrite("a", "1\n2\nz\n4\n5\n")
	f.finish()
	f.apply()
	f.equal("the buffer", f.editor.texts["a"], "x\n1\n2\nz\n4\n5\ny\n")
}

func TestDirectRefusals(t *testing.T) {
	f := newDirect(t, nil, nil)
	f.begin(workspace.Turn{ReadOnly: true})
	f.equal("read-only", errors.Is(f.ws.WriteFile(t.Context(), "a", ""), workspace.ErrReadOnly), true)
	f.finish()
	f.equal("after the turn", errors.Is(f.ws.WriteFile(t.Context(), "a", ""), workspace.ErrReadOnly), true)
	f.equal("before any turn", errors.Is(f.restart().WriteFile(t.Context(), "a", ""), workspace.ErrNoTurn), true)
	f.wantDisk(tree{})
}

func TestDirectWriteBetweenTurnsJoinsTheLastTurn(t *testing.T) {
	f := newDirect(t, tree{"a": "1\n", "b": "1\n"}, map[string]string{"b": "1\n"})
	f.fsWrite("a", "2\n")
	f.finish()
	f.fsWrite("b", "2\n")
	f.wantDisk(tree{"a": "2\n", "b": "1\n"})
	f.wantChanges(f.undo(), "a modified +1 -1 undone disk", "b modified +1 -1 undone buffer")
}
