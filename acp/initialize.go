package acp

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Protocol returns the version of ACP that the agent agreed to.
func (c *Conn) Protocol() int { return int(c.version.Load()) }

func (c *Conn) v2() bool { return c.Protocol() == 2 }

func (c *Conn) byVersion(v1, v2 string) string {
	if c.v2() {
		return v2
	}
	return v1
}

func (c *Conn) initialize(ctx context.Context) error {
	asked := cmp.Or(c.client.Protocol, 1)
	if asked != 1 && asked != 2 {
		return fmt.Errorf("there is no version %d of ACP; ask for 1 or 2", asked)
	}
	var w wireInitialized
	err := c.call(ctx, "initialize", c.client.introduction(asked), exchange{answered: func(result []byte) {
		salvage(result, &w)
		c.version.Store(int64(w.Version))
	}})
	if err != nil {
		return err
	}
	if w.Version < 1 || int(w.Version) > asked {
		return unsupported(fmt.Sprintf("speak version %d of ACP, only version %d; install a release of it that can", asked, w.Version))
	}
	c.agent = w.agent()
	c.agent.Can.Embed = c.agent.Can.Embed && !c.client.QuoteFiles
	return nil
}

func (c *Client) introduction(version int) object {
	info := object{"name": cmp.Or(c.Name, "acp"), "version": c.Version}
	can := object{}
	if c.Elicit != nil {
		can["elicitation"] = object{"form": object{}, "url": object{}}
	}
	if version == 2 {
		if c.TerminalAuth {
			can["auth"] = object{"terminal": object{}}
		}
		return object{"protocolVersion": version, "info": info, "capabilities": can}
	}
	offer := !c.Unadvertised
	can["fs"] = object{"readTextFile": offer && c.ReadFile != nil, "writeTextFile": offer && c.WriteFile != nil}
	can["terminal"] = offer && c.Terminals != nil
	can["auth"] = object{"terminal": c.TerminalAuth}
	can["session"] = object{"notices": object{}, "compaction": object{}}
	return object{"protocolVersion": version, "clientInfo": info, "clientCapabilities": can}
}

// wireInitialized has the fields of both versions.
type wireInitialized struct {
	Version     integer          `json:"protocolVersion"`
	AuthMethods []wireAuthMethod `json:"authMethods"`
	Meta        struct {
		Steering map[string]flag `json:"steering"`
	} `json:"_meta"`

	Info1 wireInfo `json:"agentInfo"`
	Can1  struct {
		Load    flag            `json:"loadSession"`
		Prompt  map[string]flag `json:"promptCapabilities"`
		MCP     map[string]flag `json:"mcpCapabilities"`
		Session map[string]flag `json:"sessionCapabilities"`
		Auth    map[string]flag `json:"auth"`
	} `json:"agentCapabilities"`

	Info2 wireInfo `json:"info"`
	Can2  struct {
		Session struct {
			Prompt map[string]flag `json:"prompt"`
			MCP    map[string]flag `json:"mcp"`
			Delete flag            `json:"delete"`
		} `json:"session"`
	} `json:"capabilities"`
}

type wireInfo struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
}

func (w *wireInitialized) agent() Agent {
	info, prompt, mcp := w.Info1, w.Can1.Prompt, w.Can1.MCP
	can := Capabilities{
		Load:   bool(w.Can1.Load),
		Resume: bool(w.Can1.Session["resume"]),
		Close:  bool(w.Can1.Session["close"]),
		Delete: bool(w.Can1.Session["delete"]),
		Logout: bool(w.Can1.Auth["logout"]),
		MCPSSE: bool(mcp["sse"]),
	}
	if session := w.Can2.Session; w.Version == 2 {
		info, prompt, mcp = w.Info2, session.Prompt, session.MCP
		can = Capabilities{Resume: true, Close: true, Delete: bool(session.Delete), Logout: len(w.AuthMethods) > 0}
	}
	can.Images, can.Audio, can.Embed = bool(prompt["image"]), bool(prompt["audio"]), bool(prompt["embeddedContext"])
	can.MCPHTTP, can.Steer = bool(mcp["http"]), bool(w.Meta.Steering["supported"])

	agent := Agent{Name: info.Name, Title: info.Title, Version: info.Version, Can: can}
	for _, m := range w.AuthMethods {
		agent.AuthMethods = append(agent.AuthMethods, m.method())
	}
	return agent
}

type wireAuthMethod struct {
	Type        string         `json:"type"`
	ID1         string         `json:"id"`
	ID2         string         `json:"methodId"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Args        []string       `json:"args"`
	Env         jsontext.Value `json:"env"` // an object in version 1, and a list of pairs in 2
}

func (w *wireAuthMethod) method() AuthMethod {
	m := AuthMethod{ID: cmp.Or(w.ID2, w.ID1), Name: w.Name, Description: w.Description, Terminal: w.Type == "terminal", Args: w.Args}
	var pairs []wirePair
	if w.Env.Kind() != '[' || decode(w.Env, &pairs) != nil {
		salvage(w.Env, &m.Env)
		return m
	}
	m.Env = map[string]string{}
	for _, p := range pairs {
		m.Env[p.Name] = p.Value
	}
	return m
}
