package workspace

import (
	"context"
	"fmt"
	"slices"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/sandbox"
)

// openBuffers asks an editor, which may be nil, for the buffers that an agent may see.
func (s *scope) openBuffers(ctx context.Context, ed editor.Editor) (ledger.Buffers, []string) {
	open := ledger.Buffers{}
	if ed == nil {
		return open, nil
	}
	root := s.layout.Load().root
	if s.file != "" {
		root = s.file
	}
	buffers, notes := ed.Buffers(ctx, root)
	for _, b := range buffers {
		// The file may have been renamed by case, or replaced by a link, since it was opened.
		path, err := sandbox.RealPath(b.Path)
		if err != nil || !paths.Within(root, path) || s.policy.Conceals(s.name(path)) {
			continue
		}
		switch other := open[path]; {
		case other.Dirty && !b.Dirty:
			continue
		case other.Dirty && other.Text != b.Text:
			b.UnsafeReason = "it has different unsaved text in two buffers"
		}
		open[path] = ledger.Buffer{Buffer: b, OverridesDisk: b.Dirty}
	}
	return open, notes
}

// currentBuffers returns the buffers of a turn as they are now.
func (s *scope) currentBuffers(ctx context.Context, t *turn) (ledger.Buffers, []string) {
	open, notes := s.openBuffers(ctx, t.Editor)
	for path, b := range t.buffers {
		if now, listed := open[path]; b.Host || b.Unlisted && !listed {
			open[path] = b
		} else if listed && b.OverridesDisk && path == t.focus {
			now.OverridesDisk = true
			open[path] = now
		}
	}
	return open, notes
}

func (s *scope) gatherBuffers(ctx context.Context, t *turn) (notes []string, err error) {
	t.buffers, notes = s.openBuffers(ctx, t.Editor)
	given := slices.Clone(t.Buffers)
	if t.Focus != nil {
		given = append(given, *t.Focus)
	}
	for i, b := range given {
		path, err := s.resolve(&layout{root: s.layout.Load().root}, b.Path)
		if isHidden(err) {
			notes = append(notes, fmt.Sprintf("%s is %v, so its text was not passed on.", b.Path, sandbox.ErrHidden))
			continue
		} else if err != nil {
			return nil, err
		}
		b.Path = path
		if i < len(t.Buffers) {
			b.Dirty = true
			t.buffers[path] = ledger.Buffer{Buffer: b, OverridesDisk: true, Host: true}
			continue
		}
		listed, ok := t.buffers[path]
		if b.UnsafeReason == "" {
			b.UnsafeReason = listed.UnsafeReason
		}
		t.focus, t.buffers[path] = path, ledger.Buffer{Buffer: b, OverridesDisk: true, Unlisted: !ok && t.Editor != nil}
	}
	return notes, nil
}
