package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"acpbridge/adapter/internal/session/turn"
)

// A continuation is the rest of a call that has asked the host something. It
// must use the call and context that it is given, which may be a later
// request's. The reply is empty if the host gave none.
type continuation func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error)

const (
	// maxRounds is below the ten input_required results in a row at which clients give up.
	maxRounds = 8
	inputKey  = "input"
)

// ask puts a request to the host and goes on with then, in either protocol era.
// An older host is called, until waiting is done. A modern one gets the request as
// this call's result, and repeats the call with its reply, or never does.
func (c *call) ask(ctx, waiting context.Context, req mcp.InputRequest, then continuation) (*mcp.CallToolResult, error) {
	if c.host.modern {
		if c.rounds >= maxRounds {
			return then(c, ctx, nil)
		}
		state := c.suspended.add(suspension{tool: c.tool, rounds: c.rounds + 1, then: then})
		result := server.NewInputRequestBuilder(state).ToolResult()
		result.InputRequests = mcp.InputRequests{inputKey: req}
		return result, nil
	}
	var params any
	if req.Elicitation != nil {
		params = req.Elicitation
	}
	reply, err := c.conn.Request(waiting, req.Method, params)
	if err != nil {
		c.Log.Debug("mcp: the host did not reply", "method", req.Method, "error", err)
	}
	return then(c, ctx, reply)
}

// resume goes on with the call that was answered with input_required.
func (c *call) resume(ctx context.Context, retry mcp.MultiRoundTripParams) (*mcp.CallToolResult, error) {
	s, ok := c.suspended.take(retry.RequestState)
	if !ok || s.tool != c.tool {
		return nil, errors.New("this requestState is unknown, used or expired, and nothing was done; find the session with agent_list and go on with agent_wait")
	}
	c.rounds = s.rounds
	reply, err := json.Marshal(retry.InputResponses[inputKey])
	if err != nil {
		return nil, err
	}
	return s.then(c, ctx, reply)
}

// suspensions holds the calls that wait for a modern host to repeat them. The
// host gets only a random key, good once, so it can forge and replay nothing.
type suspensions struct {
	mu    sync.Mutex
	byKey map[string]suspension
}

type suspension struct {
	tool   string
	rounds int
	then   continuation
	since  time.Time
}

// suspensionLife outlasts a question, so that a late reply still learns how the turn went.
const suspensionLife = 6 * turn.QuestionTimeout

func (s suspension) expired() bool { return time.Since(s.since) > suspensionLife }

func (ss *suspensions) add(s suspension) (key string) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.byKey == nil {
		ss.byKey = map[string]suspension{}
	}
	maps.DeleteFunc(ss.byKey, func(_ string, old suspension) bool { return old.expired() })
	key, s.since = rand.Text(), time.Now()
	ss.byKey[key] = s
	return key
}

func (ss *suspensions) take(key string) (suspension, bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s, ok := ss.byKey[key]
	delete(ss.byKey, key)
	return s, ok && !s.expired()
}
