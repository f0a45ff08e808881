package document

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

// A history that outgrows maxSize is cut down to keptSize, so that its top seldom moves.
const (
	maxSize  = 224 << 10
	keptSize = 128 << 10
)

// A Source is a session whose events are drawn.
type Source struct {
	ID, Agent  string
	Transcript string // the URI of the file that has all of it
}

// A History is the latest turns of some sessions, in the order in which they began.
// The zero History is empty. It is not safe for concurrent use.
type History struct {
	turns []*turn
	cut   []Source // those that have more than is kept
}

type turn struct {
	Source
	number   int
	began    time.Time
	prompted bool
	entries  []*entry
}

// An entry is one paragraph of a turn: an event, with those that have completed it.
type entry struct {
	events.Event
	more   []string // what a message has gone on to say
	steers bool     // it is a prompt that joined a running turn
	answer string   // how a question was closed
	drawn  string   // "" until it is drawn, and after a change
}

// Add takes in the next events of a session.
func (h *History) Add(from Source, page []events.Event) {
	for _, e := range page {
		h.turnOf(from, e).add(e)
	}
	h.trim()
}

// AddUnlogged takes in the start of the transcript of a session that has no event log.
func (h *History) AddUnlogged(from Source, transcript string, hasMore bool) {
	if transcript != "" {
		h.Add(from, []events.Event{{Kind: events.Message, Text: transcript}})
	}
	if hasMore {
		h.markCut(from)
	}
}

func (h *History) turnOf(from Source, e events.Event) *turn {
	for _, t := range slices.Backward(h.turns) {
		if t.ID == from.ID && t.number == e.Turn {
			return t
		}
	}
	if e.Turn > 1 && !slices.ContainsFunc(h.turns, func(t *turn) bool { return t.ID == from.ID }) {
		h.markCut(from) // Its earlier turns were stored before there was a log.
	}
	t, at := &turn{Source: from, number: e.Turn, began: e.Time}, len(h.turns)
	for at > 0 && h.turns[at-1].ID != from.ID && h.turns[at-1].began.After(e.Time) {
		at--
	}
	h.turns = slices.Insert(h.turns, at, t)
	return t
}

func (h *History) markCut(s Source) {
	if !slices.Contains(h.cut, s) {
		h.cut = append(h.cut, s)
	}
}

func (t *turn) add(e events.Event) {
	last := &entry{}
	if len(t.entries) > 0 {
		last = t.entries[len(t.entries)-1]
	}
	switch e.Kind {
	case events.Prompt:
		t.entries = append(t.entries, &entry{Event: e, steers: t.prompted})
		t.prompted = true
	case events.Message:
		if said := t.find(events.Message, func(m *entry) bool { return m.Subagent == e.Subagent }); e.Continues && said != nil && last.Kind != events.Prompt {
			said.more, said.drawn = append(said.more, e.Text), ""
			return
		}
		t.put(e, nil)
	case events.Tool:
		e.Output = tail(unfenced(e.Output))
		t.put(e, t.find(events.Tool, func(call *entry) bool { return call.ID == e.ID }))
	case events.Plan:
		t.put(e, t.find(events.Plan, func(plan *entry) bool { return plan.Text == e.Text }))
	case events.Question:
		if last.Kind != events.Plan || last.Text == "" || last.Text != e.Text {
			last = nil // A plan that is put as a question is shown once.
		}
		t.put(e, last)
	case events.Answer:
		if q := t.find(events.Question, func(q *entry) bool { return q.ID == e.ID }); q != nil {
			q.answer, q.drawn = e.Text, ""
		}
	case events.Decision:
		if e.Status == "rejected" {
			t.put(e, nil)
		}
	case events.End:
		t.endCalls()
		t.put(e, nil)
	case events.Note:
		t.put(e, nil)
	}
}

func (t *turn) find(kind events.Kind, fits func(*entry) bool) *entry {
	for _, e := range slices.Backward(t.entries) {
		if e.Kind == kind && fits(e) {
			return e
		}
	}
	return nil
}

// put adds an event in the place of an entry, or else at the end.
func (t *turn) put(e events.Event, instead *entry) {
	if instead == nil {
		t.entries = append(t.entries, &entry{Event: e})
	} else {
		*instead = entry{Event: e}
	}
}

func (t *turn) endCalls() {
	for _, e := range t.entries {
		if e.isRunning() {
			e.Status, e.drawn = "unfinished", ""
		}
	}
}

func (e *entry) isRunning() bool {
	return e.Kind == events.Tool && (e.Status == "" || e.Status == "pending" || e.Status == "in_progress")
}

// size estimates the entry's length, without drawing it.
func (e *entry) size() int {
	const frame, listed = 40, 60
	e.Text, e.more = e.Text+strings.Join(e.more, ""), nil
	return frame + len(e.Text) + len(e.Title) + len(e.Command) + len(e.Output) + listed*(len(e.Steps)+min(len(e.Changes), maxListed))
}

// trim drops the oldest entries of a history that has grown too long, but never a question that waits.
func (h *History) trim() {
	latest := map[string]*turn{} // In an earlier turn, a question with no answer was cut off by a crash.
	for _, t := range h.turns {
		latest[t.ID] = t
	}
	waits := func(t *turn, e *entry) bool { return e.Kind == events.Question && e.answer == "" && latest[t.ID] == t }
	var size int
	for _, t := range h.turns {
		for _, e := range t.entries {
			if !waits(t, e) {
				size += e.size()
			}
		}
	}
	if size <= maxSize {
		return
	}
	over := size - keptSize
	for _, t := range h.turns {
		t.entries = slices.DeleteFunc(t.entries, func(e *entry) bool {
			if over <= 0 || waits(t, e) {
				return false
			}
			if h.markCut(t.Source); over < len(e.Text) && (e.Kind == events.Message || e.Kind == events.Prompt) {
				e.Text, e.drawn, over = textFrom(e.Text, over), "", 0
				return false
			}
			over -= e.size()
			return true
		})
	}
	h.turns = slices.DeleteFunc(h.turns, func(t *turn) bool { return len(t.entries) == 0 && latest[t.ID] != t })
}

// textFrom drops so many bytes of Markdown or a few more, and opens again a block of code that it cuts.
func textFrom(s string, n int) string {
	n = len(phrase.Prefix(s, n))
	if i := strings.IndexByte(s[n:min(len(s), n+1<<10)], '\n'); i >= 0 {
		n += i + 1
	}
	var open markup.Fence
	for line := range strings.Lines(s[:n]) {
		open = open.After(line)
	}
	if open.IsOpen() {
		return open.String() + "\n" + s[n:]
	}
	return strings.Clone(s[n:])
}

func (h *History) earlierLinks() string {
	var lines []string
	for _, s := range h.cut {
		target := strings.NewReplacer("(", "%28", ")", "%29").Replace(s.Transcript)
		lines = append(lines, fmt.Sprintf("> What is left out here is in [the transcript of %s](%s).", s.ID, target))
	}
	return strings.Join(lines, "\n")
}

func (h *History) paragraphs() (parts []string) {
	for _, t := range h.turns {
		var section string
		for _, e := range t.entries {
			if now := t.heading(e); now != section || e.steers {
				parts, section = append(parts, now), now
			}
			if e.drawn == "" {
				e.drawn = t.draw(e)
			}
			parts = append(parts, e.drawn)
		}
	}
	return parts
}
