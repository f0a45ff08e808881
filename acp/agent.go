package acp

import (
	"context"
	"fmt"
)

// Agent is what an agent says about itself.
type Agent struct {
	Name, Title, Version string
	AuthMethods          []AuthMethod
	Can                  Capabilities
}

// Capabilities are the optional parts of the protocol that an agent supports.
type Capabilities struct {
	Load, Resume, Close, Delete bool // sessions
	Logout                      bool
	Images, Audio, Embed        bool // in prompts
	MCPHTTP, MCPSSE             bool // MCP servers given by URL
	Steer                       bool // see [Session.Steer]
}

// An AuthMethod is a way to log in.
type AuthMethod struct {
	ID, Name, Description string

	// Terminal means that the method is not for [Conn.Authenticate]. Instead, run
	// the agent's command in the user's terminal, with Args appended and Env
	// added. Exit status 0 means success.
	Terminal bool
	Args     []string
	Env      map[string]string
}

// Agent describes the agent. The caller must not change its slices.
func (c *Conn) Agent() Agent { return c.agent }

// Authenticate logs in by one of the agent's methods. The agent may open a
// browser, or give a URL to [Client.Elicit] or [Client.Noise].
func (c *Conn) Authenticate(ctx context.Context, methodID string) error {
	for _, m := range c.agent.AuthMethods {
		if m.ID == methodID && m.Terminal {
			return unsupported(fmt.Sprintf("log in by %q except in a terminal", methodID))
		}
	}
	return c.call(ctx, c.byVersion("authenticate", "auth/login"), object{"methodId": methodID}, exchange{})
}

// Logout makes the agent forget its credentials.
func (c *Conn) Logout(ctx context.Context) error {
	if !c.agent.Can.Logout {
		return unsupported("log out")
	}
	return c.call(ctx, c.byVersion("logout", "auth/logout"), object{}, exchange{})
}
