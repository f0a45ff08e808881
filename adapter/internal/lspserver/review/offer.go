package review

import (
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
)

// An Offer is a wish that would come to something.
type Offer struct {
	Wish
	Choice
}

// Offers returns what can be kept or rejected at a focus, the narrowest first. Marks that are switched off offer nothing,
// and neither do all held changes together, which are applied and discarded as ever.
func (t *Tracker) Offers(state conversation.State, sc conversation.Scope, f Focus) (offers []Offer) {
	if f.Page == nil && t.isHidden() {
		return nil
	}
	for _, extent := range []Extent{Hunk, File, Turn} {
		for _, keep := range []bool{true, false} {
			w := Wish{Keep: keep, Extent: extent}
			choice, err := t.Choose(state, sc, f, w)
			if err == nil && (extent != Turn || !choice.Held && (f.View == nil || f.View.subject == ofApplied)) {
				offers = append(offers, Offer{w, choice})
			}
		}
	}
	return offers
}

func (t *Tracker) isHidden() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hidden
}

// TurnAt returns the turn that the focus is on in a page of history, or 0. It says
// whether that has a diff, and whether anything of it or of a later turn is applied.
func (f Focus) TurnAt() (number int, changed, standing bool) {
	if f.View == nil || f.Lines == nil {
		return 0, false, false
	}
	for _, t := range f.View.turns {
		if standing = standing || t.standing; t.lines.overlaps(*f.Lines) {
			return t.number, t.changed, standing && t.changed
		}
	}
	return 0, false, false
}

// Hover returns in Markdown the whole hunk whose mark the focus is on, or "".
func (t *Tracker) Hover(f Focus) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hidden {
		return ""
	}
	for _, m := range t.turns {
		file := slices.IndexFunc(m.files, func(d change.FileDiff) bool { return d.Real == f.Path })
		if file < 0 {
			continue
		}
		for _, h := range m.files[file].Hunks {
			if span, placed := f.marks[key(m.session, h.ID)]; placed && !h.Whole && span.overlaps(*f.Lines) {
				return markup.Fenced("diff", validText(h.Patch))
			}
		}
	}
	return ""
}
