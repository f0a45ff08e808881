package conversation

import (
	"cmp"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/session/turn"
)

// Page words a turn in Markdown: its answer if it has ended, else how far it is.
func (t *Turn) Page() string {
	result := t.Result
	parts := []string{"# " + markup.Label(t.Agent) + ": " + t.Title}
	if !t.Ended() {
		parts = append(parts, fmt.Sprintf("After %.0f s: %s", result.Seconds, cmp.Or(result.Activity, "Working")), t.QuestionPage(), planList(result.Plan))
	}
	parts = append(parts, result.Answer)
	if result.NextOffset > 0 {
		parts = append(parts, "(The answer is cut here. The rest: `acp-lsp sessions show "+result.Session+"`)")
	}
	if result.Error != "" {
		parts = append(parts, "## Failed", markup.Fenced("", result.Error))
	} else if result.Status == turn.Incomplete || result.Status == turn.Cancelled {
		parts = append(parts, "(The turn did not finish: "+strings.ReplaceAll(result.StopReason, "_", " ")+".)")
	}
	var changes, notes []string
	for _, c := range result.Changes {
		changes = append(changes, strings.TrimSpace(fmt.Sprintf("%s: %s (+%d -%d), %s. %s", c.Path, c.Kind, c.Added, c.Removed, c.State, c.Reason)))
	}
	if len(changes) > 0 {
		parts = append(parts, "## Changes, as the turn ended", markup.Fenced("", strings.Join(changes, "\n")))
	}
	for _, note := range result.Notes {
		notes = append(notes, "- "+note)
	}
	if len(notes) > 0 {
		parts = append(parts, "## Notes", strings.Join(notes, "\n"))
	}
	if result.Session != "" {
		where := result.View + " view"
		if result.Remote != "" {
			where += ", on " + result.Remote
		}
		parts = append(parts, fmt.Sprintf("*Session %s, %s.*", result.Session, where))
	}
	return markup.Paragraphs(parts...) + "\n"
}

// QuestionPage words the question that waits, if one does.
func (t *Turn) QuestionPage() string {
	q := t.Result.Question
	if q == nil {
		return ""
	}
	parts := []string{"**" + markup.Label(t.Agent) + " asks:**", markup.Fenced("", markup.Paragraphs(q.Title, q.Detail, q.URL)), "Allow or reject it with a code action."}
	if len(q.Schema) > 0 {
		parts = append(parts, "To fill in its form, run `acp.allow` with `{\"values\": {...}}`:", markup.Fenced("json", string(q.Schema)))
	}
	return markup.Paragraphs(parts...)
}

func planList(plan []turn.PlanStep) string {
	var list strings.Builder
	for _, step := range plan {
		box := " "
		if step.Status == "completed" {
			box = "x"
		}
		fmt.Fprintf(&list, "- [%s] %s\n", box, step.Text)
	}
	return list.String()
}

// DiffPage heads the conversation's diff with what to do about it.
func (c *Conversation) DiffPage(diff string) string {
	if len(c.Held) == 0 {
		return diff
	}
	return "# Held: " + markup.OneLine(heldReason(c.Held), markup.MaxLine) + "\n# Apply or discard these changes with a code action.\n" + diff
}
