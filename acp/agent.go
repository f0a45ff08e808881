package acp

import (
	"cmp"
	"context"
	"fmt"
)

const protocolVersion = 1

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
	return c.call(ctx, "authenticate", object{"methodId": methodID}, exchange{})
}

// Logout makes the agent forget its credentials.
func (c *Conn) Logout(ctx context.Context) error {
	if !c.agent.Can.Logout {
		return unsupported("log out")
	}
	return c.call(ctx, "logout", object{}, exchange{})
}

type wireInitialized struct {
	Version integer `json:"protocolVersion"`
	Info    struct {
		Name    string `json:"name"`
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"agentInfo"`
	Can struct {
		Load    flag            `json:"loadSession"`
		Prompt  map[string]flag `json:"promptCapabilities"`
		MCP     map[string]flag `json:"mcpCapabilities"`
		Session map[string]flag `json:"sessionCapabilities"`
		Auth    map[string]flag `json:"auth"`
	} `json:"agentCapabilities"`
	AuthMethods []struct {
		Type        string            `json:"type"`
		ID          string            `json:"id"`
		Name        string            `json:"name"`
		Description string            `json:"description"`
		Args        []string          `json:"args"`
		Env         map[string]string `json:"env"`
	} `json:"authMethods"`
}

func (c *Conn) initialize(ctx context.Context) error {
	var w wireInitialized
	err := c.call(ctx, "initialize", object{
		"protocolVersion":    protocolVersion,
		"clientInfo":         object{"name": cmp.Or(c.client.Name, "acp"), "version": c.client.Version},
		"clientCapabilities": c.client.capabilities(),
	}, exchange{answered: func(result []byte) { salvage(result, &w) }})
	if err != nil {
		return err
	}
	if w.Version != protocolVersion {
		return unsupported(fmt.Sprintf("speak version %d of ACP, only version %d; install a release of it that can", protocolVersion, w.Version))
	}
	c.agent = Agent{Name: w.Info.Name, Title: w.Info.Title, Version: w.Info.Version, Can: Capabilities{
		Load:    bool(w.Can.Load),
		Resume:  bool(w.Can.Session["resume"]),
		Close:   bool(w.Can.Session["close"]),
		Delete:  bool(w.Can.Session["delete"]),
		Logout:  bool(w.Can.Auth["logout"]),
		Images:  bool(w.Can.Prompt["image"]),
		Audio:   bool(w.Can.Prompt["audio"]),
		Embed:   bool(w.Can.Prompt["embeddedContext"]),
		MCPHTTP: bool(w.Can.MCP["http"]),
		MCPSSE:  bool(w.Can.MCP["sse"]),
	}}
	for _, m := range w.AuthMethods {
		c.agent.AuthMethods = append(c.agent.AuthMethods, AuthMethod{
			ID: m.ID, Name: m.Name, Description: m.Description,
			Terminal: m.Type == "terminal", Args: m.Args, Env: m.Env,
		})
	}
	return nil
}
