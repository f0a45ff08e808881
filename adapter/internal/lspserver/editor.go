package lspserver

import (
	"cmp"
	"context"
	"slices"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
)

// An editor gives a turn, of this process or another, its way to the buffers.
type view struct {
	s *server
	// conversation, if set, knows files by the names that they had when its last turn began.
	conversation *conversation
	// onDemand says that the user has asked for these edits, and the editor is running that command.
	onDemand bool
}

// Buffers implements [editor.Editor].
func (e view) Buffers(_ context.Context, root string) (buffers []editor.Buffer, notes []string) {
	root = realPath(root)
	e.s.resolvePaths()
	for _, open := range e.open(root) {
		disk := readFile(open.file)
		switch {
		case disk.holds(open.Text):
			open.Dirty = false
			e.s.locked(func() { open.buffer.baseline = disk })
		case !open.Dirty:
			continue // its file has moved on, and editors are slow to reload
		}
		if open.Dirty && open.UnsafeReason == doubtMissed {
			notes = append(notes, open.Path+": "+doubtMissed)
		}
		// Under two spellings or through a link, one file can be in two buffers.
		switch last := len(buffers) - 1; {
		case last < 0 || buffers[last].Path != open.Path:
			buffers = append(buffers, open.Buffer)
		case open.Dirty && buffers[last].Dirty:
			buffers[last].UnsafeReason = doubtTwice
		case open.Dirty:
			buffers[last] = open.Buffer
		}
	}
	if len(buffers) == 0 && paths.Within(e.s.scratch, root) {
		// The changes to an untitled buffer must not go to its made-up path.
		return []editor.Buffer{{Path: root, Dirty: true, UnsafeReason: doubtClosed}}, nil
	}
	return buffers, notes
}

type openBuffer struct {
	editor.Buffer
	buffer *buffer
	file   string // its path now, whatever the conversation calls it
}

// open returns the buffers at or under root as they are now, in order of their paths.
func (e view) open(root string) []openBuffer {
	e.s.mu.Lock()
	defer e.s.mu.Unlock()
	var open []openBuffer
	for _, b := range e.s.buffers {
		path := b.path
		if e.conversation != nil {
			path = formerPath(path, e.conversation.renames)
		}
		// The cache may lie inside a workspace, but an untitled buffer belongs to none.
		if path == root || paths.Within(root, path) && !b.untitled {
			snapshot := b.snapshot()
			snapshot.Dirty = snapshot.Dirty || path != b.path
			snapshot.Path = path
			open = append(open, openBuffer{snapshot, b, b.path})
		}
	}
	slices.SortFunc(open, func(a, b openBuffer) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.buffer.id, b.buffer.id))
	})
	return open
}

// target returns the buffer that takes the edits to a file, or why there is none.
// If the file is in several, it is the one that Buffers reports.
func (e view) target(path string) (_ *buffer, problem string) {
	all := slices.DeleteFunc(e.open(path), func(open openBuffer) bool { return open.Path != path })
	if len(all) == 0 {
		return nil, doubtClosed
	}
	if len(all) == 1 {
		return all[0].buffer, ""
	}
	disk := readFile(all[0].file)
	dirty := slices.DeleteFunc(slices.Clone(all), func(open openBuffer) bool { return !open.Dirty || disk.holds(open.Text) })
	switch {
	case len(dirty) > 1:
		return nil, doubtTwice
	case len(dirty) == 1:
		return dirty[0].buffer, ""
	}
	current := slices.IndexFunc(all, func(open openBuffer) bool { return disk.holds(open.Text) })
	return all[max(current, 0)].buffer, ""
}
