// Package review lets the user go through an agent's changes: it marks the hunks of the last turn in the buffers,
// keeps the pages of diffs current, and finds out which hunks a command means. The changes themselves are made by
// package conversation.
package review

import (
	"maps"
	"slices"
	"sync"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
)

// A Pool is what is needed of a [session.Pool]. Its methods may wait.
type Pool interface {
	Changes(id string, sel change.Selection) (change.Diff, error)
	Log(id string) ([]session.LoggedTurn, error)
}

// A Tracker knows which hunks are marked, and what each page shows. It is safe for concurrent use.
// With its lock held it may call the buffers and the client, and never the pool.
type Tracker struct {
	pool    Pool
	client  *client.Client
	buffers *buffers.Store

	mu     sync.Mutex
	hidden bool
	turns  map[string]*markedTurn // by session
	pages  []*Page                // those that are kept current
}

// A markedTurn is the last turn of a session that was seen to be applied.
type markedTurn struct {
	session, agent string
	place          project.Place
	number         int
	files          []change.FileDiff // what is still applied of it
	kept           map[string]bool   // by hunk id
}

// NewTracker returns a tracker that has no marks.
func NewTracker(pool Pool, c *client.Client, store *buffers.Store, hidden bool) *Tracker {
	return &Tracker{pool: pool, client: c, buffers: store, hidden: hidden, turns: map[string]*markedTurn{}}
}

// ShowMarks switches the marks on or off, or with nil to the other of the two. It reports whether they are on.
func (t *Tracker) ShowMarks(on *bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hidden = !t.hidden; on != nil {
		t.hidden = !*on
	}
	t.mark()
	return !t.hidden
}

// TurnBegan implements [conversation.Observer]. Whoever asks for more has taken what there is.
func (t *Tracker) TurnBegan(at project.Place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.turns, func(_ string, m *markedTurn) bool { return m.place == at })
	t.mark()
}

// Changed implements [conversation.Observer].
func (t *Tracker) Changed(u conversation.Update) {
	t.remark(u)
	t.renewPages(u)
}

func (t *Tracker) remark(u conversation.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.turns[u.Conversation.ID]
	if u.Cause != conversation.Other && (m == nil || m.number != u.Applied.Turn) {
		m = &markedTurn{session: u.Conversation.ID, agent: markup.Label(u.Conversation.Agent), place: u.Conversation.Place, number: u.Applied.Turn, kept: map[string]bool{}}
		t.turns[u.Conversation.ID] = m
	}
	if m == nil {
		return
	}
	undecided := map[string]bool{}
	for _, h := range m.hunks() {
		undecided[h.id] = !h.kept
	}
	if m.files = nil; m.number == u.Applied.Turn {
		m.files = u.Applied.Files
	}
	for _, h := range m.hunks() {
		m.kept[h.id] = h.kept || u.Cause == conversation.Kept && !undecided[h.id]
	}
	t.mark()
}

// hunks returns those that are still applied. m may be nil.
func (m *markedTurn) hunks() (hunks []hunk) {
	if m == nil {
		return nil
	}
	for _, f := range m.files {
		for _, h := range f.Hunks {
			hunks = append(hunks, hunk{id: h.ID, path: f.Path, real: f.Real, state: change.Applied, kept: m.kept[h.ID]})
		}
	}
	return hunks
}

// Undecided implements [conversation.Observer].
func (t *Tracker) Undecided(id string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.turns[id].undecided()
}

func (m *markedTurn) undecided() int {
	return len(slices.DeleteFunc(m.hunks(), func(h hunk) bool { return h.kept }))
}

// Shows implements [conversation.Observer].
func (t *Tracker) Shows(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.turns[id].undecided() > 0 || slices.ContainsFunc(t.pages, func(p *Page) bool { return p.session == id && t.mayBeInView(p) })
}

// Keep takes the marks off some applied hunks.
func (t *Tracker) Keep(id string, hunks []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.turns[id]
	if m == nil {
		return
	}
	for _, h := range hunks {
		m.kept[h] = true
	}
	t.mark()
	for _, p := range t.pages {
		if p.session == id && p.content.of == ofApplied {
			t.renew(p, p.content)
		}
	}
}

// mark gives the buffers the hunks that are not kept. The caller holds the lock.
func (t *Tracker) mark() {
	byPath := map[string][]buffers.MarkedText{}
	for _, id := range slices.Sorted(maps.Keys(t.turns)) {
		m := t.turns[id]
		for _, f := range m.files {
			marked := buffers.MarkedText{Text: f.After}
			for _, h := range f.Hunks {
				if p, ok := passageOf(id, m.agent, f, h); ok && !m.kept[h.ID] {
					marked.Passages = append(marked.Passages, p)
				}
			}
			if len(marked.Passages) > 0 {
				byPath[f.Real] = append(byPath[f.Real], marked)
			}
		}
	}
	t.buffers.SetPassages(byPath, t.hidden)
}
