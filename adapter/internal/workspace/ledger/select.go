package ledger

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// A unit is one file of a report or a diff: a change, or both halves of a rename.
type unit struct {
	Change        // of a rename, with the old file as Base
	from   string // the old path of a rename
}

// units makes one of the two halves of each rename that have fared alike.
func units(changes []*Change) []unit {
	from, folded := Renames(changes), map[*Change]bool{}
	for to, old := range from {
		folded[old] = old.State == to.State || old.IsHeld() && to.IsHeld()
	}
	all := make([]unit, 0, len(changes))
	for _, c := range changes {
		if old := from[c]; folded[old] {
			u := unit{*c, old.Path}
			if u.Base = old.Base; old.State == change.Conflict {
				u.State, u.Reason = old.State, old.Reason
			}
			all = append(all, u)
		} else if !folded[c] {
			all = append(all, unit{Change: *c})
		}
	}
	return all
}

func (u unit) paths() []string {
	if u.from != "" {
		return []string{u.Path, u.from}
	}
	return []string{u.Path}
}

// hunksOf returns a unit's hunks, or nil if it can only be taken whole.
func (l *Ledger) hunksOf(u unit) *text.Diff {
	if u.from != "" || u.tangled || !IsText(u.Base) || !IsText(u.Result) || u.Base.Data == u.Result.Data {
		return nil
	}
	return text.NewDiff(l.display(u.Path), u.Base.Text(), u.Result.Text())
}

// wholeID returns the id of the one hunk of a unit that can only be taken whole.
func (l *Ledger) wholeID(u unit) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", l.display(u.Path))
	for _, c := range []disk.Content{u.Base, u.Result} {
		fmt.Fprintf(sum, "%s %o %d %s", c.Type, c.Perm&^0o022, len(c.Data), c.Data) // alike under Windows and any usual umask
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// A picker finds a selection's paths and hunks among changes.
type picker struct {
	ledger *Ledger
	paths  map[string]bool // real; true once a change has been found there
	ids    []string        // not found yet
}

// newPicker refuses a path at which none of the pieces and ignored files lie. Among describes those, as in "held change".
func (l *Ledger) newPicker(sel change.Selection, pieces []piece, sets Ignored, among string) (*picker, error) {
	p := &picker{ledger: l, paths: map[string]bool{}, ids: slices.Compact(slices.Sorted(slices.Values(sel.Hunks)))}
	if len(sel.Paths) == 0 {
		return p, nil
	}
	changed, known := sets.topPaths(), map[string]bool{}
	for _, piece := range pieces {
		changed = append(changed, string(piece.Path))
	}
	for _, path := range changed {
		for ; !known[path]; path = filepath.Dir(path) {
			known[path] = true
		}
	}
	for _, given := range sel.Paths {
		meanings := l.meaningsOf(given, sel.Dir)
		i := slices.IndexFunc(meanings, func(path string) bool { return known[path] })
		if i < 0 {
			return nil, refusef("no %s is at the path %q", among, phrase.Title(given))
		}
		p.paths[meanings[i]] = false
	}
	return p, nil
}

// meaningsOf returns the real paths that a given one may stand for, the likeliest first.
func (l *Ledger) meaningsOf(given, dir string) (meanings []string) {
	var spelt []string
	switch {
	case given == "":
	case filepath.IsAbs(given):
		spelt = []string{filepath.Clean(given)}
	case dir != "":
		spelt = []string{filepath.Join(dir, given), filepath.Join(l.dir, given)}
	default:
		spelt = []string{filepath.Join(l.dir, given)}
	}
	for _, path := range spelt { // the last name may be a link that was changed, or that leads to the change
		parent, _ := sandbox.RealPath(filepath.Dir(path))
		followed, _ := sandbox.RealPath(path)
		meanings = append(meanings, path, filepath.Join(parent, filepath.Base(path)), followed)
	}
	return meanings
}

// covers reports whether a real path is one of the selection's, or lies below one.
func (p *picker) covers(path string) (covered bool) {
	for below := ""; path != below; below, path = path, filepath.Dir(path) {
		if _, ok := p.paths[path]; ok {
			p.paths[path], covered = true, true
		}
	}
	return covered
}

// coversIgnored reports whether the selection has all of some ignored files, which cannot be taken in part.
func (p *picker) coversIgnored(sets Ignored) bool {
	tops := sets.topPaths()
	return len(tops) > 0 && !slices.ContainsFunc(tops, func(path string) bool { return !p.covers(path) })
}

// narrow leaves out the pieces that cannot be selected, so that they are never read. Any that may be half of a rename stay.
func (p *picker) narrow(pieces []piece) []piece {
	if len(p.ids) > 0 {
		return pieces
	}
	comeOrGo, wanted, mayBeRenamed := map[part]bool{}, map[part]bool{}, false
	for _, piece := range pieces {
		comeOrGo[piece.Path] = comeOrGo[piece.Path] || piece.Base.Type == disk.None || piece.Result.Type == disk.None
		wanted[piece.Path] = p.covers(string(piece.Path))
		mayBeRenamed = mayBeRenamed || comeOrGo[piece.Path] && wanted[piece.Path]
	}
	return slices.DeleteFunc(slices.Clone(pieces), func(piece piece) bool { return !wanted[piece.Path] && (!mayBeRenamed || !comeOrGo[piece.Path]) })
}

// A pick is what is selected of a unit.
type pick struct {
	unit
	diff  *text.Diff  // nil if it is selected whole
	hunks []text.Hunk // some of those of diff, and not all
}

func (p pick) has(id string) bool {
	return p.diff == nil || slices.ContainsFunc(p.hunks, func(h text.Hunk) bool { return h.ID == id })
}

// narrowed returns the unit with no more than the selected hunks.
func (p pick) narrowed() unit {
	if p.diff != nil {
		p.Result = p.Base.WithText(p.diff.Apply(p.hunks...))
	}
	return p.unit
}

// pick returns what is selected of the changes.
func (p *picker) pick(changes []*Change) (picks []pick) {
	for _, u := range units(changes) {
		whole, chosen := p.covers(u.Path), pick{unit: u}
		whole = u.from != "" && p.covers(u.from) || whole
		if len(p.ids) > 0 {
			whole = p.findHunks(&chosen) || whole
		}
		if whole {
			picks = append(picks, pick{unit: u})
		} else if len(chosen.hunks) > 0 {
			picks = append(picks, chosen)
		}
	}
	return picks
}

// findHunks gives a pick those of its hunks that are selected, and reports whether that is all of them.
func (p *picker) findHunks(chosen *pick) (all bool) {
	if chosen.diff = p.ledger.hunksOf(chosen.unit); chosen.diff == nil {
		i := slices.Index(p.ids, p.ledger.wholeID(chosen.unit))
		if i >= 0 {
			p.ids = slices.Delete(p.ids, i, i+1)
		}
		return i >= 0
	}
	found := map[string]bool{}
	p.ids = slices.DeleteFunc(p.ids, func(id string) bool {
		h, ok := chosen.diff.Find(id)
		if ok && !found[h.ID] {
			found[h.ID], chosen.hunks = true, append(chosen.hunks, h)
		}
		return ok
	})
	return len(found) == len(chosen.diff.Hunks)
}

// checkFound refuses the hunks that have not been found.
func (p *picker) checkFound(among string) error {
	if len(p.ids) == 0 {
		return nil
	}
	names := make([]string, len(p.ids))
	for i, id := range p.ids {
		names[i] = fmt.Sprintf("%q", phrase.Title(id))
	}
	return refusef("no %s has the hunk %s; show the changes again for the current ids", among, phrase.Some(names, 5))
}

// A SelectionError is an [ErrSelection] with a text of its own.
type SelectionError string

func refusef(format string, args ...any) error { return SelectionError(fmt.Sprintf(format, args...)) }

func (e SelectionError) Error() string { return string(e) }
func (e SelectionError) Unwrap() error { return ErrSelection }
