//go:build e2e

// Package model is a scripted model server that makes a real agent call its own real tools.
//
// The script travels in the prompt, and the step to play follows from the number of tool results
// after it, so one server serves any number of agents and turns. It speaks the streaming forms of
// Anthropic Messages, OpenAI Responses, OpenAI chat completions and Gemini.
package model

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"time"
)

// Every reply claims this usage, so that a turn's usage can be checked by arithmetic.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// A Step is one move of the model: a tool call, a wait, or the end of the turn.
// Paths are absolute, or relative to the agent's working directory.
type Step struct {
	Op      op             `json:"op"`
	Path    string         `json:"path,omitempty"`
	Old     string         `json:"old,omitempty"`
	Text    string         `json:"text,omitempty"`
	Texts   []string       `json:"texts,omitempty"`
	Args    map[string]any `json:"args,omitempty"`
	Number  int            `json:"number,omitempty"`
	Between time.Duration  `json:"between,omitempty"`
}

type op string

const (
	opRead  op = "read"
	opEdit  op = "edit"
	opWrite op = "write"
	opShell op = "shell"
	opGrep  op = "grep"
	opTool  op = "tool"
	opGate  op = "gate"
	opSay   op = "say"
	opEcho  op = "echo"
	opSeen  op = "seen"
	opSlow  op = "slow"
	opFail  op = "fail"
)

// Read reads a file.
func Read(path string) Step { return Step{Op: opRead, Path: path} }

// Edit replaces whole lines of a file. Most agents want to have read the file first.
func Edit(path, old, text string) Step { return Step{Op: opEdit, Path: path, Old: old, Text: text} }

// Write creates a file.
func Write(path, text string) Step { return Step{Op: opWrite, Path: path, Text: text} }

// Shell runs a command line.
func Shell(command string) Step { return Step{Op: opShell, Text: command} }

// Escalate is like [Shell], but asks Codex to run the command outside its own sandbox.
func Escalate(command string) Step {
	return Step{Op: opShell, Text: command, Args: object{"sandbox_permissions": "require_escalated", "justification": "scripted"}}
}

// Grep searches a directory.
func Grep(pattern, dir string) Step { return Step{Op: opGrep, Text: pattern, Path: dir} }

// Tool calls the offered tool whose name ends in suffix, such as one of an MCP server.
func Tool(suffix string, args map[string]any) Step { return Step{Op: opTool, Text: suffix, Args: args} }

// Gate holds back the next step until [Server.Open] is called with this name.
func Gate(name string) Step { return Step{Op: opGate, Text: name} }

// Say ends the turn with a message.
func Say(text string) Step { return Step{Op: opSay, Text: text} }

// Echo ends the turn by repeating the last tool result.
func Echo() Step { return Step{Op: opEcho} }

// Seen ends the turn with a list such as [true,false]: whether each text is in the conversation.
func Seen(texts ...string) Step { return Step{Op: opSeen, Texts: texts} }

// Slow ends the turn with n chunks, "tick0 " and so on, and a pause after each.
func Slow(n int, pause time.Duration) Step { return Step{Op: opSlow, Number: n, Between: pause} }

// Fail answers with an HTTP error.
func Fail(status int) Step { return Step{Op: opFail, Number: status} }

// A script is encoded so that no editor, agent or comment syntax finds meaning in it, and so that
// a text which a step mentions is not thereby in the conversation.
var scriptPattern = regexp.MustCompile(`SCRIPT:([\w-]+):END`)

// Script returns one word to put anywhere in a prompt. The last script that the user sent is played.
// If no step ends the turn, the model says "done".
func Script(steps ...Step) string {
	data, err := json.Marshal(steps)
	if err != nil {
		panic(err)
	}
	return "SCRIPT:" + base64.RawURLEncoding.EncodeToString(data) + ":END"
}

// lastScript decodes the last script in text.
func lastScript(text string) (steps []Step, ok bool) {
	found := scriptPattern.FindAllStringSubmatch(text, -1)
	if found == nil {
		return nil, false
	}
	data, err := base64.RawURLEncoding.DecodeString(found[len(found)-1][1])
	return steps, err == nil && json.Unmarshal(data, &steps) == nil
}
