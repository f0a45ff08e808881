package lspserver

import (
	"cmp"
	"fmt"
	"strings"

	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/text"
)

// maxHover is how much of a page a hover holds.
const maxHover = 16 << 10

type hoverParams struct {
	TextDocument documentRef
	Position     text.Position
}

// hover shows a question on the line of its diagnostic, and an answer on the lines that were asked about.
func (s *server) hover(p *hoverParams) (any, error) {
	here := spot{p.TextDocument.id(), text.Range{Start: p.Position, End: p.Position}}
	s.mu.Lock()
	defer s.mu.Unlock()
	var page string
	cursor, _ := s.visible(s.cursor)
	if asking := s.asking(); len(asking) > 0 && cursor.document == here.document && sharesLine(cursor.Range, here.Range) {
		page = questionPage(asking[0])
	} else if r := s.answeredAt(here); r != nil && !r.settled() && !r.conversation.busy() {
		diff, _ := s.diff(r.conversation)
		page = paragraphs(r.page(), fenced("diff", diff.text))
	} else if r != nil && r.result.Answer != "" {
		page = r.page()
	}
	if page == "" {
		return nil, nil
	}
	if len(page) > maxHover {
		page = phrase.Clip(page, maxHover) + "\n\n(This is cut. See Show answer or Show changes.)"
	}
	return &protocol.Hover{Contents: &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: page}}, nil
}

// answeredAt returns the latest turn that has ended and was asked on a spot's lines, or nil.
func (s *server) answeredAt(here spot) *run {
	return latest(s.runs, func(r *run) bool {
		return r.ended() && r.asked.document == here.document && sharesLine(r.asked.Range, here.Range)
	})
}

// page words a turn in Markdown: its answer if it has ended, else how far it is.
func (r *run) page() string {
	result := r.result
	parts := []string{"# " + label(r.agent) + ": " + r.title}
	if !r.ended() {
		parts = append(parts, fmt.Sprintf("After %.0f s: %s", result.Seconds, cmp.Or(result.Activity, "Working")), questionPage(r), planList(result.Plan))
	}
	parts = append(parts, result.Answer)
	if result.NextOffset > 0 {
		parts = append(parts, "(The answer is cut here. The rest: `acp-lsp sessions show "+result.Session+"`)")
	}
	if result.Error != "" {
		parts = append(parts, "## Failed", fenced("", result.Error))
	} else if result.Status == turn.Incomplete || result.Status == turn.Cancelled {
		parts = append(parts, "(The turn did not finish: "+strings.ReplaceAll(result.StopReason, "_", " ")+".)")
	}
	var changes, notes []string
	for _, c := range result.Changes {
		changes = append(changes, strings.TrimSpace(fmt.Sprintf("%s: %s (+%d -%d), %s. %s", c.Path, c.Kind, c.Added, c.Removed, c.State, c.Reason)))
	}
	if len(changes) > 0 {
		parts = append(parts, "## Changes, as the turn ended", fenced("", strings.Join(changes, "\n")))
	}
	for _, note := range result.Notes {
		notes = append(notes, "- "+note)
	}
	if len(notes) > 0 {
		parts = append(parts, "## Notes", strings.Join(notes, "\n"))
	}
	if result.Session != "" {
		parts = append(parts, fmt.Sprintf("*Session %s, %s view.*", result.Session, result.View))
	}
	return paragraphs(parts...) + "\n"
}

func questionPage(r *run) string {
	q := r.result.Question
	if q == nil {
		return ""
	}
	parts := []string{"**" + label(r.agent) + " asks:**", fenced("", paragraphs(q.Title, q.Detail, q.URL)), "Allow or reject it with a code action."}
	if len(q.Schema) > 0 {
		parts = append(parts, "To fill in its form, run `acp.allow` with `{\"values\": {...}}`:", fenced("json", string(q.Schema)))
	}
	return paragraphs(parts...)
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

// paragraphs joins the parts that are not empty with blank lines.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Trim(part, "\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
