package chat

import (
	"cmp"
	"errors"
	"slices"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/events"
	"acpbridge/adapter/internal/session/turn"
)

// A painter reads the event logs of a document's sessions as they grow.
type painter struct {
	history document.History
	logs    map[string]*log // by session
}

type log struct {
	offset   int64
	settings events.Event // the last of that kind
}

// maxUnlogged is how much is shown of a session that was stored before there were event logs.
const maxUnlogged = 64 << 10

// catchUp reads what is new. If a session has left the document, it starts again.
func (p *painter) catchUp(pool Pool, now standing) error {
	for id := range p.logs {
		if !now.shows(id) {
			*p = painter{}
		}
	}
	if p.logs == nil {
		p.logs = map[string]*log{}
	}
	var failure error
	for _, stored := range now.sessions {
		failure = errors.Join(failure, p.read(pool, stored))
	}
	return failure
}

func (p *painter) read(pool Pool, stored session.Summary) error {
	l, known := p.logs[stored.ID]
	if !known {
		l = &log{}
		p.logs[stored.ID] = l
	}
	source := document.Source{ID: stored.ID, Agent: stored.Agent, Transcript: string(uri.File(pool.TranscriptPath(stored.ID)))}
	var said string
	var more int64
	if !known { // It is read first, so that a turn which begins just now has its events by then.
		said, more, _ = pool.Transcript(stored.ID, 0, maxUnlogged) // The events meet the same fault.
	}
	for {
		page, next, err := pool.Events(stored.ID, l.offset)
		if err != nil {
			return err
		}
		if len(page) == 0 && l.offset == 0 {
			p.history.AddUnlogged(source, said, more > 0)
		}
		if l.offset = next; len(page) == 0 {
			return nil
		}
		for _, e := range page {
			if e.Kind == events.Settings {
				l.settings = e
			}
		}
		p.history.Add(source, page)
	}
}

// draw returns the history as it is to be now. The caller holds c.drawing.
func (c *Chat) draw() string {
	now := c.standing()
	frame := document.Frame{Project: c.Place.Name(), Agent: now.agent, Remote: now.remote(), Session: now.session}
	c.locked(func() {
		c.settleQueued()
		for _, prompt := range c.queued {
			frame.Queued = append(frame.Queued, prompt.text)
		}
		frame.Unsent, frame.Problem = slices.Clone(c.unsent), c.problem
	})
	if err := c.painter.catchUp(c.parts.Pool, now); errors.Is(err, session.ErrUnknownSession) {
		c.dropDeleted(now.sessions)
	} else if err != nil {
		c.parts.Client.Log.Warn("cannot read the conversation", "error", err)
	}

	var logged events.Event
	if l := c.painter.logs[now.session]; l != nil {
		logged = l.settings
	}
	chosen, offer := c.parts.Turns.Chosen(c.Place, now.agent), c.offer(now)
	frame.Model = cmp.Or(chosen.Model, offer.Models.Current, logged.Model)
	frame.Mode = cmp.Or(chosen.Mode, offer.Modes.Current, logged.Mode)
	frame.Effort = cmp.Or(chosen.Effort, offer.Efforts.Current, logged.Effort)
	for _, other := range now.Conversations {
		switch {
		case other.Place != c.Place:
		case other.AwaitsDecision():
			frame.Held = append(frame.Held, document.Held{Session: other.ID, Reason: other.HeldReason()})
		case other.Phase == conversation.Running && other.ID == now.session:
			frame.Activity = activityOf(other.Last.Result)
		}
	}
	if last := now.LastTurn(func(t *conversation.Turn) bool { return t.Place == c.Place }); last != nil && last.Result.Turn == 0 {
		frame.Problem = cmp.Or(last.Result.Error, frame.Problem)
	}
	return c.painter.history.Draw(frame)
}

// remote returns where the next prompt's agent runs, or "" for this machine.
func (s standing) remote() string {
	if c := s.Conversation(s.session); c != nil && c.Last != nil && c.Last.Result.Turn > 0 {
		return c.Last.Result.Remote
	}
	return s.project.Config.Agents[s.agent].Remote
}

func activityOf(result turn.Result) string {
	if result.Question != nil {
		return "Waiting for your answer"
	}
	return cmp.Or(result.Activity, "Working")
}

// settleQueued forgets the queued prompts that have begun. Those that never will go back to the
// draft, once the user has none. The caller holds the lock.
func (c *Chat) settleQueued() {
	c.queued = slices.DeleteFunc(c.queued, func(prompt queuedPrompt) bool {
		result := prompt.turn.Result()
		if result.Turn == 0 && result.Status.Ended() {
			c.unsent = append(c.unsent, prompt.text)
		}
		return result.Turn != 0 || result.Status.Ended()
	})
	if len(c.unsent) > 0 && c.sheet.prompt(c.sheet.text) == "" {
		c.sheet.additions, c.unsent = append(c.sheet.additions, c.unsent...), nil
	}
}

func (c *Chat) dropDeleted(sessions []session.Summary) {
	for _, stored := range sessions {
		if _, err := c.parts.Pool.Summary(stored.ID); errors.Is(err, session.ErrUnknownSession) {
			c.parts.Turns.RetireSession(stored.ID)
			c.change(func() {
				c.sessions = slices.DeleteFunc(c.sessions, func(other session.Summary) bool { return other.ID == stored.ID })
			})
		}
	}
}
