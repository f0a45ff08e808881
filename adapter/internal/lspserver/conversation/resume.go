package conversation

import (
	"cmp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/turn"
)

// Resume makes a stored session the one that its agent's next turn in a place continues.
// One whose turn runs in another bridge is left for its first prompt from here.
func (l *List) Resume(at project.Place, stored session.Summary) {
	t := &Turn{
		Session: stored.ID, Agent: stored.Agent, Title: markup.OneLine(stored.Title, MaxTitle),
		Action: config.Action{Result: config.ResultEdit}, Place: at, view: l.buffers.View(stored.Dir),
	}
	if stored.Held > 0 {
		l.restoreSession(at, stored)
	}
	live, err := l.pool.Turn(stored.ID)
	l.update(func() {
		c := l.state.Conversation(stored.ID)
		if c == nil && err == nil && live.Result().Status.Ended() {
			t.live, t.Result, t.mark = live, live.Result(), l.buffers.Mark(buffers.Location{}, nil)
			t.Result.Question = nil
			c = &Conversation{ID: t.Session, Agent: t.Agent, Place: at, Last: t, Editor: t}
		}
		if c != nil {
			c.Standing = Current
			l.remember(c.Last, c)
		}
	})
}

type agentAt struct {
	place project.Place
	agent string
}

// Choose sets those of the settings that are not empty, for an agent's next turn in a place.
// Its session keeps them from then on.
func (l *List) Choose(at project.Place, name string, set agent.Settings) {
	l.update(func() {
		was := l.chosen[agentAt{at, name}]
		l.chosen[agentAt{at, name}] = agent.Settings{Model: cmp.Or(set.Model, was.Model), Mode: cmp.Or(set.Mode, was.Mode), Effort: cmp.Or(set.Effort, was.Effort)}
	})
}

// Chosen returns the settings that wait for an agent's next turn in a place.
func (l *List) Chosen(at project.Place, name string) agent.Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.chosen[agentAt{at, name}]
}

// startChosen starts a turn with what the user has chosen for it.
func (l *List) startChosen(r session.Request) (*turn.Turn, error) {
	at := project.Place{Dir: r.Dir, File: r.File}
	set := l.Chosen(at, r.Agent)
	r.Model, r.Mode, r.Effort, r.ByUser = cmp.Or(set.Model, r.Model), set.Mode, set.Effort, set.Mode != ""
	t, err := l.pool.Start(r)
	if err == nil {
		// An agent leaves a mode by itself, as after a plan. The model has to outweigh the editor's own setting.
		l.update(func() { l.chosen[agentAt{at, r.Agent}] = agent.Settings{Model: set.Model} })
	}
	return t, err
}

// Changed returns a channel that is closed when the state next changes.
func (l *List) Changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed.Next()
}

// RetireSession keeps actions from continuing a session.
func (l *List) RetireSession(id string) {
	l.update(func() {
		if c := l.state.Conversation(id); c != nil {
			c.Standing = Retired
		}
	})
}

// HeldReason says why the conversation's changes are held.
func (c *Conversation) HeldReason() string { return HeldReason(c.Held) }
