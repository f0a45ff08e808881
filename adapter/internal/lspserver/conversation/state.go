package conversation

import (
	"fmt"
	"path"
	"slices"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session/turn"
)

// A State is the conversations and the recent turns. Its methods only read.
type State struct {
	Conversations []*Conversation // the latest to start or end a turn is last
	Turns         []*Turn         // oldest first
}

// A Phase says what a conversation is doing.
type Phase int

// The phases.
const (
	Idle     Phase = iota
	Running        // a turn
	Settling       // its changes are being applied, discarded or undone
)

// A Standing says whether the next action may continue a conversation.
type Standing int

// The standings. Any conversation can be continued from one of its pages.
const (
	Current  Standing = iota
	Retired           // the user has started a new one
	Restored          // it is from before this server, and the next action would build on changes that nobody asked for again
)

// A Conversation is what the server knows of one of its sessions.
// Held and History are the pool's last report, for menus, which cannot wait for the pool.
type Conversation struct {
	ID, Agent string
	Place     project.Place
	Phase     Phase
	Standing  Standing
	Last      *Turn
	Queued    []*Turn // behind Last, while that runs
	Editor    *Turn   // the last turn that could leave changes

	Held      change.Report
	HeldSince int // the session's turn since which changes have been held without a break
	History

	revision int       // counts what this server has done to it
	stored   time.Time // when the pool last stored it, if that is known
	recheck  time.Time // until when the pool is asked about it although it holds nothing
}

// AwaitsDecision reports whether it holds changes that can be applied or discarded now.
func (c *Conversation) AwaitsDecision() bool { return !c.Held.IsEmpty() && c.Phase == Idle }

// Branch returns a name under which the held commits can be taken, or "" if none are held.
func (c *Conversation) Branch() string {
	if !c.Held.Git.HoldsCommits() {
		return ""
	}
	return fmt.Sprintf("acp/%s-%d", c.ID, c.Editor.Result.Turn)
}

// enter moves the conversation to a phase.
func (c *Conversation) enter(phase Phase) {
	c.Phase, c.stored = phase, time.Time{}
	c.revision++
}

// Cancel stops its turn, and those that are queued.
func (c *Conversation) Cancel() {
	for _, t := range c.Queued {
		t.Cancel()
	}
	c.Last.Cancel()
}

// only returns the changes of a report, to files and to git, that are in one of the states.
func only(report change.Report, states ...change.State) change.Report {
	inState := func(g change.Git) bool { return slices.Contains(states, g.State) }
	return change.Report{Changes: report.Changes.In(states...), Git: filter(report.Git, inState)}
}

// A Turn is what the server knows of one turn.
type Turn struct {
	Number       int
	Session      string // "" if it did not start
	Agent, Title string
	Action       config.Action
	Place        project.Place
	FileName     string
	Asked        buffers.Location // what it was asked on; set only in a snapshot
	Result       turn.Result      // once it has ended, its Question is one that the agent has asked since

	summary    string // of how it ended
	inDocument bool   // it was asked there
	mark       *buffers.Mark
	view       buffers.View
	live       *turn.Turn
	finished   chan struct{} // closed once its end is recorded

	// What the agent has said and done by itself since the turn ended.
	later      string
	laterNotes []string
}

// Ended reports whether the server has seen the turn end.
func (t *Turn) Ended() bool { return t.Result.Status.Ended() }

// HasWords reports whether the agent has said anything for the turn's page.
func (t *Turn) HasWords() bool { return t.Result.Answer+t.Result.PlanText+t.later != "" }

// String tells the turn from the others in a menu.
func (t *Turn) String() string {
	if t.FileName == "" {
		return t.Title
	}
	return t.Title + ", " + path.Base(t.FileName) + " " + markup.Lines(t.Asked.Range)
}

// Conversation returns the conversation of a session, or nil.
func (s State) Conversation(id string) *Conversation {
	return s.LastConversation(func(c *Conversation) bool { return c.ID == id })
}

// LastConversation returns the latest conversation that fits, or nil.
func (s State) LastConversation(fits func(*Conversation) bool) *Conversation {
	return last(s.Conversations, fits)
}

// LastTurn returns the latest turn that fits, or nil.
func (s State) LastTurn(fits func(*Turn) bool) *Turn { return last(s.Turns, fits) }

// Holds reports whether any conversation holds changes that can be applied or discarded now.
func (s State) Holds() bool { return s.LastConversation((*Conversation).AwaitsDecision) != nil }

// Asking returns the turns that wait for an answer, oldest first.
func (s State) Asking() []*Turn {
	return filter(s.Turns, func(t *Turn) bool { return t.Result.Question != nil })
}

// AnsweredAt returns the latest turn that has ended and was asked on a location's lines, or nil.
func (s State) AnsweredAt(at buffers.Location) *Turn {
	return s.LastTurn(func(t *Turn) bool { return t.Ended() && t.Asked.SharesLine(at) })
}

// IsRunning reports whether a turn is running an action on a location's lines.
func (s State) IsRunning(action string, at buffers.Location) bool {
	return s.LastTurn(func(t *Turn) bool { return !t.Ended() && t.Action.Name == action && t.Asked.SharesLine(at) }) != nil
}

// IsQueued reports whether a turn waits for another to end.
func (s State) IsQueued(t *Turn) bool {
	c := s.Conversation(t.Session)
	return c != nil && !t.Ended() && c.Last.Number != t.Number
}

// HolderOf returns the conversation of a turn, if that is its last and changes are held. Else it returns nil.
func (s State) HolderOf(t *Turn) *Conversation {
	return s.LastConversation(func(c *Conversation) bool { return c.Last.Number == t.Number && !c.Held.IsEmpty() })
}

func last[E any](list []*E, fits func(*E) bool) *E {
	for _, e := range slices.Backward(list) {
		if fits(e) {
			return e
		}
	}
	return nil
}

func filter[E any](list []E, fits func(E) bool) []E {
	return slices.DeleteFunc(slices.Clone(list), func(e E) bool { return !fits(e) })
}
