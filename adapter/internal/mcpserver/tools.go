package mcpserver

import (
	"context"
	"strings"

	"acpbridge/adapter/internal/phrase"

	"github.com/mark3labs/mcp-go/mcp"
)

// Every word here is read by a model in each conversation, so the whole list
// is kept under 8 KB.

const instructions = `Delegates work to other coding agents (Claude Code, Codex, Gemini CLI, ...). Use it when the user names one ("have gemini review this"), or wants a second opinion or a comparison.
Call agent_prompt with a task that stands alone: the agent sees the workspace and the user's unsaved text, but not this conversation. Pass the result's session to follow up.
Status running is not a failure: call agent_wait until it changes, however many calls that takes, and never send the prompt again. On needs_input, allow only what the user would allow.
"done" means that the agent ended its turn, not that it succeeded. The list of changes comes from the files; the answer is the agent's own claim.`

// A tool is one entry of tools/list.
type tool struct {
	name        string
	description string
	effect      effect
	params      []param
	serve       func(context.Context, *call, mcp.CallToolParams) (*mcp.CallToolResult, error)
}

// newTool makes a tool of a method, whose argument's fields are the tool's arguments.
func newTool[A any](name string, run func(*call, context.Context, A) (*mcp.CallToolResult, error), effect effect, description string) tool {
	t := tool{name: name, description: description, effect: effect, params: paramsOf[A]()}
	t.serve = func(ctx context.Context, c *call, params mcp.CallToolParams) (*mcp.CallToolResult, error) {
		var args A
		if err := t.decode(params, &args); err != nil {
			return nil, err
		}
		c.setDeadline(args)
		if params.RequestState != "" {
			return c.resume(ctx, params.MultiRoundTripParams)
		}
		return run(c, ctx, args)
	}
	return t
}

// An effect is the most that a tool can do, for its annotations.
type effect int

const (
	reads  effect = iota // changes nothing
	stops                // ends work and loses none
	writes               // overwrites the user's files
	runs                 // has an agent act, which may reach anything
)

func tools() []tool {
	return []tool{
		newTool("agent_prompt", (*call).prompt, runs,
			"Have another coding agent do a task or answer a question in the workspace. Returns its answer and the files it changed, or status running (then call agent_wait)."),
		newTool("agent_wait", (*call).wait, reads,
			"Wait for a running turn, or get the last turn's result again. Repeat while status is running."),
		newTool("agent_respond", (*call).respond, runs,
			"Answer the agent's question (status needs_input), then wait on. Allow only what the user would allow; if in doubt, ask them."),
		newTool("agent_cancel", (*call).cancel, stops,
			"Stop the session's turn. Its changes are held, and the session can go on."),
		newTool("agent_changes", (*call).changes, writes,
			"Show a session's changes as a unified diff, apply or discard held ones, undo applied ones (repeat to go further back), or redo the last undo."),
		newTool("agent_transcript", (*call).transcript, reads,
			"Read a session's whole conversation, or the rest of a long answer, a page at a time."),
		newTool("agent_compare", (*call).compare, runs,
			"Give one task to several agents at once, each in its own copy of the workspace. Nothing is applied until you call agent_changes on the chosen session."),
		newTool("agent_list", (*call).list, reads,
			"List the agents and recent sessions. With agent, get its models, modes, commands and login state."),
	}
}

// definitions returns the tools as a host sees them.
func definitions(installed []string) []mcp.Tool {
	agents := " No agent is installed; agent_list says how to get one."
	if len(installed) > 0 {
		agents = " Installed: " + phrase.Clip(strings.Join(installed, ", "), 400) + "."
	}
	var list []mcp.Tool
	for _, t := range tools() {
		def := mcp.NewToolWithRawSchema(t.name, t.description, t.schema())
		def.Annotations = mcp.ToolAnnotation{
			ReadOnlyHint:    new(t.effect == reads),
			DestructiveHint: new(t.effect >= writes),
			OpenWorldHint:   new(t.effect == runs),
		}
		if t.name == "agent_prompt" {
			def.Description += agents
		}
		list = append(list, def)
	}
	return list
}
