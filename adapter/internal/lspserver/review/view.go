package review

import (
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/text"
)

// A View is what a page shows at one time, and which lines stand for what. It does not change.
type View struct {
	Text string

	subject subject
	turn    int    // the latest that its changes are from
	rest    string // the list of what a diff cannot show
	notes   []string
	hunks   []hunk
	turns   []listedTurn
}

// A subject is what a view is of.
type subject int

const (
	ofNothing subject = iota
	ofHeld            // all that is held
	ofApplied         // all that an undo would take back
	ofTurns           // what a turn or the whole session did, whatever has become of it
	ofMarks           // the same as ofApplied, on the lines of a buffer
	ofHistory         // the list of turns
)

// A hunk is one that the user can point at.
type hunk struct {
	id, path, real string
	header         string // of its file
	state          change.State
	kept           bool
	lines, file    lineSpan // in a page: its own, and those of its file
}

// A lineSpan counts from zero, and includes both ends.
type lineSpan struct{ first, last int }

func (s lineSpan) overlaps(r text.Range) bool {
	first, last := r.Lines()
	return s.first <= last && first <= s.last
}

type listedTurn struct {
	number   int
	changed  bool // it has a diff to show
	standing bool // some of that is applied
	lines    lineSpan
}

// A pageWriter builds a page, and counts its lines.
type pageWriter struct {
	strings.Builder
	lines int
}

// write adds whole lines, without the bytes that would make an editor count them in another way, or refuse to edit them.
func (w *pageWriter) write(s string) lineSpan {
	s = strings.NewReplacer("\r\n", "\r\n", "\r", "␍", "\x00", "␀").Replace(validText(s))
	w.WriteString(s)
	first := w.lines
	w.lines += strings.Count(s, "\n")
	return lineSpan{first, w.lines - 1}
}

// A content is what a view is made from.
type content struct {
	of    subject
	title string
	diff  change.Diff
	turns []session.LoggedTurn // with their titles as their prompts
}

// HeldView returns the view of all held changes.
func HeldView(held change.Diff) *View { return content{of: ofHeld, diff: held}.view(nil) }

func (c content) view(kept map[string]bool) *View {
	if c.of == ofHistory {
		return historyView(c.title, c.turns)
	}
	return diffView(c.of, c.diff, c.title, kept)
}

func diffView(of subject, d change.Diff, title string, kept map[string]bool) *View {
	v := &View{subject: of, turn: d.Turn, rest: conversation.BeyondDiff(d.Report)}
	var head []string
	switch {
	case d.IsEmpty():
		v.subject, head = ofNothing, []string{"No changes are left."}
	case of == ofHeld:
		v.notes = []string{"Held: " + markup.OneLine(conversation.HeldReason(d.Report), markup.MaxLine)}
		head = []string{v.notes[0], "Apply or discard these changes with a code action, or keep or reject a hunk or a file."}
	default:
		head = []string{markup.OneLine(title, markup.MaxLine), "Keep or reject a hunk or a file with a code action."}
	}
	var more []string
	for _, note := range d.Notes {
		more = append(more, markup.OneLine(note, markup.MaxLine))
	}
	for line := range strings.Lines(v.rest) {
		more = append(more, strings.TrimSuffix(line, "\n"))
	}
	v.notes = append(v.notes, more...)

	var page pageWriter
	for _, line := range slices.Concat(head, more) {
		page.write("# " + line + "\n")
	}
	for _, f := range d.Files {
		start, header := len(v.hunks), page.write(f.Header)
		for _, h := range f.Hunks {
			shown := hunk{id: h.ID, path: f.Path, real: f.Real, header: f.Header, state: h.State, kept: kept[h.ID] && !h.State.IsHeld()}
			if shown.lines = page.write(labelled(h.Patch, shown.label(of))); h.Whole {
				shown.lines.first = header.first
			}
			v.hunks = append(v.hunks, shown)
		}
		for i := start; i < len(v.hunks); i++ {
			v.hunks[i].file = lineSpan{header.first, page.lines - 1}
		}
	}
	v.Text = page.String()
	return v
}

// label says what the page's head does not say of a hunk.
func (h hunk) label(of subject) string {
	switch {
	case of == ofTurns:
		return string(h.state)
	case h.kept:
		return "kept"
	}
	return ""
}

// labelled puts a label at the end of a patch's "@@" line, where git has the name of a function.
func labelled(patch, label string) string {
	if first, rest, ok := strings.Cut(patch, "\n"); ok && label != "" {
		return first + " " + label + "\n" + rest
	}
	return patch
}

// Covers reports whether the view shows all of some held changes.
func (v *View) Covers(held change.Diff) bool {
	shown := map[[2]string]bool{}
	for _, h := range v.hunks {
		shown[[2]string{h.header, h.id}] = h.state.IsHeld()
	}
	for _, f := range held.Files {
		if slices.ContainsFunc(f.Hunks, func(h change.Hunk) bool { return !shown[[2]string{f.Header, h.ID}] }) {
			return false
		}
	}
	rest := conversation.BeyondDiff(held.Report)
	return rest == "" || rest == v.rest && v.subject == ofHeld
}

// historyView lists a session's turns, the latest first.
func historyView(title string, turns []session.LoggedTurn) *View {
	v := &View{subject: ofHistory}
	var page pageWriter
	page.write("# " + title + "\n\nThe code actions on a turn show its changes, or undo it and all later turns.\n")
	for _, t := range slices.Backward(turns) {
		report := change.Report{Changes: t.Changes, Git: t.Git}
		body := "It changed nothing."
		if !report.IsEmpty() {
			body = markup.Fenced("", conversation.ListChanges(report))
		}
		if t.TooOld {
			body += "\n\nIt is too old to show or undo."
		}
		page.write("\n")
		v.turns = append(v.turns, listedTurn{
			number: t.Turn, changed: !report.IsEmpty() && !t.TooOld, standing: report.Has(change.Applied, change.Unconfirmed) && !t.TooOld,
			lines: page.write(fmt.Sprintf("## Turn %d (%s): %s\n\n%s\n", t.Turn, t.Status, markup.OneLine(t.Title(), markup.MaxLine), body)),
		})
	}
	v.Text = page.String()
	return v
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
