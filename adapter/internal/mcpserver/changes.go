package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace"
)

func (c *call) changes(ctx context.Context) (*mcp.CallToolResult, error) {
	// Files are written together, so a cancelled call does not stop between them.
	writing := context.WithoutCancel(ctx)
	switch c.args.Action {
	case "apply", "apply_with_markers":
		report, err := c.apply(writing, false)
		if errors.Is(err, workspace.ErrNeedsPerson) {
			return c.askToApply(ctx, err)
		}
		return c.acted(report, err)
	case "discard":
		return c.acted(c.Pool.Discard(c.args.Session))
	case "undo":
		return c.acted(c.Pool.Undo(writing, c.args.Session, c.Editor))
	}
	diff, report, err := c.Pool.Diff(c.args.Session)
	if err != nil {
		return nil, c.explain(err)
	}
	if c.args.Offset > float64(len(diff)) {
		return nil, fmt.Errorf("offset %.0f is past the end of the diff, which has %d bytes; leave it out to start again", c.args.Offset, len(diff))
	}
	return changesResult(c.args.Session, report, diff, len(phrase.Prefix(diff, int(c.args.Offset)))), nil
}

func (c *call) apply(ctx context.Context, byPerson bool) (workspace.Report, error) {
	return c.Pool.Apply(ctx, c.args.Session, workspace.ApplyOptions{
		Editor: c.Editor, Markers: c.args.Action == "apply_with_markers", ByPerson: byPerson,
	})
}

func (c *call) acted(report workspace.Report, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return nil, c.explain(err)
	}
	return changesResult(c.args.Session, report, "", 0), nil
}

// askToApply has the user confirm changes that a model may not apply: those to
// files that tools execute on sight. The consent covers the diff that was shown.
func (c *call) askToApply(ctx context.Context, why error) (*mcp.CallToolResult, error) {
	id := c.args.Session
	refuse := func(reason string) error {
		return fmt.Errorf("nothing was applied: %s (%w). The changes stay held; the user can apply them by running `acp-mcp sessions apply %s`", reason, why, id)
	}
	if !c.host.forms {
		return nil, refuse("a person must confirm, and this host cannot ask one")
	}
	diff, _, err := c.Pool.Diff(id)
	switch {
	case err != nil:
		return nil, c.explain(err)
	case len(diff) > maxDialog:
		return nil, refuse("a person must confirm, and the diff is too long for a dialog")
	}
	patience, cancel := context.WithDeadline(ctx, c.deadline)
	defer cancel()
	dialog := consentDialog(fmt.Sprintf("Apply the changes of session %s? They include a file that tools run without asking.\n\n%s", id, diff))
	return c.ask(ctx, patience, dialog, func(c *call, ctx context.Context, reply json.RawMessage) (*mcp.CallToolResult, error) {
		switch allowed, answered := readConsent(reply); {
		case !answered:
			return nil, refuse("a person must confirm, and the dialog was not answered")
		case !allowed:
			return nil, errors.New("nothing was applied: the user said no. The changes stay held")
		}
		if now, _, err := c.Pool.Diff(id); err != nil || now != diff {
			return nil, refuse("the changes are no longer those that the user saw")
		}
		return c.acted(c.apply(context.WithoutCancel(ctx), true))
	})
}

// A changesForm is a report on a session's changes, with a page of their diff if it was asked for.
type changesForm struct {
	Session    string             `json:"session"`
	Changes    []workspace.Change `json:"changes,omitempty"`
	Totals     *totals            `json:"totals,omitempty"`
	Diff       string             `json:"diff,omitempty"`
	NextOffset int                `json:"next_offset,omitempty"`
	Notes      []string           `json:"notes,omitempty"`
	Omitted    omitted            `json:"omitted,omitzero"`
	Next       string             `json:"next,omitempty"`
}

func changesResult(id string, report workspace.Report, diff string, offset int) *mcp.CallToolResult {
	f := &changesForm{Session: id}
	next := nextForChanges(id, report)
	if offset > 0 {
		report = workspace.Report{} // it was on the first page
	}
	f.Totals = total(report.Changes)
	rest := diff[offset:]
	fit(f, maxResult,
		listPart(clipped(report.Notes), &f.Notes, &f.Omitted.Notes, 15),
		listPart(troubledFirst(report.Changes), &f.Changes, &f.Omitted.Changes, 25),
		part{whole: len(rest), set: func(n int) {
			if f.Diff, f.NextOffset, f.Next = phrase.Prefix(rest, n), 0, next; n < len(rest) {
				f.NextOffset = offset + len(f.Diff)
				f.Next = invocation("agent_changes", id, fmt.Sprintf(`"offset": %d`, f.NextOffset)) + " for more of the diff."
			}
		}},
	)
	return toolResult(f, false)
}

func (f *changesForm) text() string {
	var p page
	if f.Totals == nil && f.Diff == "" {
		p.line("Session %s has no changes to show.", f.Session)
	} else {
		p.line("Session %s", f.Session)
	}
	p.changes(f.Changes, f.Totals)
	p.notes(f.Notes, f.Omitted.Notes)
	if f.Diff != "" {
		p.paragraph("%s", f.Diff)
	}
	p.next(f.Next)
	return p.String()
}

func nextForChanges(id string, report workspace.Report) string {
	switch {
	case report.NotUndone:
		return invocation("agent_changes", id, `"action": "undo"`) + " once the cause is gone, or take the changes back yourself."
	case report.AwaitsHost():
		return invocation("agent_changes", id, `"action": "show"`) + `. Make those changes in your own buffers, then send "discard".`
	case report.Has(workspace.Conflict):
		return invocation("agent_changes", id, `"action": "show", "apply_with_markers" or "discard"`) + ", or ask the agent to redo it."
	case report.Has(workspace.Held):
		return invocation("agent_changes", id, `"action": "show", "apply" or "discard"`)
	}
	return ""
}

// totals sums a list of changes, however much of it is shown.
type totals struct {
	Files     int                     `json:"files"`
	Added     int                     `json:"added"`
	Removed   int                     `json:"removed"`
	States    map[workspace.State]int `json:"states"`
	InBuffers int                     `json:"unsaved,omitempty"` // files whose change is only in an editor
}

// total returns nil if there are no changes.
func total(changes []workspace.Change) *totals {
	if len(changes) == 0 {
		return nil
	}
	t := &totals{Files: len(changes), States: map[workspace.State]int{}}
	for _, c := range changes {
		t.Added += c.Added
		t.Removed += c.Removed
		t.States[c.State]++
		if c.Target == workspace.ToBuffer && (c.State == workspace.Applied || c.State == workspace.Unconfirmed) {
			t.InBuffers++
		}
	}
	return t
}

// String is like "3 files, +9 -2, 1 conflict, 2 held".
func (t *totals) String() string {
	parts := []string{phrase.Count(t.Files, "file"), fmt.Sprintf("+%d -%d", t.Added, t.Removed)}
	for _, state := range slices.Sorted(maps.Keys(t.States)) {
		parts = append(parts, fmt.Sprintf("%d %s", t.States[state], state))
	}
	return strings.Join(parts, ", ")
}

// troubledFirst orders changes so that a shortened list keeps those that need attention.
func troubledFirst(changes []workspace.Change) []workspace.Change {
	rank := func(c workspace.Change) int {
		switch c.State {
		case workspace.Conflict:
			return 0
		case workspace.Unconfirmed:
			return 1
		case workspace.Held:
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int { return cmp.Compare(rank(a), rank(b)) })
}
