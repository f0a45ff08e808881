package workspace_test

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
)

// load opens a file, or reloads it. From then on the buffer is dirty only if it differs from what was loaded.
func (e *fakeEditor) load(name string) {
	if e.loaded == nil {
		e.loaded = map[string]string{}
	}
	e.texts[name] = readFile(e.dir, name)
	e.loaded[name] = e.texts[name]
}

// save writes a buffer that was loaded, and remembers that.
func (e *fakeEditor) save(name string) {
	write(e.dir, tree{name: e.texts[name]})
	e.saves = append(e.saves, editor.Save{Path: filepath.Join(e.dir, name), Before: e.loaded[name], After: e.texts[name], At: time.Now()})
	e.loaded[name] = e.texts[name]
}

func (e *fakeEditor) Saves(_ context.Context, _ string, since time.Time) []editor.Save {
	return slices.DeleteFunc(slices.Clone(e.saves), func(s editor.Save) bool { return s.At.Before(since) })
}

// compareWithLoaded gives a buffer the state that a real editor would, and reports whether that lists it.
func (e *fakeEditor) compareWithLoaded(name string, b *editor.Buffer) bool {
	loaded, ok := e.loaded[name]
	if ok {
		b.Dirty, b.InStep = !text.Same(loaded, b.Text), loaded == readFile(e.dir, name)
	}
	if b.Dirty && !b.InStep {
		b.Loaded = loaded
	}
	return !ok || b.Dirty || b.InStep
}
