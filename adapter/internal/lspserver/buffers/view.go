package buffers

import (
	"cmp"
	"context"
	"slices"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
)

// A View gives a turn, of this process or another, its way to the buffers. It implements [editor.Editor].
type View struct {
	store *Store
	// Files under dir are known by the names that they had when the view was made, after so many renames.
	dir      string
	renames  int
	onDemand bool
}

// View returns a view for a turn that works in dir. With no dir, files have the names that they have at the time.
func (s *Store) View(dir string) View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return View{store: s, dir: dir, renames: len(s.renames)}
}

// OnDemand returns the view for edits that the user has asked for, while the editor runs that command.
func (v View) OnDemand() View {
	v.onDemand = true
	return v
}

// Edit implements [editor.Editor].
func (v View) Edit(ctx context.Context, e editor.Edit) editor.Edited {
	return v.EditAnnounced(ctx, e, unannounced)
}

func unannounced(editor.Edited) bool { return true }

// EditAnnounced is Edit for a caller in another process, as the link's Announcer describes it.
func (v View) EditAnnounced(ctx context.Context, e editor.Edit, announce func(editor.Edited) bool) editor.Edited {
	s := v.store
	b, problem := v.target(RealPath(e.Path))
	switch {
	case s.client.Context().Err() != nil:
		return held(reasonQuit)
	case b == nil:
		return held(problem)
	case s.client.EditsOnDemand && !v.onDemand:
		return held(reasonOnDemand)
	case s.client.Behind():
		return held(reasonNotReading)
	}
	if v.onDemand {
		s.locked(func() { b.menu = menuGuess{} }) // the user has left it to give this command
	}
	return (&delivery{Edit: e, store: s, to: b, announce: announce}).run(ctx)
}

// Buffers implements [editor.Editor].
func (v View) Buffers(_ context.Context, root string) (buffers []editor.Buffer, notes []string) {
	root = RealPath(root)
	v.store.resolvePaths()
	for _, open := range v.open(root) {
		disk := readFile(open.file)
		switch {
		case disk.holds(open.Text):
			open.Dirty = false
			v.store.locked(func() { open.buffer.baseline = disk })
		case !open.Dirty:
			continue // its file has moved on, and editors are slow to reload
		case disk.info != nil && disk.text == open.loaded:
			open.InStep = true
		default:
			open.Loaded = open.loaded
		}
		if open.Dirty && open.UnsafeReason == unsafeMissed {
			notes = append(notes, open.Path+": "+unsafeMissed)
		}
		// Under two spellings or through a link, one file can be in two buffers.
		switch last := len(buffers) - 1; {
		case last < 0 || buffers[last].Path != open.Path:
			buffers = append(buffers, open.Buffer)
		case open.Dirty && buffers[last].Dirty:
			buffers[last].UnsafeReason = unsafeTwice
		case open.Dirty:
			buffers[last] = open.Buffer
		}
	}
	if len(buffers) == 0 && paths.Within(v.store.dir, root) {
		// The changes to an untitled buffer must not go to its made-up path.
		return []editor.Buffer{{Path: root, Dirty: true, UnsafeReason: unsafeClosed}}, nil
	}
	return buffers, notes
}

type openBuffer struct {
	editor.Buffer
	buffer *buffer
	file   string // its path now, whatever the view calls it
	loaded string // its baseline
}

// open returns the buffers at or under root as they are now, in order of their paths.
func (v View) open(root string) []openBuffer {
	v.store.mu.Lock()
	defer v.store.mu.Unlock()
	renames := v.since()
	var open []openBuffer
	for _, b := range v.store.buffers {
		path := formerPath(b.Path, renames)
		// The cache may lie inside a workspace, but an untitled buffer belongs to none.
		if path == root || paths.Within(root, path) && !b.Untitled {
			snapshot := b.content()
			snapshot.Dirty = snapshot.Dirty || path != b.Path
			snapshot.Path = path
			open = append(open, openBuffer{snapshot, b, b.Path, b.baseline.text})
		}
	}
	slices.SortFunc(open, func(a, b openBuffer) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.buffer.ID, b.buffer.ID))
	})
	return open
}

// target returns the buffer that takes the edits to a file, or why there is none.
// If the file is in several, it is the one that Buffers reports.
func (v View) target(path string) (_ *buffer, problem string) {
	all := slices.DeleteFunc(v.open(path), func(open openBuffer) bool { return open.Path != path })
	if len(all) == 0 {
		return nil, unsafeClosed
	}
	if len(all) == 1 {
		return all[0].buffer, ""
	}
	disk := readFile(all[0].file)
	dirty := slices.DeleteFunc(slices.Clone(all), func(open openBuffer) bool { return !open.Dirty || disk.holds(open.Text) })
	switch {
	case len(dirty) > 1:
		return nil, unsafeTwice
	case len(dirty) == 1:
		return dirty[0].buffer, ""
	}
	current := slices.IndexFunc(all, func(open openBuffer) bool { return disk.holds(open.Text) })
	return all[max(current, 0)].buffer, ""
}

// resolvePaths brings the buffers' paths up to date. Since a buffer was opened,
// its file may have been made or renamed in another case, or a link may have changed.
func (s *Store) resolvePaths() {
	for _, info := range s.All() {
		if path := FilePath(string(info.URI)); !info.Untitled && path != info.Path {
			s.with(info.ID, func(b *buffer) { b.Path = path })
		}
	}
}
