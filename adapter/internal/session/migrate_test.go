package session

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/workspace"
)

// restore gives the fixture a session that the first release stored, and the files that it left.
// Those under testdata/stored stand for what users have on their disks, so they are never updated.
func (f *fixture) restore(t *testing.T, id string, files map[string]string) {
	f.pool.Close()
	must(t, os.CopyFS(f.pool.store.Path(id), os.DirFS("../../../testdata/stored/format1/"+id)))
	must(t, filepath.WalkDir(f.pool.store.Path(id), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		dir := strings.ReplaceAll(f.dir+string(filepath.Separator), `\`, `\\`)
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("$WORKSPACE/"), []byte(dir)), []byte("$WORKSPACE"), []byte(strings.TrimRight(dir, `/\`)))
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	}))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o644))
	}
	f.pool = f.open()
}

// wantFiles takes "" for a file that is missing.
func (f *fixture) wantFiles(t *testing.T, want map[string]string) {
	t.Helper()
	for name, content := range want {
		if got, _ := os.ReadFile(filepath.Join(f.dir, name)); string(got) != content {
			t.Errorf("%s is %q, want %q", name, got, content)
		}
	}
}

func (f *fixture) wantLog(t *testing.T, id string, want ...string) {
	t.Helper()
	turns, err := f.pool.Log(id)
	must(t, err)
	var got []string
	for _, logged := range turns {
		got = append(got, fmt.Sprint(strings.Fields(logged.Prompt)[0], " ", logged.Changes.Totals().States, " ", logged.TooOld))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the log (-want +got):\n%s", diff)
	}
}

func numbers(replace ...string) (s string) {
	for n := 1; n <= 20; n++ {
		s += fmt.Sprint(n, "\r\n")
	}
	for i := 0; i < len(replace); i += 2 {
		s = strings.Replace(s, "\n"+replace[i]+"\r", "\n"+replace[i+1]+"\r", 1)
	}
	return s
}

// Its first two turns were applied, the third is a proposal, and the fourth is held over that.
func TestHeldChangesAndTheUndoOfFormat1(t *testing.T) {
	const id = "j5pbqt"
	f := newFixture(t, "say hello")
	f.restore(t, id, map[string]string{"a.txt": numbers("10", "ten"), "new.txt": "moved\n", "data.bin": "\x00\x02", "latin.txt": "caf\xe9\n"})
	review := func(action change.Action, sel change.Selection) error {
		f.restart()
		_, err := f.pool.Review(t.Context(), id, workspace.Request{Action: action, Selection: sel})
		return err
	}
	f.wantLog(t, id, "echo map[applied:1] true", "sed map[applied:3] false", "sed map[held:3] false", "echo map[held:3] false")
	if err := review(change.ActionUndo, change.Selection{Turn: 1}); !strings.Contains(fmt.Sprint(err), "turn 1 is too old") {
		t.Errorf("an undo from the first turn gives %v", err)
	}
	held, err := f.pool.Changes(id, change.Selection{})
	must(t, err)
	must(t, review(change.ActionApply, change.Selection{Hunks: []string{held.Files[0].Hunks[1].ID}}))
	must(t, review(change.ActionApply, change.Selection{}))
	all := map[string]string{"a.txt": numbers("2", "two", "10", "ten", "19", "nineteen"), "latin.txt": "caf\xe9\nmore\n", "last.txt": "last\n", "data.bin": "\x00\x02"}
	f.wantFiles(t, all)
	f.wantLog(t, id, "echo map[applied:1] true", "sed map[applied:3] false", "sed map[applied:3] false", "echo map[applied:3] false")
	if err := review(change.ActionUndo, change.Selection{Turn: 4}); !strings.Contains(fmt.Sprint(err), "undo from turn 3") {
		t.Errorf("an undo of one of two turns that were held together gives %v", err)
	}

	must(t, review(change.ActionUndo, change.Selection{Turn: 2}))
	f.wantFiles(t, map[string]string{"a.txt": numbers(), "old.txt": "moved\n", "new.txt": "", "data.bin": "\x00\x01", "latin.txt": "caf\xe9\n", "last.txt": ""})
	must(t, review(change.ActionRedo, change.Selection{}))
	f.wantFiles(t, all)
}

func TestAnUndoOfFormat1InSeveralRecords(t *testing.T) {
	const id = "t2ti42"
	f := newFixture(t, "say hello")
	f.restore(t, id, map[string]string{"x.txt": "written\n", "y.txt": "written\n"})
	_, err := f.pool.Undo(t.Context(), id, nil)
	must(t, err)
	f.wantFiles(t, map[string]string{"x.txt": "", "y.txt": ""})
	f.wantLog(t, id, "write map[undone:2] false")
}
