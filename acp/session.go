package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"
)

// SessionOptions say where and with what a session works.
type SessionOptions struct {
	Dir        string // absolute
	MCPServers []MCPServer

	// CumulativeUsage is for an agent that sums tokens over the session instead
	// of the turn, which nothing in its messages shows.
	CumulativeUsage bool

	// Counted is what [Session.Counted] last returned for a conversation that is
	// restored. Agents go on from their totals without reporting them first.
	Counted Usage
}

// An MCPServer gives the agent more tools. It has a Command or a URL.
type MCPServer struct {
	Name string

	Command []string
	Env     map[string]string

	URL     string
	Headers map[string]string
	SSE     bool // the server has only the older HTTP transport
}

// A Command is a slash command: a prompt of "/" and its name runs it.
type Command struct {
	Name, Description string
	Hint              string // what may follow the name
}

// A Session is one conversation. It is safe for concurrent use.
type Session struct {
	conn        *Conn
	id          string
	hasCommands chan struct{} // closed when the agent first lists them

	mu       sync.Mutex
	turn     *turn // from the prompt to its answer
	busy     bool  // until Prompt returns
	settings settings
	commands []Command
	meter    meter
	stray    int // counts updates outside turns
}

// NewSession opens a new conversation.
func (c *Conn) NewSession(ctx context.Context, o SessionOptions) (*Session, error) {
	return c.open(ctx, "session/new", "", o)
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

// Commands returns the slash commands. Agents list them shortly after a session
// opens, or never; Commands waits for that until ctx ends.
func (s *Session) Commands(ctx context.Context) []Command {
	select {
	case <-s.hasCommands:
	case <-ctx.Done():
	case <-s.conn.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// open runs one of the three calls that open a session; id is empty for a new one.
func (c *Conn) open(ctx context.Context, method, id string, o SessionOptions) (*Session, error) {
	servers, err := c.agent.Can.wireServers(o.MCPServers)
	if err != nil {
		return nil, err
	}
	params := object{"cwd": o.Dir, "mcpServers": servers}
	if id != "" {
		params["sessionId"] = id
	}
	select {
	case c.openSlot <- struct{}{}:
		defer func() { <-c.openSlot }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	s := &Session{conn: c, id: id, hasCommands: make(chan struct{})}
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

// session returns the session that a message is for, or nil.
func (c *Conn) session(id string) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.sessions[id]; s != nil {
		return s
	}
	return c.opening
}

func (c *Conn) drop(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sessions, id)
}

type wirePair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func wirePairs(m map[string]string) []wirePair {
	var pairs []wirePair
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, wirePair{name, m[name]})
	}
	return pairs
}

func (can Capabilities) wireServers(servers []MCPServer) ([]object, error) {
	var wire []object
	for _, s := range servers {
		transport, supported := "http", can.MCPHTTP
		if s.SSE {
			transport, supported = "sse", can.MCPSSE
		}
		switch {
		case len(s.Command) > 0:
			wire = append(wire, object{"name": s.Name, "command": s.Command[0], "args": s.Command[1:], "env": wirePairs(s.Env)})
		case s.URL == "":
			return nil, fmt.Errorf("the MCP server %q needs a command or a URL", s.Name)
		case !supported:
			return nil, unsupported(fmt.Sprintf("reach the MCP server %q over %s; give it a command instead of a URL", s.Name, transport))
		default:
			wire = append(wire, object{"type": transport, "name": s.Name, "url": s.URL, "headers": wirePairs(s.Headers)})
		}
	}
	return wire, nil
}
