package mcpserver

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/session/turn"
)

type waitArgs struct {
	Session string `json:"session"`
	waitArg
}

func (c *call) wait(ctx context.Context, args waitArgs) (*mcp.CallToolResult, error) {
	t, err := c.Pool.Turn(args.Session)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	return c.follow(ctx, &watch{turns: []*turn.Turn{t}})
}

type respondArgs struct {
	Session string         `json:"session"`
	Request string         `json:"request" about:"request.id of the result"`
	Answer  string         `json:"answer" values:"allow allow_session reject" about:"allow_session also allows this same command for the rest of the session"`
	Option  string         `json:"option,omitempty" about:"With allow: the id of one of request.options. Ask the user which"`
	Values  map[string]any `json:"values,omitempty" about:"Fields for request.schema, if it has one"`
	waitArg
}

func (c *call) respond(ctx context.Context, args respondArgs) (*mcp.CallToolResult, error) {
	t, err := c.Pool.Turn(args.Session)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	answer := answerOf(args.Answer)
	answer.Option, answer.Values, answer.By = args.Option, args.Values, "the host, through agent_respond"
	if err := t.Respond(args.Request, answer); err != nil {
		return nil, err
	}
	return c.follow(ctx, &watch{turns: []*turn.Turn{t}})
}

// cancelWait is how long agent_cancel waits for the agent to stop.
const cancelWait = 2 * time.Second

type cancelArgs struct {
	Session string `json:"session"`
	Close   bool   `json:"close,omitempty" about:"Also end the agent's process"`
}

func (c *call) cancel(ctx context.Context, args cancelArgs) (*mcp.CallToolResult, error) {
	t, err := c.Pool.Turn(args.Session)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	var notes []string
	if t.Result().Status.Ended() {
		notes = append(notes, "No turn was running; this is the last one's result.")
	}
	t.Cancel()
	if args.Close {
		ctx, cancel := context.WithDeadline(ctx, c.deadline)
		defer cancel()
		if err := c.Pool.End(ctx, args.Session); err != nil {
			return nil, explain(err, args.Session)
		}
		if stored, err := c.Pool.Turn(args.Session); err == nil && t.Result().Turn == stored.Result().Turn {
			t = stored // It also has what the agent wrote after its turn, which is now held.
		}
		notes = append(notes, "The agent's process has ended. A follow-up starts it again.")
	}
	select {
	case <-t.Done():
	case <-ctx.Done():
	case <-time.After(cancelWait):
		notes = append(notes, "The agent has been told to stop, and is ended in a few seconds if it does not.")
	}
	return toolResult(render.Turn(withNotes(t.Result(), notes...))), nil
}
