package session

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/workspace"
)

// The files under testdata/stored were written by the program. They stand for what users have
// on their disks, so they are never updated.
func TestFormat1Opens(t *testing.T) {
	const id = "tnfe2v"
	f := newFixture(t, "say $session", func(c *config.Config) { c.Agents["demo"] = c.Agents["fake"] })
	f.pool.Close()
	must(t, os.CopyFS(f.pool.store.dir, os.DirFS("../../../testdata/stored/format1")))
	for _, name := range []string{recordFile, "changes/held.json", "changes/undo-00000001.json"} {
		data, err := os.ReadFile(f.pool.store.path(id, name))
		must(t, err)
		must(t, os.WriteFile(f.pool.store.path(id, name), bytes.ReplaceAll(data, []byte("$WORKSPACE"), []byte(f.dir)), 0o600))
	}
	must(t, os.WriteFile(filepath.Join(f.dir, "a.txt"), []byte("ONE\ntwo\nthree\n"), 0o644))
	f.pool = f.open()

	if list, warnings := f.pool.List(); len(list) != 1 || list[0].Held != 1 || list[0].Status != Done || warnings != nil {
		t.Errorf("List gives %+v and %q", list, warnings)
	}
	last, err := f.pool.Turn(id)
	must(t, err)
	if res := last.Result(); !strings.HasPrefix(res.Answer, `I replaced "two"`) || len(res.Changes) != 1 {
		t.Errorf("the last turn is %+v", res)
	}
	_, err = f.pool.Undo(t.Context(), id, nil)
	must(t, err)
	_, err = f.pool.Apply(t.Context(), id, workspace.ApplyOptions{})
	must(t, err)
	if got := f.fileA(); got != "one\nTWO\nthree\n" {
		t.Errorf("after the undo and the apply, the file is %q", got)
	}
	if res := f.run(Done, Request{Session: id, Prompt: "go on"}); res.Answer != "K2SEOGQYRA46BYGUA4VSCX24EL" {
		t.Errorf("the follow-up went to conversation %q", res.Answer)
	}
}

func TestADamagedRecordCostsOneSession(t *testing.T) {
	for name, c := range map[string]struct{ record, says string }{
		"empty":           {"", "damaged"},
		"cut short":       {`{"format":1,"id":`, "damaged"},
		"another's":       {`{"format":1,"id":"aaaaaa"}`, "damaged"},
		"of a later kind": {`{"format":2,"id":7}`, "upgrade"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "say hello")
			damaged, whole := f.run(Done, Request{Prompt: "go"}).Session, f.run(Done, Request{Prompt: "go"}).Session
			must(t, os.WriteFile(f.pool.store.path(damaged, recordFile), []byte(c.record+"\n"), 0o600))
			f.restart()

			list, warnings := f.pool.List()
			if len(list) != 1 || list[0].ID != whole || len(warnings) != 1 || !strings.Contains(warnings[0], c.says) {
				t.Errorf("List gives %+v and %q", list, warnings)
			}
			must(t, f.pool.Delete(t.Context(), damaged))
			if _, err := f.pool.Turn(damaged); !errors.Is(err, ErrUnknownSession) {
				t.Errorf("the deleted session gives %v", err)
			}
		})
	}
}

func TestASaveThatIsCutShortLeavesTheEarlierRecord(t *testing.T) {
	st := store{t.TempDir()}
	id, err := st.create()
	must(t, err)
	rec := &record{Format: format, ID: id}
	for rec.Questions = 1; rec.Questions <= 1000; rec.Questions++ {
		must(t, st.save(rec))
		data, err := os.ReadFile(st.path(id, recordFile))
		must(t, err)
		if rec.Questions%400 == 0 {
			must(t, os.WriteFile(st.path(id, recordFile), append(data, `{"format":1,"id`...), 0o600))
		}
		if got, err := st.load(id); err != nil || got.Questions != rec.Questions || len(data) > 2*maxRecords {
			t.Fatalf("save %d gives %+v, %v, in %d bytes", rec.Questions, got, err, len(data))
		}
	}
}

func TestLastLineOfAnyLength(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	for _, length := range []int{0, 1, 2046, 2047, 2048, 100_000} {
		want := strings.Repeat("x", length)
		for _, before := range []string{"", "old\n", strings.Repeat("old\n", 5000)} {
			for _, unfinished := range []string{"", "cut", strings.Repeat("cut", 5000)} {
				must(t, os.WriteFile(path, []byte(before+want+"\n"+unfinished), 0o600))
				if got, err := lastLine(path); string(got) != want || err != nil {
					t.Errorf("a line of %d bytes between %d and %d: got %d bytes, %v", length, len(before), len(unfinished), len(got), err)
				}
			}
		}
	}
}

func TestSessionsExpire(t *testing.T) {
	f := newFixture(t, "say hello")
	old, recent := f.run(Done, Request{Prompt: "go"}).Session, f.run(Done, Request{Prompt: "go"}).Session
	f.pool.Close()
	for id, age := range map[string]time.Duration{old: retention + time.Hour, recent: retention - time.Hour} {
		must(t, os.Chtimes(f.pool.store.path(id, recordFile), time.Time{}, time.Now().Add(-age)))
	}
	if list, _ := f.open().List(); len(list) != 1 || list[0].ID != recent {
		t.Errorf("List gives %+v, want only %s", list, recent)
	}
}

func TestAnIDIsNeverAPath(t *testing.T) {
	f := newFixture(t, "say hello")
	id := f.run(Done, Request{Prompt: "go"}).Session
	for _, bad := range []string{"", ".", "../../", "a/../.", "./" + id, id + "/."} {
		if err := f.pool.Delete(t.Context(), bad); !errors.Is(err, ErrUnknownSession) {
			t.Errorf("Delete(%q) gives %v", bad, err)
		}
	}
}

func TestStoredFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	f := newFixture(t, "obey")
	id := f.run(Done, Request{Prompt: "put a.txt applied"}).Session
	f.run(Done, Request{Session: id, Prompt: "put b.txt held", Edits: EditsPropose})
	must(t, filepath.WalkDir(f.pool.store.dir, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
