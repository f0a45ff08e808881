package acp

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"sync"
	"time"
)

// SessionOptions say where and with what a session works.
type SessionOptions struct {
	Dir        string // absolute
	MCPServers []MCPServer

	// Meta goes to the agent as _meta, where some take settings of their own.
	Meta map[string]any

	// CumulativeUsage is for an agent that sums tokens over the session instead
	// of the turn, which nothing in its messages shows.
	CumulativeUsage bool

	// Counted is what [Session.Counted] last returned for a conversation that is
	// restored. Agents go on from their totals without reporting them first.
	Counted Usage
}

// A Session is one conversation. It is safe for concurrent use.
type Session struct {
	conn        *Conn
	id          string
	hasCommands chan struct{} // closed when the agent first lists them

	mu         sync.Mutex
	turn       *turn       // from the prompt to its end
	between    *turn       // takes what comes while there is no turn
	background func(Event) // nil while nobody listens between turns
	working    bool        // the agent has said so, in version 2
	subagents  map[string]subagent
	busy       bool // until Prompt returns
	settings   settings
	commands   []Command
	meter      meter
	stray      int // counts updates outside turns
}

// NewSession opens a new conversation.
func (c *Conn) NewSession(ctx context.Context, o SessionOptions) (*Session, error) {
	s, err := c.open(ctx, "session/new", "", o)
	if err == nil {
		s.listen()
	}
	return s, err
}

// RestoreSession goes on with an earlier conversation, usually of an earlier
// process. It resumes where the agent can, and otherwise loads and drops the
// replayed history. The settings may have gone back to their defaults.
func (c *Conn) RestoreSession(ctx context.Context, id string, o SessionOptions) (*Session, error) {
	c.mu.Lock()
	live := c.sessions[id]
	c.mu.Unlock()
	if live != nil {
		return live, nil
	}
	s, err := c.restore(ctx, id, o)
	if err == nil {
		s.listen()
	}
	return s, err
}

func (c *Conn) restore(ctx context.Context, id string, o SessionOptions) (*Session, error) {
	if c.agent.Can.Resume {
		s, err := c.open(ctx, "session/resume", id, o)
		_, refused := errors.AsType[*Error](err)
		if !refused || !c.agent.Can.Load || errors.Is(err, ErrAuthRequired) {
			return s, err
		}
	}
	if !c.agent.Can.Load {
		return nil, unsupported("restore a conversation")
	}
	s, err := c.open(ctx, "session/load", id, o)
	if err == nil {
		s.outwaitReplay(ctx)
	}
	return s, err
}

// DeleteSession removes a conversation from the agent's history.
func (c *Conn) DeleteSession(ctx context.Context, id string) error {
	if !c.agent.Can.Delete {
		return unsupported("delete a conversation")
	}
	defer c.drop(id)
	return c.call(ctx, "session/delete", object{"sessionId": id}, exchange{})
}

// ID returns the agent's name for the session, for [Conn.RestoreSession].
func (s *Session) ID() string { return s.id }

// Counted returns the totals from which the next turn's usage is reckoned.
func (s *Session) Counted() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.meter.counted
}

// Close frees the session, in the agent too where it supports that. It can be
// restored later.
func (s *Session) Close(ctx context.Context) error {
	defer s.conn.drop(s.id)
	if !s.conn.agent.Can.Close {
		return nil
	}
	return s.conn.call(ctx, "session/close", object{"sessionId": s.id}, exchange{})
}

// open runs one of the three calls that open a session; id is empty for a new one.
func (c *Conn) open(ctx context.Context, method, id string, o SessionOptions) (*Session, error) {
	servers, err := c.wireServers(o.MCPServers)
	if err != nil {
		return nil, err
	}
	params := object{"cwd": o.Dir, "mcpServers": servers}
	if id != "" {
		params["sessionId"] = id
	}
	if o.Meta != nil {
		params["_meta"] = o.Meta
	}
	select {
	case c.openSlot <- struct{}{}:
		defer func() { <-c.openSlot }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	s := &Session{conn: c, id: id, hasCommands: make(chan struct{}), subagents: map[string]subagent{}}
	s.resetBetween(newMemory())
	s.settings.untold = id != ""
	s.meter.cumulative = o.CumulativeUsage
	if id != "" {
		s.meter.counted, s.meter.cost.Amount = o.Counted, o.Counted.Cost
	}
	c.mu.Lock()
	c.opening = s
	c.mu.Unlock()

	var opened wireSettings
	err = c.call(ctx, method, params, exchange{answered: func(result []byte) {
		salvage(result, &opened)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.settings.take(&opened)
		if opened.Commands != nil {
			s.takeCommands(opened.Commands)
		}
	}})
	if id != "" && isAlreadyOpen(err) {
		err = nil
	}
	if id == "" && err == nil && opened.Session == "" {
		err = errors.New("the agent opened a session without an id")
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.opening = nil
	if err != nil {
		s.receiver().stopQuestions()
		return nil, err
	}
	s.id = cmp.Or(id, opened.Session)
	c.sessions[s.id] = s
	return s, nil
}

var alreadyOpen = regexp.MustCompile(`(?i)already (been )?(loaded|active|resumed|open)`)

// isAlreadyOpen recognises the refusal to restore a session that is ready.
// The protocol has no code for it, so only the agent's words can tell.
func isAlreadyOpen(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && (alreadyOpen.MatchString(refusal.Message) || alreadyOpen.Match(refusal.Data))
}

// outwaitReplay returns once updates have stopped. Some agents answer a load
// before they replay it, and the history must not pass for the next answer.
func (s *Session) outwaitReplay(ctx context.Context) {
	const quiet, atMost = 100 * time.Millisecond, 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, atMost)
	defer cancel()
	for before := -1; ; {
		s.mu.Lock()
		now := s.stray
		s.mu.Unlock()
		if now == before {
			return
		}
		before = now
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
			return
		}
	}
}

// session returns the session that a message is for, or nil. For a message of
// a subagent, that is its parent, and its name is returned too.
func (c *Conn) session(id string) (s *Session, subagent string) {
	c.mu.Lock()
	s, opening := c.sessions[id], c.opening
	c.mu.Unlock()
	if s != nil {
		return s, ""
	}
	for _, parent := range c.openSessions() {
		if name := parent.subagentName(id); name != "" {
			return parent, name
		}
	}
	return opening, ""
}

func (c *Conn) drop(id string) {
	c.mu.Lock()
	s := c.sessions[id]
	delete(c.sessions, id)
	c.mu.Unlock()
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.between.stopQuestions()
	}
}
