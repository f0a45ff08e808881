package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func addSession(t *testing.T, st Store) *Record {
	t.Helper()
	rec := NewRecord()
	err := st.Create(rec)
	must(t, err)
	must(t, st.Save(rec))
	return rec
}

// TestIndexEqualsTheRecords has several bridges save and delete, while the index's own files are lost or damaged.
func TestIndexEqualsTheRecords(t *testing.T) {
	st, r := New(filepath.Join(t.TempDir(), "sessions")), rand.New(rand.NewPCG(1, 1))
	var records []*Record // the newest first
	for range 2 * minUncached {
		records = slices.Insert(records, 0, addSession(t, st))
	}
	indexes := []*Index{NewIndex(st), NewIndex(st), NewIndex(st)}
	for step := range 400 {
		i := r.IntN(len(records))
		switch rec := records[i]; r.IntN(10) {
		case 0, 1:
			records = slices.Insert(records, 0, addSession(t, st))
		case 2:
			must(t, st.Remove(rec.ID))
			records = slices.Delete(records, i, i+1)
		case 3:
			indexes[r.IntN(len(indexes))] = NewIndex(st)
		case 4:
			must(t, os.WriteFile(st.cacheFile(), []byte("damaged"), 0o600))
		case 5:
			must(t, os.WriteFile(st.savedLog(), []byte(strings.Repeat(fmt.Sprintln("full", step), maxSavedLog/6)), 0o600))
		default:
			rec.Dir = fmt.Sprint("/moved/", step)
			must(t, st.Save(rec))
			records = slices.Insert(slices.Delete(records, i, i+1), 0, rec)
		}
		entries, err := indexes[r.IntN(len(indexes))].Entries()
		must(t, err)
		var got, want []string
		for _, e := range entries {
			got = append(got, e.ID+e.Dir)
		}
		for _, rec := range records {
			want = append(want, rec.ID+rec.Dir)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("at step %d:\n%s", step, diff)
		}
	}
}

func TestIndexReadsOnlyRecordsThatHaveChanged(t *testing.T) {
	st := New(filepath.Join(t.TempDir(), "sessions"))
	var rec *Record
	for range minUncached {
		rec = addSession(t, st)
	}
	isListedFirst := func() bool {
		entries, err := NewIndex(st).Entries()
		must(t, err)
		return entries[0].ID == rec.ID
	}
	isListedFirst()

	path := st.Path(rec.ID, recordFile)
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.WriteFile(path, make([]byte, info.Size()), 0o600))
	must(t, os.Chtimes(path, time.Time{}, info.ModTime()))
	if !isListedFirst() {
		t.Error("a record was read though its status is the same")
	}
	must(t, os.Chtimes(path, time.Time{}, info.ModTime().Add(time.Second)))
	if isListedFirst() {
		t.Error("a record was not read though its status has changed")
	}
}
