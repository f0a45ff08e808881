package text

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Diff is the change to one file, as the hunks that [Unified] shows.
type Diff struct {
	Hunks []Hunk

	old       string
	byContent map[string][]int // the indexes of the hunks whose id starts so
	// oldSum and newSum are digests of the whole texts, which only identical hunks need.
	oldSum, newSum func() string
}

// A Hunk is one section of a unified diff.
type Hunk struct {
	// ID is made from the path and the hunk's texts, so it outlasts changes to other hunks. See [Diff.Find].
	ID       string
	Old, New Passage
	// Lead and Trail count the unchanged lines with which both passages start and end.
	Lead, Trail int

	offset  int // of Old.Text in the old text
	in      *comparison
	section []block
}

// A Passage is the lines of a text from Start up to, but not including, End. They count from zero.
type Passage struct {
	Start, End int
	Text       string
}

// The lengths of the parts of an id.
const contentDigits, placeDigits = 12, 8

// NewDiff compares two texts of the file at path.
func NewDiff(path, before, after string) *Diff {
	d := &Diff{
		old: before, byContent: map[string][]int{},
		oldSum: sync.OnceValue(func() string { return digest(before) }),
		newSum: sync.OnceValue(func() string { return digest(after) }),
	}
	for c := range compare(before, after) {
		for section := range c.sections() {
			h := newHunk(&c, section)
			h.ID = digest(path, h.Old.Text, h.New.Text)[:contentDigits]
			d.byContent[h.ID] = append(d.byContent[h.ID], len(d.Hunks))
			d.Hunks = append(d.Hunks, h)
		}
	}
	for i, h := range d.Hunks {
		if len(d.byContent[h.ID]) > 1 {
			inOld, inNew := d.places(h)
			d.Hunks[i].ID += inOld + inNew
		}
	}
	return d
}

func newHunk(c *comparison, section []block) Hunk {
	shown := c.withContext(section)
	return Hunk{
		Old:  Passage{c.lineA + shown.A0, c.lineA + shown.A1, c.a.span(shown.A0, shown.A1)},
		New:  Passage{c.lineB + shown.B0, c.lineB + shown.B1, c.b.span(shown.B0, shown.B1)},
		Lead: section[0].A0 - shown.A0, Trail: shown.A1 - section[len(section)-1].A1,
		offset: c.offset + len(c.a.span(0, shown.A0)), in: c, section: section,
	}
}

// places returns digests of where a hunk stands in exactly this old text, and in exactly this new one.
func (d *Diff) places(h Hunk) (inOld, inNew string) {
	return digest(d.oldSum(), fmt.Sprint(h.Old.Start))[:placeDigits], digest(d.newSum(), fmt.Sprint(h.New.Start))[:placeDigits]
}

// Find returns the hunk with an id, which may come from an earlier diff of the file.
//
// Identical hunks have their places in their ids too. Applying hunks changes only
// the old text, and dropping them only the new, so such an id holds until both
// have happened. After that it finds nothing, and never a twin.
func (d *Diff) Find(id string) (Hunk, bool) {
	content, place := id[:min(len(id), contentDigits)], id[min(len(id), contentDigits):]
	alike := d.byContent[content]
	if place == "" && len(alike) == 1 {
		return d.Hunks[alike[0]], true
	}
	if len(place) != 2*placeDigits {
		return Hunk{}, false
	}
	for _, i := range alike {
		if inOld, inNew := d.places(d.Hunks[i]); place[:placeDigits] == inOld || place[placeDigits:] == inNew {
			return d.Hunks[i], true
		}
	}
	return Hunk{}, false
}

// Apply returns the old text with some of the hunks of d made in it. Their order, and repeats, do not matter.
func (d *Diff) Apply(hunks ...Hunk) string {
	hunks = slices.Clone(hunks)
	slices.SortFunc(hunks, func(g, h Hunk) int { return g.offset - h.offset })
	hunks = slices.CompactFunc(hunks, func(g, h Hunk) bool { return g.offset == h.offset })
	parts, at := make([]string, 0, 2*len(hunks)+1), 0
	for _, h := range hunks {
		parts = append(parts, d.old[at:h.offset], h.New.Text)
		at = h.offset + len(h.Old.Text)
	}
	return strings.Join(append(parts, d.old[at:]), "")
}

// Revert returns the new text with some of the hunks of d taken back.
func (d *Diff) Revert(hunks ...Hunk) string {
	reverted := map[int]bool{}
	for _, h := range hunks {
		reverted[h.offset] = true
	}
	return d.Apply(slices.DeleteFunc(slices.Clone(d.Hunks), func(h Hunk) bool { return reverted[h.offset] })...)
}

// Unified returns the hunk as the unified diff has it, from its "@@" line on.
func (h Hunk) Unified() string {
	var out strings.Builder
	h.in.writeSection(&out, h.section)
	return out.String()
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(binary.AppendUvarint(nil, uint64(len(part))))
		sum.Write([]byte(part))
	}
	return hex.EncodeToString(sum.Sum(nil))
}
