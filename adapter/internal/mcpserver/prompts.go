package mcpserver

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// A slashCommand is an MCP prompt: a message that the user sends to the host's model by name.
// It has one argument, which is required: Gemini fills only such a one from the words that follow.
type slashCommand struct {
	name, description string
	about             string // describes the argument
	instruction       string
}

const requestArg = "request"

func slashCommands() []slashCommand {
	return []slashCommand{{
		name:        "ask",
		description: "Give a task or a question to another coding agent",
		about:       `The task, and which agent if not the default: "gemini: why is this test slow?"`,
		instruction: "Hand my request to another coding agent with agent_prompt: the one that I name, else the default. " +
			"Add what it needs to know from this conversation, which it cannot see. Then tell me its answer, and which files it changed.",
	}, {
		name:        "review",
		description: "Have another coding agent review your work, and change nothing",
		about:       `What to review, and which agent if not the default: "codex: the uncommitted changes"`,
		instruction: `Have another coding agent review this, with agent_prompt and edits = "discard": the agent that I name, else the default. ` +
			"Tell it what the work is meant to do, and ask for findings with file and line, the most serious first. " +
			"Then give me its findings, and say where you disagree. Change nothing yet.",
	}, {
		name:        "compare",
		description: "Give one task to several coding agents, and compare their work",
		about:       `The task, and which agents: "codex and gemini: add a timeout to fetch"`,
		instruction: "Give my request to several coding agents with agent_compare: those that I name, else those that agent_list has as installed, without demo. " +
			"Read each one's diff with agent_changes, and tell me how they differ and which you would take. Apply nothing until I choose.",
	}}
}

func (s slashCommand) prompt() server.ServerPrompt {
	argument := mcp.PromptArgument{Name: requestArg, Description: s.about, Required: true}
	return server.ServerPrompt{
		Prompt:  mcp.Prompt{Name: s.name, Description: s.description, Arguments: []mcp.PromptArgument{argument}},
		Handler: s.expand,
	}
}

func (s slashCommand) expand(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text := s.instruction + "\n\nFirst ask me for my request."
	if request := strings.TrimSpace(req.Params.Arguments[requestArg]); request != "" {
		// Claude Code sends only the first word, but shows its model the whole command.
		text = s.instruction + "\n\nMy request (if the command that I typed has more of it, take all of that): " + request
	}
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(text))
	return mcp.NewGetPromptResult(s.description, []mcp.PromptMessage{message}), nil
}
