package acp

import (
	"fmt"
	"maps"
	"slices"
)

// An MCPServer gives the agent more tools. It has a Command or a URL.
type MCPServer struct {
	Name string

	Command []string
	Env     map[string]string

	URL     string
	Headers map[string]string
	SSE     bool // the server has only the older HTTP transport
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

func (c *Conn) wireServers(servers []MCPServer) ([]object, error) {
	can := c.agent.Can
	var wire []object
	for _, s := range servers {
		transport, supported := "http", can.MCPHTTP
		if s.SSE {
			transport, supported = "sse", can.MCPSSE
		}
		switch {
		case len(s.Command) > 0:
			server := object{"name": s.Name, "command": s.Command[0], "args": s.Command[1:], "env": wirePairs(s.Env)}
			if c.v2() {
				server["type"] = "stdio"
			}
			wire = append(wire, server)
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
