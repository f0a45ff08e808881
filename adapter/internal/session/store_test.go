package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

func TestFormat1Opens(t *testing.T) {
	const id = "tnfe2v"
	f := newFixture(t, "say $session", func(c *config.Config) { c.Agents["demo"] = c.Agents["fake"] })
	f.restore(t, id, map[string]string{"a.txt": "ONE\ntwo\nthree\n"})

	if list, warnings := f.pool.List(); len(list) != 1 || list[0].Held != 1 || list[0].Status != turn.Done || warnings != nil {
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
	if res := f.run(turn.Done, Request{Session: id, Prompt: "go on"}); res.Answer != "K2SEOGQYRA46BYGUA4VSCX24EL" || res.Turn != 3 || len(res.Notes) > 0 {
		t.Errorf("the follow-up gave %+v", res)
	}
	if text, _, err := f.pool.Transcript(id, 0, 1<<20); err != nil || !strings.Contains(text, `I replaced "two"`) {
		t.Errorf("the transcript is now %q, %v", text, err)
	}
}

func TestADamagedRecordCostsOneSession(t *testing.T) {
	for name, c := range map[string]struct{ record, says string }{
		"empty":           {"", "damaged"},
		"cut short":       {`{"format":1,"id":`, "damaged"},
		"another's":       {`{"format":1,"id":"aaaaaa"}`, "damaged"},
		"of a later kind": {`{"format":3,"id":7}`, "upgrade"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "say hello")
			damaged, whole := f.run(turn.Done, Request{Prompt: "go"}).Session, f.run(turn.Done, Request{Prompt: "go"}).Session
			must(t, os.WriteFile(f.pool.store.Path(damaged, "session.jsonl"), []byte(c.record+"\n"), 0o600))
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

func TestSessionsExpire(t *testing.T) {
	f := newFixture(t, "say hello")
	old, recent := f.run(turn.Done, Request{Prompt: "go"}).Session, f.run(turn.Done, Request{Prompt: "go"}).Session
	f.pool.Close()
	for id, age := range map[string]time.Duration{old: retention + time.Hour, recent: retention - time.Hour} {
		must(t, os.Chtimes(f.pool.store.Path(id, "session.jsonl"), time.Time{}, time.Now().Add(-age)))
	}
	if list, _ := f.open().List(); len(list) != 1 || list[0].ID != recent {
		t.Errorf("List gives %+v, want only %s", list, recent)
	}
}

func TestAnIDIsNeverAPath(t *testing.T) {
	f := newFixture(t, "say hello")
	id := f.run(turn.Done, Request{Prompt: "go"}).Session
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
	id := f.run(turn.Done, Request{Prompt: "put a.txt applied"}).Session
	f.run(turn.Done, Request{Session: id, Prompt: "put b.txt held", Edits: EditsPropose})
	must(t, filepath.WalkDir(f.pool.store.Path(""), func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
