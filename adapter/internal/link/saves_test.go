package link

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/editor"
)

type savingEditor struct {
	fakeEditor
	save editor.Save
}

func (s *savingEditor) Saves(_ context.Context, _ string, since time.Time) []editor.Save {
	if s.save.At.Before(since) {
		return nil
	}
	return []editor.Save{s.save}
}

func TestSavesOfAllEditorsComeInOrder(t *testing.T) {
	dir := t.TempDir()
	var saves []editor.Save
	for second := range int64(4) {
		saves = append(saves, editor.Save{Path: fileA, Before: "1", After: "2", At: time.Unix(second, 0)})
		listen(t, dir, &savingEditor{save: saves[second]})
	}
	share(t, dir)
	linked := Editors(dir)
	linked.Buffers(t.Context(), root)
	if diff := cmp.Diff(saves[1:], linked.(editor.SaveLog).Saves(t.Context(), root, saves[1].At)); diff != "" {
		t.Error(diff)
	}
}
