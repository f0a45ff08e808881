package lspserver

import (
	"path"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session/turn"
)

// maxRemembered bounds the turns and the conversations that are kept once nothing is left to do about them.
const maxRemembered = 32

// A conversation is what the server knows of one of its sessions.
type conversation struct {
	id       string
	agent    string
	place    place
	last     *run
	retired  bool     // no turn follows it up
	restored bool     // it is from before this server, and has had no turn since
	renames  []rename // since its last turn began

	editor   *run // the last turn that left changes
	held     change.Set
	page     *page    // the diff of held changes that was last shown
	applied  *applied // nil if there is nothing to undo
	settling bool     // its changes are being applied, discarded or undone
}

// applied is what an undo would take back.
type applied struct {
	by      *run
	changes change.Set
	at      time.Time
}

// describe names the turn and its files.
func (a *applied) describe() string { return a.by.title + ": " + fileNames(a.changes) }

func (c *conversation) running() bool { return !c.last.ended() }

func (c *conversation) busy() bool { return c.running() || c.settling }

func (c *conversation) awaitsDecision() bool { return len(c.held) > 0 && !c.busy() }

func (c *conversation) canUndo() bool { return c.applied != nil && !c.busy() }

func (c *conversation) conflicts() bool {
	return change.Report{Changes: c.held}.Has(change.Conflict)
}

// record notes what has become of the conversation's changes.
func (c *conversation) record(changes change.Set) {
	c.held = inState(changes, change.Held, change.Conflict)
	if made := inState(changes, change.Applied, change.Unconfirmed); len(made) > 0 {
		c.applied = &applied{c.editor, made, time.Now()}
	}
	if len(c.held) == 0 {
		c.page = nil
	}
}

func inState(changes change.Set, states ...change.State) change.Set {
	return slices.DeleteFunc(slices.Clone(changes), func(c change.File) bool { return !slices.Contains(states, c.State) })
}

// A run is what the server knows of one turn.
type run struct {
	number       int
	agent, title string
	action       config.Action
	conversation *conversation // nil if the turn did not start
	turn         *turn.Turn
	place        place

	asked    spot // what it was asked on
	file     string
	text     string // of the buffer at that time, until the turn ends
	problems []problem

	result  turn.Result
	summary string // of how it ended
}

func (r *run) ended() bool { return r.result.Status.Ended() }

// describe tells the turn from the others in a menu.
func (r *run) describe() string {
	if r.file == "" {
		return r.title
	}
	return r.title + ", " + path.Base(r.file) + " " + lineNumbers(r.asked.Range)
}

// touch makes c the latest conversation.
func (s *server) touch(c *conversation) {
	s.conversations = append(slices.DeleteFunc(s.conversations, func(other *conversation) bool { return other == c }), c)
	s.conversations = forgetOldest(s.conversations, func(c *conversation) bool { return !c.busy() && len(c.held) == 0 })
}

// remember makes r the latest turn.
func (s *server) remember(r *run) {
	s.runs = append(slices.DeleteFunc(s.runs, func(other *run) bool { return other == r }), r)
	s.runs = forgetOldest(s.runs, (*run).settled)
}

// settled reports whether nothing is left to do about the turn.
func (r *run) settled() bool {
	c := r.conversation
	return r.ended() && (c == nil || c.last != r || len(c.held) == 0)
}

func forgetOldest[E any](list []*E, mayGo func(*E) bool) []*E {
	if i := slices.IndexFunc(list, mayGo); len(list) > maxRemembered && i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
