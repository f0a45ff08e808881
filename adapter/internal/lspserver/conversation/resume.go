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

// A choice is what the user has set for an agent in a place.
type choice struct {
	agent.Settings
	isNew bool // no turn has had it yet
}

// Choose sets those of the settings that are not empty, for an agent's next turn in a place.
// Its session keeps them from then on.
func (l *List) Choose(at project.Place, name string, set agent.Settings) {
	l.update(func() {
		was := l.chosen[agentAt{at, name}]
		set = agent.Settings{Model: cmp.Or(set.Model, was.Model), Mode: cmp.Or(set.Mode, was.Mode), Effort: cmp.Or(set.Effort, was.Effort)}
		l.chosen[agentAt{at, name}] = choice{set, true}
	})
}

// Unchoose leaves an agent's next turn in a place to the settings that its session has.
func (l *List) Unchoose(at project.Place, name string) {
	l.update(func() { delete(l.chosen, agentAt{at, name}) })
}

// Chosen returns the settings that wait for an agent's next turn in a place.
func (l *List) Chosen(at project.Place, name string) agent.Settings {
	return l.choiceFor(at, name).Settings
}

func (l *List) choiceFor(at project.Place, name string) choice {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.chosen[agentAt{at, name}]
}

// startChosen starts a turn with what the user has chosen for it.
func (l *List) startChosen(req *Request) (*turn.Turn, error) {
	r, set := req.Request, l.Chosen(req.Place, req.Agent)
	r.Model, r.Mode, r.Effort = cmp.Or(set.Model, r.Model), set.Mode, set.Effort
	r.ByUser = set.Mode != "" || req.InDocument
	t, err := l.pool.Start(r)
	if err == nil {
		// An agent leaves a mode by itself, as after a plan. The model has to outweigh the editor's own setting.
		l.update(func() { l.chosen[agentAt{req.Place, req.Agent}] = choice{Settings: agent.Settings{Model: set.Model}} })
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
