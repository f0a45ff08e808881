package conversation

import (
	"fmt"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

// Page words a turn that has ended in Markdown, for a hover.
func (t *Turn) Page() string {
	result := t.Result
	parts := []string{"# " + markup.Label(t.Agent) + ": " + markup.Inline(t.Title)}
	parts = append(parts, markup.Prose(result.Answer))
	if plan := result.UnseenPlan(); plan != "" {
		parts = append(parts, "## Plan", markup.Prose(plan))
	}
	if result.Error != "" {
		parts = append(parts, "## Failed", markup.Fenced("", result.Error))
	} else if result.Status == turn.Incomplete || result.Status == turn.Cancelled {
		parts = append(parts, "(The turn did not finish: "+markup.Inline(strings.ReplaceAll(result.StopReason, "_", " "))+".)")
	}
	if changes := ListChanges(result.Report()); changes != "" {
		parts = append(parts, "## Changes, as the turn ended", markup.Fenced("", changes))
	}
	if len(result.Notes) > 0 {
		parts = append(parts, "## Notes", bullets(result.Notes))
	}
	if t.later != "" || len(t.laterNotes) > 0 || result.Question != nil {
		parts = append(parts, "## After the turn", markup.Prose(t.later), bullets(t.laterNotes), t.QuestionPage())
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

func bullets(items []string) string {
	var list strings.Builder
	for _, item := range items {
		list.WriteString("- " + markup.Inline(item) + "\n")
	}
	return list.String()
}

// ListChanges has a line for each file and each change to git, with what has become of it.
func ListChanges(report change.Report) string {
	var list strings.Builder
	for _, f := range report.Changes {
		list.WriteString(strings.TrimSpace(fmt.Sprintf("%s, %s. %s", fileLine(f), f.State, f.Reason)) + "\n")
	}
	for _, g := range report.Git {
		state := strings.TrimRight(fmt.Sprintf(", %s. %s", g.State, g.Reason), " ")
		if g.Pushed {
			state = "."
		}
		list.WriteString(gitLines(g, state))
	}
	return markup.Visible(list.String())
}

// BeyondDiff lists the changes that a unified diff cannot show, whatever has become of them.
func BeyondDiff(report change.Report) string {
	var list strings.Builder
	for _, f := range report.Changes {
		if f.Ignored {
			list.WriteString(fileLine(f) + "\n")
		}
	}
	for _, g := range report.Git {
		list.WriteString(gitLines(g, ""))
	}
	return markup.Visible(list.String())
}

func fileLine(f change.File) string {
	amount := fmt.Sprintf("+%d -%d", f.Added, f.Removed)
	if f.Ignored {
		amount = phrase.Count(max(f.Files, 1), "ignored file")
	}
	return fmt.Sprintf("%s: %s (%s)", strings.ReplaceAll(f.Path, "\n", `\n`), f.Kind, amount)
}

func gitLines(g change.Git, state string) string {
	lines := []string{"git " + phrase.Flatten(g.Summary()) + state}
	for _, subject := range g.Commits {
		lines = append(lines, "    "+phrase.Flatten(subject))
	}
	return strings.Join(lines, "\n") + "\n"
}
