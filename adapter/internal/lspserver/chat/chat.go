package chat

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
)

// maxSessions is how many sessions one document shows: those of several agents, and of turns that ran side by side.
const maxSessions = 16

// A Chat is one place's document. It is safe for concurrent use, but commands must come one at a time.
type Chat struct {
	Path  string
	Place project.Place

	parts *Parts
	home  *home
	woken chan struct{}

	recalled sync.Once

	starting sync.Mutex // held from choosing a session until the pool has been asked for it, so that one agent starts
	drawing  sync.Mutex // held for one whole update of the text, and taken first
	painter  painter
	refused  refusal
	saving   sync.Mutex
	saved    kept
	left     bool // the home has been given up

	mu        sync.Mutex // with it held, only the list of turns and the buffers may be called
	sheet     sheet
	buffer    buffers.ID        // that it was last opened in
	shownAt   time.Time         // when the editor was asked to open it, until it has
	unread    []string          // stored sessions that have yet to be looked up
	sessions  []session.Summary // the latest to be used is last
	agent     string            // as the user has named it
	followed  string            // the session that the user last wrote to or asked to see
	lastSent  *sent
	flushed   chan struct{} // closed after the next update, which a command has asked for
	queued    []queuedPrompt
	unsent    []string
	problem   string // why the agent did not start
	readiness readiness
}

type queuedPrompt struct {
	text string
	turn *turn.Turn
}

// A readiness says whether the agent is to be started ahead of its prompt.
type readiness int

const (
	asItIs readiness = iota
	wanted
	starting
)

func newChat(parts *Parts, h *home, at project.Place) *Chat {
	k := h.load()
	h.collect(&k)
	return &Chat{
		Path: h.path, Place: at, parts: parts, home: h, woken: make(chan struct{}, 1), lastSent: &sent{},
		sheet: sheet{drawn: k.Drawn, text: k.Text, file: k.File}, unread: k.Sessions, agent: k.Agent, followed: k.Followed, unsent: k.Unsent,
	}
}

func (c *Chat) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

func (c *Chat) locked(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	work()
}

// change alters what the document shows.
func (c *Chat) change(work func()) {
	c.locked(work)
	c.wake()
}

func (c *Chat) didOpen(id buffers.ID) {
	c.change(func() {
		if b := c.parts.Buffers.Snapshot(id); b != nil {
			c.buffer, c.shownAt, c.readiness = id, time.Time{}, wanted
			c.sheet.opened(b.Content.Text, c.home.file())
		}
	})
}

// didChange is told of each change to any buffer.
func (c *Chat) didChange() {
	c.change(func() {
		if len(c.sheet.removals) == 0 {
			return
		}
		if b := c.parts.Buffers.Snapshot(c.buffer); b != nil {
			c.sheet.notice(b.Content.Text)
		}
	})
}

// open returns the document's buffer, or nil.
func (c *Chat) open() *buffers.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parts.Buffers.Snapshot(c.buffer)
}

// text returns the document as the user last had it.
func (c *Chat) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	file := c.home.file() // Read any sooner, it could be one that write has replaced, and would pass for a save of the user's.
	if b := c.parts.Buffers.Snapshot(c.buffer); b != nil {
		return c.sheet.inBuffer(b.Content.Text, file)
	}
	return c.sheet.inFile(file)
}

// recall looks up the sessions that an earlier server left in the document, and goes on with them.
func (c *Chat) recall() {
	c.recalled.Do(func() {
		var found []session.Summary
		for _, id := range c.unread { // Nothing else writes it.
			if stored, err := c.parts.Pool.Summary(id); err == nil {
				found = append(found, stored)
			} else if !errors.Is(err, session.ErrUnknownSession) {
				c.parts.Client.Log.Warn("cannot read a session of the conversation", "session", id, "error", err)
			}
		}
		// Those that actions have begun since stay the latest.
		var begun []session.Summary
		for _, other := range c.parts.Turns.Snapshot().Conversations {
			if c.isCurrent(other) {
				begun = append(begun, session.Summary{ID: other.ID, Agent: other.Agent})
			}
		}
		for _, stored := range slices.Concat(found, begun) {
			c.parts.Turns.Resume(c.Place, stored)
		}
		c.locked(func() {
			if c.sessions, c.unread = found, nil; len(begun) > 0 {
				c.followed = ""
			}
		})
	})
}

func (c *Chat) isCurrent(other *conversation.Conversation) bool {
	return other.Place == c.Place && other.Standing == conversation.Current
}

// A standing is the document's sessions at one moment, and where its next prompt goes.
type standing struct {
	conversation.State
	sessions       []session.Summary
	agent, session string
	followed       session.Summary // a turn that runs beside it does not take the next prompt
	project        *project.Project
}

// standing takes in the sessions that code actions have started.
func (c *Chat) standing() standing {
	c.recall()
	p := c.parts.Projects.Project(c.Place, project.Recent)
	c.mu.Lock()
	defer c.mu.Unlock()
	now := standing{State: c.parts.Turns.Snapshot(), agent: c.agent, project: p}
	for _, other := range now.Conversations {
		if c.isCurrent(other) {
			c.include(session.Summary{ID: other.ID, Agent: other.Agent})
		}
	}
	now.sessions = slices.Clone(c.sessions)
	var latest session.Summary
	for _, latest = range now.sessions {
		if latest.ID == c.followed {
			now.followed = latest
		}
	}
	return now.with(cmp.Or(now.agent, now.followed.Agent, latest.Agent, p.Agent))
}

// Addressee returns the agent that the next prompt goes to, and its session, or "" for a new one.
func (c *Chat) Addressee() (agent, session string) {
	now := c.standing()
	return now.agent, now.session
}

// with returns the standing for a prompt to another agent.
func (s standing) with(agent string) standing {
	s.agent, s.session = agent, ""
	for _, stored := range append(slices.Clip(s.sessions), s.followed) {
		if stored.Agent == agent {
			s.session = stored.ID
		}
	}
	return s
}

func (s standing) shows(id string) bool {
	return slices.ContainsFunc(s.sessions, func(stored session.Summary) bool { return stored.ID == id })
}

// request returns what asks for a turn of the next prompt's session.
func (s standing) request(task action.Task) conversation.Request {
	req := task.Request(s.project, s.agent)
	req.Session, req.InDocument = s.session, true
	return req
}

// include makes a session the document's latest. The caller holds the lock.
func (c *Chat) include(stored session.Summary) {
	c.sessions = append(slices.DeleteFunc(c.sessions, func(other session.Summary) bool { return other.ID == stored.ID }), stored)
	c.sessions = c.sessions[max(0, len(c.sessions)-maxSessions):]
}

// save stores the text and the sessions, if they have changed.
func (c *Chat) save() {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.left {
		return
	}
	c.text()
	k := kept{Place: c.Place, isGuest: !c.home.claim()}
	c.locked(func() {
		k.Agent, k.Followed, k.Drawn, k.Text, k.File = c.agent, c.followed, c.sheet.drawnNow(), c.sheet.text, c.sheet.file
		k.Sessions, k.Unsent = slices.Clone(c.unread), slices.Concat(c.unsent, c.sheet.additions)
		for _, stored := range c.sessions {
			k.Sessions = append(k.Sessions, stored.ID)
		}
		for _, prompt := range c.queued {
			if prompt.turn.Result().Turn == 0 {
				k.Unsent = append(k.Unsent, prompt.text)
			}
		}
	})
	if reflect.DeepEqual(k, c.saved) {
		return
	}
	if err := c.home.store(k); err != nil {
		c.parts.Client.Log.Warn("cannot keep the conversation's draft", "error", err)
	}
	c.saved = k
}

// leave saves for the last time, and frees the home for another editor.
func (c *Chat) leave() {
	c.save()
	c.saving.Lock()
	defer c.saving.Unlock()
	c.left = true
	c.home.release()
}
