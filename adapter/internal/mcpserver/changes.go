package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/mcpserver/render"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace"
)

type changesArgs struct {
	Session string       `json:"session"`
	Action  string       `json:"action,omitempty" values:"show apply apply_with_markers discard undo undo_with_markers undo_skip_conflicts redo redo_with_markers" about:"Default show"`
	Paths   []string     `json:"paths,omitempty" about:"Only these files or directories"`
	Hunks   []string     `json:"hunks,omitempty" about:"Only these hunks, by the ids from show"`
	Turn    *wholeNumber `json:"turn,omitempty" about:"Show this turn, or undo it and all later ones; 0 is the whole session"`
	Offset  wholeNumber  `json:"offset,omitempty" about:"next_offset of the last result"`
}

func (args changesArgs) selection() change.Selection {
	sel := change.Selection{Paths: args.Paths, Hunks: args.Hunks}
	if args.Turn != nil {
		sel.Turn = change.TurnAsGiven(int(*args.Turn))
	}
	return sel
}

func (c *call) changes(ctx context.Context, args changesArgs) (*mcp.CallToolResult, error) {
	if args.Action == "" || args.Action == "show" {
		return c.showChanges(args)
	}
	switch report, err := c.act(ctx, args, false); {
	case !errors.Is(err, workspace.ErrNeedsPerson):
		return args.result(report, err)
	case strings.HasPrefix(args.Action, "redo"):
		return nil, fmt.Errorf("nothing was redone: %w. The user can run `acp-mcp sessions redo %s`", err, args.Session)
	default:
		return c.askToApply(ctx, args, err)
	}
}

func (c *call) showChanges(args changesArgs) (*mcp.CallToolResult, error) {
	d, err := c.openDiff(args)
	if err != nil {
		return nil, explain(err, args.Session)
	}
	if size := len(d.page.Diff); args.Offset > wholeNumber(size) {
		return nil, fmt.Errorf("offset %.0f is past the end of the diff, which has %d bytes; leave it out to start again", args.Offset, size)
	}
	d.page.Offset = len(phrase.Prefix(d.page.Diff, int(args.Offset)))
	result, more := render.Changes(d.session, d.selection, d.report, d.page)
	if more {
		c.diffs.put(d)
	}
	return toolResult(result), nil
}

// openDiff makes the diff anew for a first page, and if the session has changed since the page before.
func (c *call) openDiff(args changesArgs) (openDiff, error) {
	id, sel := args.Session, args.selection()
	revision, err := c.Pool.Revision(id)
	if open, ok := c.diffs.take(id, sel); ok && err == nil && args.Offset > 0 && open.revision == revision {
		return open, nil
	}
	d, err := c.Pool.Changes(id, sel) // which has the better words for a session that cannot be read
	return openDiff{id, sel, revision, d.Report, render.DiffPage{Diff: d.Text(), Hunks: d.Places()}}, err
}

func (c *call) act(ctx context.Context, args changesArgs, byPerson bool) (change.Report, error) {
	action, how, _ := strings.Cut(args.Action, "_")
	// Files are written together, so a cancelled call does not stop between them.
	return c.Pool.Review(context.WithoutCancel(ctx), args.Session, workspace.Request{
		Action: change.Action(action), Selection: args.selection(), Editor: c.Editor,
		Markers: how == "with_markers", SkipConflicts: how == "skip_conflicts", ByPerson: byPerson,
	})
}

// result is that of an action.
func (args changesArgs) result(report change.Report, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return nil, explain(err, args.Session)
	}
	result, _ := render.Changes(args.Session, args.selection(), report, render.DiffPage{})
	return toolResult(result), nil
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
	shown, err := c.review(args)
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
		if now, err := c.review(args); err != nil || now != shown {
			return nil, refuse("the changes are no longer those that the user saw")
		}
		return args.result(c.act(ctx, args, true))
	})
}

func (c *call) review(args changesArgs) (string, error) {
	d, err := c.Pool.Changes(args.Session, change.Selection{Paths: args.Paths, Hunks: args.Hunks})
	return render.Review(d.Report, d.Text()), err
}
