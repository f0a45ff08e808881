package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
)

// An Extent says how much a command is about.
type Extent string

// The extents.
const (
	Hunk Extent = "hunk"
	File Extent = "file"
	Turn Extent = "turn"
)

// A Focus is where a request was made, with what the user saw there at that moment.
type Focus struct {
	Path  string      // the real one of the document, if it is no page
	Lines *text.Range // nil if the request does not say
	Page  *Page
	View  *View // of the page; nil if the user has edited it

	marks map[string]lineSpan // by key
}

// FocusOn returns the focus in a document, which may be a page, and need not be open.
func (t *Tracker) FocusOn(b buffers.Info, p *Page, lines *text.Range) Focus {
	if p != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		return Focus{Lines: lines, Page: p, View: t.shown(p)}
	}
	f := Focus{Path: b.Path, Lines: lines, marks: map[string]lineSpan{}}
	for _, placed := range t.buffers.PassagesIn(b.ID) {
		f.marks[placed.Key] = lineSpan{placed.First, placed.Last}
	}
	return f
}

// A Wish is what the user asks to keep or to reject. Hunks and Paths, if there are any, take the place of the rest.
type Wish struct {
	Keep   bool
	Extent Extent // "" is the narrowest that the focus allows
	Hunks  []string
	Paths  []string
}

// A Choice is the hunks that a wish comes to.
type Choice struct {
	Session string
	Hunks   []string
	Files   []string // that they are in
	Held    bool
	All     bool // they are all that is held, or all of Turn, with what a diff cannot show
	Turn    int
	Rest    bool // of a file or a turn in which some hunks are kept or edited
	Edited  int  // how many of those are edited
}

// ErrNotMarked says that a wish is for a file or a turn, and finds no mark there.
var ErrNotMarked = errors.New("no change is marked here; see Show changes")

// A notMarked is an [ErrNotMarked] that names the hunk or the path.
type notMarked struct{ error }

func (notMarked) Is(target error) bool { return target == ErrNotMarked }

var errNoHunk = errors.New("there is no hunk here; say file or turn for more")

// Choose finds what a wish means: on a page what that shows, and elsewhere the marks of the latest conversation that has any there.
func (t *Tracker) Choose(state conversation.State, sc conversation.Scope, f Focus, w Wish) (Choice, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f.Page != nil {
		if f.View == nil {
			return Choice{}, ErrEditedPage
		}
		return t.chooseIn(f.Page.session, f.View, f, w)
	}
	marked, err := state.Select(sc, func(c *conversation.Conversation) bool { return t.turns[c.ID].undecided() > 0 })
	if err != nil {
		return Choice{}, err
	}
	var all []hunk
	for _, c := range slices.Backward(marked) {
		v := &View{subject: ofMarks, turn: t.turns[c.ID].number, hunks: t.turns[c.ID].hunks()}
		for i, h := range v.hunks {
			span, placed := f.marks[key(c.ID, h.id)]
			if !placed {
				span = lineSpan{-1, -1}
			}
			v.hunks[i].lines = span
		}
		if choice, err := t.chooseIn(c.ID, v, f, w); err == nil {
			return choice, nil
		}
		all = append(all, v.hunks...)
	}
	switch _, miss := w.pick(all, f); {
	case len(w.Hunks)+len(w.Paths) > 0 && miss != nil:
		return Choice{}, notMarked{miss}
	case len(w.Hunks) == 0 && w.extent(f) == Hunk:
		return Choice{}, errNoHunk
	}
	return Choice{}, ErrNotMarked
}

// ChooseIn is Choose among changes that are neither marked nor on a page.
func (t *Tracker) ChooseIn(session string, v *View, f Focus, w Wish) (Choice, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.chooseIn(session, v, f, w)
}

func (t *Tracker) chooseIn(session string, v *View, f Focus, w Wish) (Choice, error) {
	named, err := w.pick(v.hunks, f)
	if err != nil {
		return Choice{}, err
	}
	choice := Choice{Session: session, Turn: v.turn, Held: v.subject == ofHeld || slices.ContainsFunc(named, hunk.isHeld)}
	chosen := slices.DeleteFunc(slices.Clone(named), func(h hunk) bool {
		return h.isHeld() != choice.Held || h.state == change.Undone || h.state == change.Discarded
	})
	if !choice.Held {
		undecided, edited := t.undecidedOf(session, chosen, w.Keep)
		switch wide := w.extent(f) != Hunk; {
		case w.Keep || v.subject == ofMarks && wide, wide && len(undecided) > 0:
			chosen, choice.Rest, choice.Edited = undecided, len(undecided) < len(chosen), edited
		}
	}
	whole := v.subject == ofHeld || v.subject == ofApplied || v.subject == ofMarks
	choice.All = whole && w.extent(f) == Turn && len(chosen) == len(v.hunks) && (choice.Held || !w.Keep)
	switch {
	case len(chosen) > 0 || choice.All:
	case w.Keep:
		return Choice{}, errors.New("nothing is left to keep here")
	default:
		return Choice{}, errors.New("nothing is left to reject here")
	}
	for _, h := range chosen {
		choice.Hunks, choice.Files = append(choice.Hunks, h.id), append(choice.Files, h.path)
	}
	choice.Files = slices.Compact(choice.Files)
	return choice, nil
}

func (h hunk) isHeld() bool { return h.state.IsHeld() }

// undecidedOf returns those of some applied hunks that are not kept. It counts the ones that
// the user has edited, and so made their own, and leaves them out unless they are wanted.
func (t *Tracker) undecidedOf(session string, hunks []hunk, withEdited bool) (undecided []hunk, edited int) {
	marked := map[string]bool{}
	for _, h := range t.turns[session].hunks() {
		marked[h.id] = !h.kept
	}
	for _, h := range hunks {
		switch {
		case !marked[h.id]:
		case !withEdited && t.buffers.IsEdited(key(session, h.id)):
			edited++
		default:
			undecided = append(undecided, h)
		}
	}
	return undecided, edited
}

func (w Wish) extent(f Focus) Extent {
	switch {
	case len(w.Hunks) > 0:
		return Hunk
	case len(w.Paths) > 0:
		return File
	case w.Extent != "":
		return w.Extent
	case f.Lines != nil:
		return Hunk
	case f.Path != "":
		return File
	}
	return Turn
}

// pick returns the hunks that the wish points at.
func (w Wish) pick(hunks []hunk, f Focus) ([]hunk, error) {
	var tests []func(hunk) bool
	var misses []error
	want := func(test func(hunk) bool, miss error) { tests, misses = append(tests, test), append(misses, miss) }
	for _, id := range w.Hunks {
		want(func(h hunk) bool { return h.id == id }, fmt.Errorf("hunk %s is gone; see Show changes", markup.OneLine(id, markup.MaxLine)))
	}
	for _, path := range w.Paths {
		resolved := buffers.RealPath(path)
		want(func(h hunk) bool {
			return h.path == path || strings.HasPrefix(h.path, strings.TrimSuffix(path, "/")+"/") || paths.Within(resolved, h.real)
		}, fmt.Errorf("%s has no change here", markup.OneLine(path, markup.MaxLine)))
	}
	switch extent := w.extent(f); {
	case len(tests) > 0:
	case extent == Turn:
		return hunks, nil
	case extent == Hunk:
		want(func(h hunk) bool { return f.Lines != nil && h.lines.overlaps(*f.Lines) }, errNoHunk)
	case f.Page != nil:
		want(func(h hunk) bool { return f.Lines != nil && h.file.overlaps(*f.Lines) }, errors.New("put the cursor on a file's changes"))
	default:
		want(func(h hunk) bool { return h.real == f.Path }, ErrNotMarked)
	}
	var picked []hunk
	for _, h := range hunks {
		var fits bool
		for i, test := range tests {
			if test(h) {
				fits, misses[i] = true, nil
			}
		}
		if fits {
			picked = append(picked, h)
		}
	}
	return picked, cmp.Or(misses...)
}
