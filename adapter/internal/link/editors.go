package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace"
)

// Editors returns all the editors that listen in dir, now or later, as one.
// Each file belongs to the editor that has it dirty; if two do, its buffer is
// in doubt and no edit is sent.
func Editors(dir string) workspace.Editor {
	return &editors{dir: dir, known: map[endpoint]*remote{}}
}

type editors struct {
	dir string

	mu    sync.Mutex
	known map[endpoint]*remote
}

// A remote is what one editor last said.
type remote struct {
	stalled bool
	open    map[string]workspace.Buffer // by path; only dirty ones keep their text
}

func (es *editors) Buffers(ctx context.Context, root string) ([]workspace.Buffer, []string) {
	all, err := endpoints(es.dir)
	if err != nil {
		return nil, []string{fmt.Sprintf("Unsaved text in editors was not seen: %v.", err)}
	}
	es.mu.Lock()
	maps.DeleteFunc(es.known, func(at endpoint, _ *remote) bool { return !slices.Contains(all, at) })
	es.mu.Unlock()
	if len(all) == 0 {
		return nil, nil
	}

	var notes []string
	byPath := map[string]workspace.Buffer{}
	for _, r := range each(all, func(at endpoint) reply { return es.ask(ctx, at, root) }) {
		notes = append(notes, r.Notes...)
		for _, b := range r.Buffers {
			switch first, twice := byPath[b.Path]; {
			case !twice, b.Dirty && !first.Dirty:
				byPath[b.Path] = b
			case b.Dirty:
				first.Doubt = dirtyTwice
				byPath[b.Path] = first
				notes = append(notes, fmt.Sprintf("%s has unsaved text in two editors; the agent sees that of one, and changes to it are held.", b.Path))
			}
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b workspace.Buffer) int { return cmp.Compare(a.Path, b.Path) }), notes
}

const dirtyTwice = "it has unsaved text in two editors; save or close it in one"

// ask returns one editor's buffers under root. For an editor that does not
// answer they are the dirty ones that it last reported, in doubt, so that
// nothing is written to the disk underneath them.
func (es *editors) ask(ctx context.Context, at endpoint, root string) reply {
	es.mu.Lock()
	editor := es.known[at]
	if editor == nil {
		editor = &remote{open: map[string]workspace.Buffer{}}
		es.known[at] = editor
	}
	wait := patience
	if editor.stalled {
		wait = shortPatience
	}
	es.mu.Unlock()

	r, err := fetch(ctx, at, root, wait)

	es.mu.Lock()
	defer es.mu.Unlock()
	if ctx.Err() == nil {
		editor.stalled = errors.Is(err, errStalled)
	}
	if err == nil {
		editor.remember(root, r.Buffers)
		return r
	}
	who := at.describe(err)
	r = reply{Notes: []string{"Unsaved text may be missing or out of date: " + who + "."}}
	if errors.Is(err, errGone) {
		delete(es.known, at)
		return r
	}
	for path, b := range editor.open {
		if b.Dirty && paths.Within(root, path) {
			b.Doubt = who
			r.Buffers = append(r.Buffers, b)
		}
	}
	return r
}

func (r *remote) remember(root string, buffers []workspace.Buffer) {
	maps.DeleteFunc(r.open, func(path string, _ workspace.Buffer) bool { return paths.Within(root, path) })
	for _, b := range buffers {
		if !b.Dirty {
			b.Text = ""
		}
		r.open[b.Path] = b
	}
}

// Edit goes to the editor that had the file at the last call of Buffers.
func (es *editors) Edit(ctx context.Context, e workspace.Edit) workspace.Edited {
	at, problem := es.owner(e.Path)
	if problem != "" {
		return workspace.Edited{State: workspace.Held, Reason: problem}
	}
	ctx, cancel := context.WithTimeout(ctx, editTimeout)
	defer cancel()
	greeting, greeted := context.WithTimeout(ctx, patience)
	c, err := dial(greeting, at)
	greeted()
	if err != nil {
		es.mu.Lock()
		if editor := es.known[at]; editor != nil {
			editor.stalled = errors.Is(err, errStalled)
		}
		es.mu.Unlock()
		return workspace.Edited{State: workspace.Held, Reason: at.describe(err)}
	}
	r, err := c.exchange(ctx, request{Edit: &e})
	if err != nil {
		// Had the buffer not moved, the edit would have taken it from base to result.
		return workspace.Edited{
			State: workspace.Unconfirmed, Before: e.Base, After: e.Result,
			Reason: at.describe(errUnconfirmed),
		}
	}
	return r.Edited
}

// owner returns the editor that edits to path go to, or why there is none.
func (es *editors) owner(path string) (at endpoint, problem string) {
	es.mu.Lock()
	defer es.mu.Unlock()
	var dirty, clean []endpoint
	for at, editor := range es.known {
		switch b, open := editor.open[path]; {
		case open && b.Dirty:
			dirty = append(dirty, at)
		case open && !editor.stalled:
			clean = append(clean, at)
		}
	}
	switch {
	case len(dirty) > 1:
		return "", dirtyTwice
	case len(dirty) == 1 && es.known[dirty[0]].stalled:
		return "", dirty[0].describe(errStalled)
	case len(dirty) == 1:
		return dirty[0], ""
	case len(clean) > 0:
		return slices.Min(clean), ""
	}
	return "", "no editor has it open any more"
}
