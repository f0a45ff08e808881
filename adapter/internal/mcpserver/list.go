package mcpserver

import (
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/mcpserver/render"
)

type listArgs struct {
	Agent string `json:"agent,omitempty"`
}

func (c *call) list(ctx context.Context, args listArgs) (*mcp.CallToolResult, error) {
	if err := c.Config.Err(); err != nil {
		return nil, err
	}
	if args.Agent != "" {
		return c.probe(ctx, args.Agent)
	}
	return toolResult(render.List(agentEntries(c.Config), c.Pool.Newest(render.RecentSessions))), nil
}

// agentEntries lists the installed agents first.
func agentEntries(cfg *config.Config) []render.Agent {
	installed := cfg.Installed()
	usual, _ := cfg.Agent("") // with none installed there is no default
	var present, missing []render.Agent
	for _, name := range cfg.Names() {
		agent := cfg.Agents[name]
		entry := render.Agent{Name: name, Installed: true, Default: name == usual.Name, Untested: agent.Preset && !agent.Tested}
		switch {
		case name == config.Demo:
			entry.Untested, entry.Note = false, "built in, with no model; only for checking a set-up"
		case !slices.Contains(installed, name):
			if entry.Installed = false; agent.Tested {
				entry.Install = agent.Install
			}
			missing = append(missing, entry)
			continue
		}
		present = append(present, entry)
	}
	return append(present, missing...)
}

func (c *call) probe(ctx context.Context, agent string) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	info, err := c.Pool.Probe(ctx, agent)
	if err != nil {
		return nil, err
	}
	return toolResult(render.Probe(info)), nil
}

type transcriptArgs struct {
	Session string      `json:"session"`
	Offset  wholeNumber `json:"offset,omitempty" about:"next_offset of the last result"`
}

func (c *call) transcript(_ context.Context, args transcriptArgs) (*mcp.CallToolResult, error) {
	offset := int64(args.Offset)
	text, next, err := c.Pool.Transcript(args.Session, offset, render.MaxResult)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	return toolResult(render.Transcript(args.Session, text, offset, next)), nil
}
