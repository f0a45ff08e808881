package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/workspace"
)

// needsSpelling skips the test unless the disk takes one name for the other, as CI's casefold check does.
func (f *fixture) needsSpelling(onDisk, other string) {
	if _, err := os.Lstat(filepath.Join(f.dir, other)); err != nil {
		f.Skipf("this file system tells %q from %q", onDisk, other)
	}
}

func TestBufferUnderAnotherSpelling(t *testing.T) {
	for onDisk, inEditor := range map[string]string{"Readme.txt": "readme.txt", "cafe\u0301.txt": "caf\u00e9.txt", "Src/a": "SRC/A"} {
		t.Run(inEditor, func(t *testing.T) {
			f := newFixture(t, tree{onDisk: five})
			f.needsSpelling(onDisk, inEditor)
			f.opts.Dir = filepath.Join(filepath.Dir(f.dir), strings.ToUpper(filepath.Base(f.dir)))
			f.editor.texts[inEditor] = five + "unsaved\n"
			f.begin(workspace.Turn{Files: []string{inEditor}})
			f.equal("what the agent sees", readFile(f.agent, onDisk), five+"unsaved\n")
			f.wantChanges(f.finish())
			f.wantChanges(f.turn(tree{onDisk: "0\n" + five + "unsaved\n"}), onDisk+" modified +1 -0 applied buffer")
			f.equal("the buffers", f.editor.texts, map[string]string{inEditor: "0\n" + five + "unsaved\n"})
			f.equal("the file", readFile(f.dir, onDisk), five)
		})
	}
}

func TestRenameByCase(t *testing.T) {
	names := func(dir string) (all []string) {
		for name := range read(dir) {
			all = append(all, name)
		}
		return all
	}
	for _, tt := range []struct{ from, to, want string }{
		{"src/deep/a", "src/deep/A", "src/deep/A"},
		{"src", "Src", "Src/deep/a"},
		{"src/deep", "src/DEEP", "src/DEEP/a"},
	} {
		for _, open := range []bool{false, true} {
			f := newFixture(t, tree{"src/deep/a": five})
			var turn workspace.Turn
			if open {
				f.editor.texts["src/deep/a"] = five
				turn.Focus = &editor.Buffer{Path: filepath.Join(f.dir, "src/deep/a"), Text: five}
			}
			f.begin(turn)
			check(os.Rename(filepath.Join(f.agent, tt.from), filepath.Join(f.agent, "aside")))
			check(os.Rename(filepath.Join(f.agent, "aside"), filepath.Join(f.agent, tt.to)))
			renamed := "src/deep/a>" + tt.want + " renamed +0 -0 "
			f.wantChanges(f.propose(), renamed+"held")
			clear(f.editor.texts)
			f.wantChanges(f.turn(nil), renamed+"held")
			f.equal("the names that a follow-up sees", names(f.agent), []string{tt.want})
			f.wantChanges(f.apply(), renamed+"applied disk")
			f.equal("the names", names(f.dir), []string{tt.want})
			f.wantChanges(f.turn(nil))
			f.equal("the names in the mirror", names(f.agent), []string{tt.want})
			f.undo()
			f.equal("the names after undo", names(f.dir), []string{"src/deep/a"})
			f.equal("the text", readFile(f.dir, "src/deep/a"), five)
		}
	}
}
