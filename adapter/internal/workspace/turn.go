package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// A Turn is what the user has in hand when a turn begins.
type Turn struct {
	Editor  Editor   // may be nil
	Buffers []Buffer // held by the host, which applies changes to them itself; paths may be relative to Dir
	Focus   *Buffer  // the buffer that an action was asked on
	Files   []string // named in the request
	// Tidy, if set, rewrites the focus after a good turn that changed something.
	Tidy     func(string) string
	ReadOnly bool // refuse writes that would reach the real files
}

// An Ending says what becomes of a turn's changes. By default they are applied.
type Ending struct {
	Discard    string // drop them, for this reason; those held earlier stay held
	Hold       string // hold them, for this reason
	Exposed    bool   // containment did not last, so the agent may have reached the real files
	Unfinished bool   // the turn did not end well, so Tidy is not called
}

type turn struct {
	Turn
	buffers    map[string]buffer  // by real path, as they were when the turn began
	focus      string             // its real path
	held       map[string]*change // from earlier turns
	undoBefore string             // the newest undo record when the turn began
	files      map[string]*tracked
	heads      map[string]string // what each repository had checked out, by its top
}

type buffer struct {
	Buffer
	wins     bool // over the disk
	host     bool
	unlisted bool // open, though the editor does not list it
}

// Begin starts a turn, and returns notes for the user. In the mirror view it
// makes the mirror show the workspace, the unsaved text and the held changes.
func (w *Workspace) Begin(ctx context.Context, request Turn) (notes []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turn = nil
	recovered, err := w.recover(ctx)
	if err != nil {
		return nil, err
	}
	if !w.opts.Direct {
		if err := w.openMirror(ctx); err != nil {
			return nil, err
		}
	}
	t := &turn{Turn: request, undoBefore: w.records.newestUndo(), files: map[string]*tracked{}}
	if notes, err = w.gatherBuffers(ctx, t); err != nil {
		return nil, err
	}
	if t.held, err = w.records.held(); err != nil {
		return nil, err
	}
	if !w.opts.Direct {
		more, err := w.fillMirror(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("cannot bring the mirror up to date: %w", err)
		}
		notes = append(notes, more...)
	}
	w.turn = t
	return append(recovered.Notes, notes...), nil
}

// Finish ends the turn, and applies, holds or discards what the agent changed.
// The context should be one that cancelling the turn does not end.
func (w *Workspace) Finish(ctx context.Context, end Ending) (Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn == nil {
		return Report{}, ErrNoTurn
	}
	defer func() { w.turn = nil }()
	if w.opts.Direct {
		return w.finishDirectly(ctx, end), nil
	}
	return w.finishMirror(ctx, end)
}

// Unsaved returns the buffers of this turn that win over the disk, in order.
func (w *Workspace) Unsaved() []Buffer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn == nil {
		return nil
	}
	var unsaved []Buffer
	for _, path := range slices.Sorted(maps.Keys(w.turn.buffers)) {
		if b := w.turn.buffers[path]; b.Dirty || b.unlisted {
			unsaved = append(unsaved, b.Buffer)
		}
	}
	return unsaved
}

// openBuffers asks an editor, which may be nil, for the buffers that an agent may see.
func (w *Workspace) openBuffers(ctx context.Context, editor Editor) (map[string]buffer, []string) {
	open := map[string]buffer{}
	if editor == nil {
		return open, nil
	}
	root := w.Root()
	if w.opts.File != "" {
		root = w.opts.File
	}
	buffers, notes := editor.Buffers(ctx, root)
	for _, b := range buffers {
		// The file may have been renamed by case, or replaced by a link, since it was opened.
		path, err := sandbox.RealPath(b.Path)
		if err != nil || !paths.Within(root, path) || w.policy.Conceals(w.name(path)) {
			continue
		}
		switch other := open[path]; {
		case other.Dirty && !b.Dirty:
			continue
		case other.Dirty && other.Text != b.Text:
			b.UnsafeReason = "it has different unsaved text in two buffers"
		}
		open[path] = buffer{Buffer: b, wins: b.Dirty}
	}
	return open, notes
}

// currentBuffers returns the buffers of a turn as they are now.
func (w *Workspace) currentBuffers(ctx context.Context, t *turn) (map[string]buffer, []string) {
	open, notes := w.openBuffers(ctx, t.Editor)
	for path, b := range t.buffers {
		if now, listed := open[path]; b.host || b.unlisted && !listed {
			open[path] = b
		} else if listed && b.wins && path == t.focus {
			now.wins = true
			open[path] = now
		}
	}
	return open, notes
}

func (w *Workspace) gatherBuffers(ctx context.Context, t *turn) (notes []string, err error) {
	t.buffers, notes = w.openBuffers(ctx, t.Editor)
	given := slices.Clone(t.Buffers)
	if t.Focus != nil {
		given = append(given, *t.Focus)
	}
	for i, b := range given {
		path, err := w.resolve(&layout{root: w.Root()}, b.Path)
		if isHidden(err) {
			notes = append(notes, fmt.Sprintf("%s is %v, so its text was not passed on.", b.Path, sandbox.ErrHidden))
			continue
		} else if err != nil {
			return nil, err
		}
		b.Path = path
		if i < len(t.Buffers) {
			b.Dirty = true
			t.buffers[path] = buffer{Buffer: b, wins: true, host: true}
			continue
		}
		listed, ok := t.buffers[path]
		if b.UnsafeReason == "" {
			b.UnsafeReason = listed.UnsafeReason
		}
		t.focus, t.buffers[path] = path, buffer{Buffer: b, wins: true, unlisted: !ok && t.Editor != nil}
	}
	return notes, nil
}

// listNote returns a note that ends in a few of the names, or nothing if there are none.
func listNote(lead string, names []string) []string {
	const most = 5
	if len(names) == 0 {
		return nil
	}
	list := strings.Join(names[:min(most, len(names))], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return []string{lead + ": " + list + "."}
}
