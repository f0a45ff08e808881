package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/session"
)

// A call is one tools/call request.
type call struct {
	*face
	tool     string
	host     host
	token    mcp.ProgressToken // nil if the host wants no progress
	deadline time.Time         // when it stops waiting, for a turn or for the user
	rounds   int               // the input_required results that came before it
	reported int               // progress notifications so far
}

func (f *face) newCall(ctx context.Context, tool string, meta *mcp.Meta) *call {
	c := &call{face: f, tool: tool, host: hostOf(ctx)}
	if meta != nil {
		c.token = meta.ProgressToken
	}
	return c
}

// waitArg is part of the arguments of each tool that waits for a turn.
type waitArg struct {
	WaitSeconds *float64 `json:"wait_seconds,omitempty" about:"Omit for a wait that is safe in this host"`
}

func (a waitArg) seconds() *float64 { return a.WaitSeconds }

// setDeadline goes by the host, unless args has a waitArg that is set.
func (c *call) setDeadline(args any) {
	wait, longest := c.host.waits(c.token != nil)
	if a, ok := args.(interface{ seconds() *float64 }); ok && a.seconds() != nil {
		wait = time.Duration(min(*a.seconds(), longest.Seconds()) * float64(time.Second))
	}
	c.deadline = time.Now().Add(wait)
}

// explain adds, to an error about a session, what to send over MCP.
func explain(err error, id string) error {
	switch {
	case errors.Is(err, session.ErrBusy) && !errors.Is(err, session.ErrElsewhere):
		return fmt.Errorf("%w (%s, or agent_cancel; agent_prompt can wait with when_busy)", err, render.Call("agent_wait", id, ""))
	case errors.Is(err, session.ErrUnknownSession):
		return fmt.Errorf("%w (agent_list lists them)", err)
	}
	return err
}
