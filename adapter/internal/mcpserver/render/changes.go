package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
)

// A changesForm is a report on a session's changes, with a page of their diff if it was asked for.
type changesForm struct {
	Session    string         `json:"session"`
	Changes    change.Set     `json:"changes,omitempty"`
	Git        change.GitSet  `json:"git,omitempty"`
	Totals     *totals        `json:"totals,omitempty"`
	Diff       string         `json:"diff,omitempty"`
	Hunks      []change.Place `json:"hunks,omitempty"`
	NextOffset int            `json:"next_offset,omitempty"`
	Notes      []string       `json:"notes,omitempty"`
	Omitted    omitted        `json:"omitted,omitzero"`
	Next       string         `json:"next,omitempty"`
}

// A DiffPage is a diff, and where in it a page is to begin.
type DiffPage struct {
	Diff   string
	Hunks  []change.Place
	Offset int
}

// hunksBefore returns the hunks that the page has, or has part of, if it ends there.
func (p DiffPage) hunksBefore(end int) []change.Place {
	first := sort.Search(len(p.Hunks), func(i int) bool { return p.Hunks[i].End > p.Offset })
	rest := p.Hunks[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= end })]
}

// Changes gives the report on a selection of changes, and a page of their diff. It says whether more pages follow.
func Changes(id string, sel change.Selection, report change.Report, shown DiffPage) (_ Result, more bool) {
	f, offset := &changesForm{Session: id}, shown.Offset
	var next, same string
	if sel.IsPartial() || sel.Turn != 0 {
		same = " Keep the paths, hunks and turn of this call."
	}
	rest := shown.Diff[offset:]
	if len(rest) <= MaxResult { // It may be the last page.
		next = nextForChanges(id, report)
	}
	if report.NotUndone || report.NotRedone {
		next += same
	}
	if offset > 0 {
		report = change.Report{} // it was on the first page
	}
	f.Totals = total(report.Changes)
	fit(f, MaxResult,
		listPart(clipped(report.Notes), &f.Notes, &f.Omitted.Notes, 15),
		listPart(shortGit(report.Git), &f.Git, &f.Omitted.Git, 20),
		listPart(byUrgency(report.Changes), &f.Changes, &f.Omitted.Changes, 25),
		part{whole: len(rest), set: func(n int) {
			if f.Diff, f.NextOffset, f.Next = phrase.Prefix(rest, n), 0, next; n < len(rest) {
				f.NextOffset = offset + len(f.Diff)
				f.Next = Call("agent_changes", id, fmt.Sprintf(`"offset": %d`, f.NextOffset)) + " for more of the diff." + same
			}
			f.Hunks = shown.hunksBefore(offset + len(f.Diff))
		}},
	)
	return resultOf(f, false), f.NextOffset > 0
}

func (f *changesForm) text() string {
	var p page
	if f.Totals == nil && f.Diff == "" && len(f.Git)+f.Omitted.Git == 0 {
		p.line("Session %s has no changes to show.", f.Session)
	} else {
		p.line("Session %s", f.Session)
	}
	p.changes(f.Changes, f.Totals)
	p.git(f.Git, f.Omitted.Git)
	p.notes(f.Notes, f.Omitted.Notes)
	if f.Diff != "" {
		p.paragraph("%s", f.Diff)
	}
	for i, h := range f.Hunks {
		if i == 0 {
			p.paragraph("Hunks:")
		}
		p.line("- %s %s:%d", h.ID, escaped(h.Path), h.Line)
	}
	p.next(f.Next)
	return p.String()
}

func nextForChanges(id string, report change.Report) string {
	switch report.Next() {
	case change.UndoAgain:
		return Call("agent_changes", id, `"action": "undo"`) + ` once the cause is gone, "undo_with_markers", or "undo_skip_conflicts" for the other files alone.`
	case change.RedoAgain:
		return Call("agent_changes", id, `"action": "redo"`) + ` once the cause is gone, or "redo_with_markers".`
	case change.ApplyInHost:
		return Call("agent_changes", id, `"action": "show"`) + `. Make those changes in your own buffers, then send "discard".`
	case change.Resolve:
		return Call("agent_changes", id, `"action": "show", "apply_with_markers" or "discard"`) + ", or ask the agent to redo it."
	case change.ResolveGit:
		next := Call("agent_changes", id, `"action": "apply"`) + ` once the repository is as it was, or "discard".`
		if report.Git.HoldsCommits() {
			next += " To keep the commits as a new branch, run `acp-mcp sessions apply --branch NAME " + id + "`."
		}
		return next
	case change.Apply:
		return Call("agent_changes", id, `"action": "show", "apply" or "discard"`)
	}
	return ""
}

// totals sums a list of changes, however much of it is shown.
type totals change.Totals

// total returns nil if there are no changes.
func total(changes change.Set) *totals {
	if len(changes) == 0 {
		return nil
	}
	return new(totals(changes.Totals()))
}

// String is like "3 files, +9 -2, 1 conflict, 2 held".
func (t *totals) String() string {
	parts := []string{phrase.Count(t.Files, "file"), fmt.Sprintf("+%d -%d", t.Added, t.Removed)}
	for _, state := range slices.Sorted(maps.Keys(t.States)) {
		parts = append(parts, fmt.Sprintf("%d %s", t.States[state], state))
	}
	return strings.Join(parts, ", ")
}

// byUrgency orders changes so that a shortened list keeps those that need attention.
func byUrgency(changes change.Set) change.Set {
	rank := func(c change.File) int {
		switch c.State {
		case change.Conflict:
			return 0
		case change.Unconfirmed:
			return 1
		case change.Held:
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(changes), func(a, b change.File) int { return cmp.Compare(rank(a), rank(b)) })
}

// maxSubjects is how many of a ref's new commits a result names.
const maxSubjects = 10

// shortGit bounds each entry, and puts first what a shortened list must keep: pushes, which cannot
// be taken back, and conflicts.
func shortGit(all change.GitSet) change.GitSet {
	var urgent, rest change.GitSet
	for _, g := range all {
		earlier := max(0, len(g.Commits)-maxSubjects)
		g.Commits, g.Earlier = slices.Clone(g.Commits[earlier:]), g.Earlier+earlier
		for i, subject := range g.Commits {
			g.Commits[i] = phrase.Clip(subject, 100)
		}
		if g.Pushed || g.State == change.Conflict {
			urgent = append(urgent, g)
		} else {
			rest = append(rest, g)
		}
	}
	return append(urgent, rest...)
}

// Review gives a person all that an apply would do: the diff, and what no diff shows.
func Review(report change.Report, diff string) string {
	var p page
	p.WriteString(diff)
	ignored := slices.DeleteFunc(slices.Clone(report.Changes), func(c change.File) bool { return !c.Ignored })
	p.changes(ignored, total(ignored))
	p.git(report.Git, 0)
	return p.String()
}
