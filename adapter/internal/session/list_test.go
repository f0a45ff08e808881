package session

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/store"
)

func TestNewestIsTheStartOfTheListWithinTheRoots(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	f := newFixture(t, "say hello", func(c *config.Config) { c.Roots = []string{root} })
	var inside []string
	for i := range 6 {
		rec := store.NewRecord()
		err := f.pool.store.Create(rec)
		must(t, err)
		if rec.Dir = f.dir; i%2 == 0 {
			rec.Dir, inside = root, slices.Insert(inside, 0, rec.ID)
		}
		must(t, f.pool.store.Save(rec))
	}
	damaged := store.NewRecord()
	err := f.pool.store.Create(damaged)
	must(t, err)
	must(t, os.WriteFile(f.pool.store.Path(damaged.ID, "session.jsonl"), []byte("{\n"), 0o600))

	page := f.pool.Newest(2)
	var ids []string
	for _, s := range page.Sessions {
		ids = append(ids, s.ID)
	}
	if !slices.Equal(ids, inside[:2]) || page.Older != 1 || len(page.Warnings) != 1 {
		t.Errorf("the page is %+v, want the first two of %v, one more and a warning", page, inside)
	}
}
