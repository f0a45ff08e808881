package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
)

// Editors returns all the editors that listen in dir, now or later, as one.
// Each file belongs to the editor that has it dirty; if two do, its buffer is
// in doubt and no edit is sent.
func Editors(dir string) editor.Editor {
	return &editors{dir: dir, editTimeout: editTimeout, replyTimeout: replyTimeout, known: map[endpoint]*remote{}}
}

type editors struct {
	dir                       string
	editTimeout, replyTimeout time.Duration

	mu    sync.Mutex
	known map[endpoint]*remote
}

// A remote is what one editor last said.
type remote struct {
	stalled bool
	open    map[string]editor.Buffer // by path; only dirty ones keep their text
}

func (es *editors) Buffers(ctx context.Context, root string) ([]editor.Buffer, []string) {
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
	byPath := map[string]editor.Buffer{}
	for _, r := range each(all, func(at endpoint) reply { return es.ask(ctx, at, root) }) {
		notes = append(notes, r.Notes...)
		for _, b := range r.Buffers {
			switch first, twice := byPath[b.Path]; {
			case !twice, b.Dirty && !first.Dirty:
				byPath[b.Path] = b
			case b.Dirty:
				first.UnsafeReason = dirtyTwice
				byPath[b.Path] = first
				notes = append(notes, fmt.Sprintf("%s has unsaved text in two editors; the agent sees that of one, and changes to it are held.", b.Path))
			}
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b editor.Buffer) int { return cmp.Compare(a.Path, b.Path) }), notes
}

const (
	dirtyTwice    = "it has unsaved text in two editors; save or close it in one"
	reasonStopped = "the edit was stopped before it was sent"
)

// ask returns one editor's buffers under root. For an editor that does not
// answer they are the dirty ones that it last reported, in doubt, so that
// nothing is written to the disk underneath them.
func (es *editors) ask(ctx context.Context, at endpoint, root string) reply {
	es.mu.Lock()
	linked := es.known[at]
	if linked == nil {
		linked = &remote{open: map[string]editor.Buffer{}}
		es.known[at] = linked
	}
	wait := patience
	if linked.stalled {
		wait = shortPatience
	}
	es.mu.Unlock()

	r, err := fetch(ctx, at, request{Root: root}, wait)

	es.mu.Lock()
	defer es.mu.Unlock()
	if ctx.Err() == nil {
		linked.stalled = errors.Is(err, errStalled)
	}
	if err == nil {
		linked.remember(root, r.Buffers)
		return r
	}
	who := at.describe(err)
	r = reply{Notes: []string{"Unsaved text may be missing or out of date: " + who + "."}}
	if errors.Is(err, errGone) {
		delete(es.known, at)
		return r
	}
	for path, b := range linked.open {
		if b.Dirty && paths.Within(root, path) {
			b.UnsafeReason = who
			r.Buffers = append(r.Buffers, b)
		}
	}
	return r
}

func (r *remote) remember(root string, buffers []editor.Buffer) {
	maps.DeleteFunc(r.open, func(path string, _ editor.Buffer) bool { return paths.Within(root, path) })
	for _, b := range buffers {
		if !b.Dirty {
			b.Text = ""
		}
		r.open[b.Path] = b
	}
}

// Edit goes to the editor that had the file at the last call of Buffers.
func (es *editors) Edit(ctx context.Context, e editor.Edit) editor.Edited {
	at, problem := es.owner(e.Path)
	if problem != "" {
		return editor.Edited{State: change.Held, Reason: problem}
	}
	greeting, greeted := context.WithTimeout(ctx, patience)
	c, err := dial(greeting, at)
	greeted()
	switch {
	case err != nil && ctx.Err() != nil:
		return editor.Edited{State: change.Held, Reason: reasonStopped}
	case err != nil:
		return editor.Edited{State: change.Held, Reason: es.failed(at, err)}
	}
	ctx, cancel := context.WithTimeout(ctx, es.editTimeout)
	defer cancel()
	edited, err := c.edit(ctx, e, es.replyTimeout)
	if err != nil {
		edited.Reason = es.failed(at, at.diagnose())
		if edited.State == change.Unconfirmed {
			edited.Reason += ", and may have made the edit"
		}
	}
	return edited
}

// failed notes that an editor did not answer, and words why.
func (es *editors) failed(at endpoint, problem error) string {
	es.mu.Lock()
	defer es.mu.Unlock()
	if linked := es.known[at]; linked != nil {
		linked.stalled = errors.Is(problem, errStalled)
	}
	return at.describe(problem)
}

// owner returns the editor that edits to path go to, or why there is none.
func (es *editors) owner(path string) (at endpoint, problem string) {
	es.mu.Lock()
	defer es.mu.Unlock()
	var dirty, clean []endpoint
	for at, linked := range es.known {
		switch b, open := linked.open[path]; {
		case open && b.Dirty:
			dirty = append(dirty, at)
		case open && !linked.stalled:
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
