//go:build e2e

package parity

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"acpbridge/adapter/internal/test/e2e/harness"
)

// A bridge is a host with one session, whose agent runs the command of each step.
type bridge struct {
	client  *mcp.ClientSession
	session string
	said    strings.Builder // the text of each result
}

func (b *bridge) work(p *project, s step) string {
	p.write("command", s.command)
	args := harness.Args{"prompt": "Run the command."}
	if s.verb == "held" || s.verb == "discarded" {
		args["edits"] = "propose"
	}
	result := b.call(p, "agent_prompt", args)
	for result.Status == "running" {
		result = b.call(p, "agent_wait", harness.Args{})
	}
	switch s.verb {
	case "discarded":
		b.call(p, "agent_changes", harness.Args{"action": "discard"})
	case "undone":
		b.call(p, "agent_changes", harness.Args{"action": "undo"})
	}
	return result.Answer + result.Error
}

func (b *bridge) apply(p *project) { b.call(p, "agent_changes", harness.Args{"action": "apply"}) }

func (b *bridge) restart() {
	if b.client != nil {
		_ = b.client.Close() // the next step shows whether it ended well
		b.client = nil
	}
}

func (b *bridge) call(p *project, tool string, args harness.Args) (result harness.Result) {
	ctx, cancel := context.WithTimeout(p.t.Context(), harness.Patience)
	defer cancel()
	if b.client == nil {
		cmd := exec.Command(harness.Built("acp-mcp"))
		cmd.Dir, cmd.Env = p.dir, p.env
		var err error
		client := mcp.NewClient(&mcp.Implementation{Name: "parity", Version: "1"}, nil)
		b.client, err = client.Connect(ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: harness.Patience}, nil)
		check(p.t, err)
	}
	if b.session != "" {
		args["session"] = b.session
	}
	called, err := b.client.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	check(p.t, err)
	for _, content := range called.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			b.said.WriteString(text.Text + "\n")
		}
	}
	data, err := json.Marshal(called.StructuredContent)
	check(p.t, err)
	check(p.t, json.Unmarshal(data, &result))
	if result.Session != "" {
		b.session = result.Session
	}
	return result
}
