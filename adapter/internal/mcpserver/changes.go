package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace"
)

type changesArgs struct {
	Session string      `json:"session"`
	Action  string      `json:"action,omitempty" values:"show apply apply_with_markers discard undo" about:"Default show"`
	Offset  wholeNumber `json:"offset,omitempty" about:"next_offset of the last result"`
}

func (c *call) changes(ctx context.Context, args changesArgs) (*mcp.CallToolResult, error) {
	// Files are written together, so a cancelled call does not stop between them.
	writing := context.WithoutCancel(ctx)
	switch args.Action {
	case "apply", "apply_with_markers":
		report, err := c.apply(writing, args, false)
		if errors.Is(err, workspace.ErrNeedsPerson) {
			return c.askToApply(ctx, args, err)
		}
		return args.result(report, err)
	case "discard":
		return args.result(c.Pool.Discard(args.Session))
	case "undo":
		return args.result(c.Pool.Undo(writing, args.Session, c.Editor))
	}
	diff, report, err := c.Pool.Diff(args.Session)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	if args.Offset > wholeNumber(len(diff)) {
		return nil, fmt.Errorf("offset %.0f is past the end of the diff, which has %d bytes; leave it out to start again", args.Offset, len(diff))
	}
	return toolResult(render.Changes(args.Session, report, diff, len(phrase.Prefix(diff, int(args.Offset))))), nil
}

func (c *call) apply(ctx context.Context, args changesArgs, byPerson bool) (change.Report, error) {
	return c.Pool.Apply(ctx, args.Session, workspace.ApplyOptions{
		Editor: c.Editor, Markers: args.Action == "apply_with_markers", ByPerson: byPerson,
	})
}

// result is that of an action.
func (args changesArgs) result(report change.Report, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return nil, explain(err, args.Session)
	}
	return toolResult(render.Changes(args.Session, report, "", 0)), nil
}

// askToApply has the user confirm changes that a model may not apply: those to
// files that tools execute on sight. The consent covers what was shown.
func (c *call) askToApply(ctx context.Context, args changesArgs, why error) (*mcp.CallToolResult, error) {
	id := args.Session
	refuse := func(reason string) error {
		return fmt.Errorf("nothing was applied: %s (%w). The changes stay held; the user can apply them by running `acp-mcp sessions apply %s`", reason, why, id)
	}
	if !c.host.forms {
		return nil, refuse("a person must confirm, and this host cannot ask one")
	}
	shown, err := c.review(id)
	switch {
	case err != nil:
		return nil, explain(err, args.Session)
	case len(shown) > maxDialog:
		return nil, refuse("a person must confirm, and the diff is too long for a dialog")
	}
	waiting, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	message := fmt.Sprintf("Apply the changes of session %s? They include a file that tools run without asking.\n\n%s", id, shown)
	dialog := choiceDialog(message, []string{reject, allow})
	return c.ask(ctx, waiting, dialog, func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		switch choice := readChoice(reply); {
		case choice == reject:
			return nil, errors.New("nothing was applied: the user said no. The changes stay held")
		case choice != allow:
			return nil, refuse("a person must confirm, and the dialog was not answered")
		}
		if now, err := c.review(id); err != nil || now != shown {
			return nil, refuse("the changes are no longer those that the user saw")
		}
		return args.result(c.apply(context.WithoutCancel(ctx), args, true))
	})
}

func (c *call) review(id string) (string, error) {
	diff, report, err := c.Pool.Diff(id)
	return render.Review(report, diff), err
}
