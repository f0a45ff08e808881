package buffers

import (
	"context"
	"slices"
	"time"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
)

// maxSavedBytes bounds the text of the saves that are remembered. The newest one always is.
const maxSavedBytes = 16 << 20

// A saveLog has the user's latest saves, the oldest first. The store's lock guards it.
type saveLog struct {
	saves []editor.Save
	bytes int
}

func (l *saveLog) add(path string, before, after file) {
	if after.info == nil {
		return
	}
	l.saves = append(l.saves, editor.Save{Path: path, Before: before.text, After: after.text, At: time.Now()})
	l.bytes += len(path) + len(before.text) + len(after.text)
	for l.bytes > maxSavedBytes && len(l.saves) > 1 {
		oldest := l.saves[0]
		l.bytes -= len(oldest.Path) + len(oldest.Before) + len(oldest.After)
		l.saves = slices.Delete(l.saves, 0, 1)
	}
}

// Saves implements [editor.SaveLog].
func (v View) Saves(_ context.Context, root string, since time.Time) (saves []editor.Save) {
	root = RealPath(root)
	v.store.locked(func() {
		for _, save := range v.store.saved.saves {
			if !save.At.Before(since) && paths.Within(root, save.Path) {
				saves = append(saves, save)
			}
		}
	})
	return saves
}
