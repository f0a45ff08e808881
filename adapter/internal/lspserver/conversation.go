package lspserver

import (
	"cmp"
	"path"
	"slices"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/workspace"
)

// maxRemembered bounds the turns and the conversations that are kept once nothing is left to do about them.
const maxRemembered = 32

// A conversation is what the server knows of one of its sessions.
type conversation struct {
	id      string
	agent   string
	place   place
	last    *run
	retired bool     // no turn follows it up
	renames []rename // since its last turn began

	held     []workspace.Change
	undoable bool
	settling bool // its changes are being applied, discarded or undone
}

func (c *conversation) running() bool { return !c.last.ended() }

func (c *conversation) busy() bool { return c.running() || c.settling }

func (c *conversation) awaitsDecision() bool { return len(c.held) > 0 && !c.busy() }

func (c *conversation) canUndo() bool { return c.undoable && !c.busy() }

func (c *conversation) conflicts() bool {
	return workspace.Report{Changes: c.held}.Has(workspace.Conflict)
}

// isNamed reports whether a command's arguments name c, or no session at all.
func (c *conversation) isNamed(args arguments) bool {
	name := cmp.Or(args.Session, args.words)
	return name == "" || name == c.id
}

// record notes what has become of the conversation's changes.
func (c *conversation) record(changes []workspace.Change) {
	c.held = inState(changes, workspace.Held, workspace.Conflict)
	c.undoable = c.undoable || len(inState(changes, workspace.Applied, workspace.Unconfirmed)) > 0
}

func inState(changes []workspace.Change, states ...workspace.State) []workspace.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c workspace.Change) bool { return !slices.Contains(states, c.State) })
}

// A run is what the server knows of one turn.
type run struct {
	number       int
	agent, title string
	action       config.Action
	conversation *conversation // nil if the turn did not start
	turn         *session.Turn

	asked    spot // what it was asked on
	file     string
	text     string // of the buffer at that time, until the turn ends
	problems []problem

	result  session.Result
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
