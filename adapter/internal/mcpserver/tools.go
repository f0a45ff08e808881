package mcpserver

import (
	"context"
	"strings"

	"acpbridge/adapter/internal/phrase"

	"github.com/mark3labs/mcp-go/mcp"
)

// Every word here is read by a model in each conversation, so the whole list
// is kept under 6 KB.

const instructions = `Delegates work to other coding agents (Claude Code, Codex, Gemini CLI, ...). Use it when the user names one ("have gemini review this"), or wants a second opinion or a comparison.
Call agent_prompt with a task that stands alone: the agent sees the workspace and the user's unsaved text, but not this conversation. Pass the result's session to follow up.
Status running is not a failure: call agent_wait until it changes, however many calls that takes, and never send the prompt again. On needs_input, allow only what the user would allow.
"done" means that the agent ended its turn, not that it succeeded. The list of changes comes from the files; the answer is the agent's own claim.`

// A tool is one entry of tools/list, with the method that serves it.
type tool struct {
	name        string
	description string
	params      []param
	effect      effect
	run         func(*call, context.Context) (*mcp.CallToolResult, error)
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
	var (
		prompt  = param{name: "prompt", kind: aString, required: true, about: "The whole task, with the context it needs"}
		session = param{name: "session", kind: aString, required: true}
		cwd     = param{name: "cwd", kind: aString, about: "Absolute path of the project"}
		files   = param{name: "files", kind: stringList, about: "Paths to attach, images too"}
		wait    = param{name: "wait_seconds", kind: aNumber, about: "Omit for a wait that is safe in this host"}
		offset  = param{name: "offset", kind: anInteger, about: "next_offset of the last result"}
	)
	return []tool{{
		name:        "agent_prompt",
		description: "Have another coding agent do a task or answer a question in the workspace. Returns its answer and the files it changed, or status running (then call agent_wait).",
		effect:      runs,
		run:         (*call).prompt,
		params: []param{
			prompt,
			{name: "agent", kind: aString, about: "Omit for the user's default"},
			{name: "session", kind: aString, about: "From an earlier result, to follow up; omit for a new conversation"},
			cwd, files,
			{name: "buffers", kind: bufferList, about: "Unsaved text that you hold. Changes to it come back as a diff for you to apply"},
			{name: "model", kind: aString, about: "agent_list gives the models, modes and efforts"},
			{name: "mode", kind: aString},
			{name: "effort", kind: aString},
			{name: "edits", kind: aString, values: []string{"apply", "propose", "discard"}, about: "Default apply. propose holds them for agent_changes; discard suits a review"},
			wait,
		},
	}, {
		name:        "agent_wait",
		description: "Wait for a running turn, or get the last turn's result again. Repeat while status is running.",
		effect:      reads,
		run:         (*call).wait,
		params:      []param{session, wait},
	}, {
		name:        "agent_respond",
		description: "Answer the agent's question (status needs_input), then wait on. Allow only what the user would allow; if in doubt, ask them.",
		effect:      runs,
		run:         (*call).respond,
		params: []param{
			session,
			{name: "request", kind: aString, required: true, about: "request.id of the result"},
			{name: "answer", kind: aString, required: true, values: []string{allow, reject}},
			{name: "values", kind: anObject, about: "Fields for request.schema, if it has one"},
			wait,
		},
	}, {
		name:        "agent_cancel",
		description: "Stop the session's turn. Its changes are held, and the session can go on.",
		effect:      stops,
		run:         (*call).cancel,
		params:      []param{session, {name: "close", kind: aBoolean, about: "Also end the agent's process"}},
	}, {
		name:        "agent_changes",
		description: "Show a session's changes as a unified diff, apply or discard held ones, or undo the last applied.",
		effect:      writes,
		run:         (*call).changes,
		params: []param{
			session,
			{name: "action", kind: aString, values: []string{"show", "apply", "apply_with_markers", "discard", "undo"}, about: "Default show"},
			offset,
		},
	}, {
		name:        "agent_transcript",
		description: "Read a session's whole conversation, or the rest of a long answer, a page at a time.",
		effect:      reads,
		run:         (*call).transcript,
		params:      []param{session, offset},
	}, {
		name:        "agent_compare",
		description: "Give one task to several agents at once, each in its own copy of the workspace. Nothing is applied until you call agent_changes on the chosen session.",
		effect:      runs,
		run:         (*call).compare,
		params:      []param{prompt, {name: "agents", kind: stringList, required: true, about: "2 to 8 names"}, cwd, files, wait},
	}, {
		name:        "agent_list",
		description: "List the agents and recent sessions. With agent, get its models, modes, commands and login state.",
		effect:      reads,
		run:         (*call).list,
		params:      []param{{name: "agent", kind: aString}},
	}}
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
