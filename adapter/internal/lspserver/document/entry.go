package document

import (
	"cmp"
	"fmt"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/lspserver/markup"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
)

const (
	tailLines    = 10  // of a tool's output
	maxLineBytes = 200 // of each of those
	maxListed    = 50  // changed files
)

func (t *turn) heading(e *entry) string {
	switch {
	case e.steers:
		return Heading + " (added to the running turn)"
	case e.Kind == events.Prompt:
		return promptHeading(t.number)
	case e.Background:
		return agentHeading(t.Agent) + " (after its turn)"
	}
	return agentHeading(t.Agent)
}

func (t *turn) draw(e *entry) string {
	switch e.Kind {
	case events.Prompt:
		return markup.Prose(e.Text)
	case events.Message:
		if e.Subagent != "" {
			return "> **Subagent**" + markup.Literal(tail(e.Text))
		}
		return markup.Prose(e.Text)
	case events.Tool:
		return drawCall(e)
	case events.Plan:
		return drawPlan(e)
	case events.Question:
		return t.drawQuestion(e)
	case events.Decision:
		return "> **Rejected** " + markup.Code(e.Title) + ": " + markup.Inline(e.Text)
	case events.End:
		return t.drawEnd(e)
	}
	return "> Note: " + markup.Inline(e.Text)
}

var colors = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// unfenced returns output without the block of code that some agents put all of it in, and whose start may be cut off.
func unfenced(output string) string {
	inner, fenced := strings.CutSuffix(strings.TrimRight(output, "\n"), "\n```")
	if first, rest, _ := strings.Cut(inner, "\n"); fenced && strings.HasPrefix(first, "```") {
		return rest
	}
	if fenced && strings.HasPrefix(inner, "…") {
		return inner
	}
	return output
}

// tail returns the last lines of some output.
func tail(output string) string {
	output = strings.TrimRight(output, " \t\r\n")
	start := len(output)
	for n := 0; n < tailLines && start >= 0; n++ {
		start = strings.LastIndexByte(output[:start], '\n')
	}
	var lines []string
	if start > 0 {
		lines = append(lines, "…")
	}
	for line := range strings.SplitSeq(output[start+1:], "\n") {
		line = strings.TrimRight(line, "\r")
		line = line[strings.LastIndexByte(line, '\r')+1:] // as a terminal shows a progress bar
		lines = append(lines, phrase.Clip(colors().ReplaceAllString(line, ""), maxLineBytes))
	}
	return strings.Join(lines, "\n")
}

func drawCall(e *entry) string {
	kind := map[string]string{
		"read": "Read", "edit": "Edit", "delete": "Delete", "move": "Move", "search": "Search", "execute": "Run", "fetch": "Fetch", "think": "Think",
	}[e.Tool]
	line := "> **" + cmp.Or(kind, "Tool") + "** " + markup.Code(cmp.Or(e.Title, phrase.Title(e.Command), e.ID))
	switch {
	case e.isRunning():
		line += " …"
	case e.Status != "completed":
		line += " (" + markup.Inline(e.Status) + ")"
	case e.Tool == "read" || e.Tool == "edit":
		return line // The user has the file.
	}
	output := e.Output
	if e.Command != "" && !strings.Contains(e.Title, e.Command) {
		output = "$ " + phrase.Clip(e.Command, tailLines*maxLineBytes) + "\n" + output
	}
	return line + markup.Literal(output)
}

func drawPlan(e *entry) string {
	lines := []string{"> **Plan**" + markup.Literal(e.Text)}
	for _, step := range e.Steps {
		box, suffix := " ", ""
		switch step.Status {
		case "completed":
			box = "x"
		case "in_progress":
			suffix = " …"
		}
		lines = append(lines, fmt.Sprintf("> - [%s] %s%s", box, markup.Inline(step.Text), suffix))
	}
	return strings.Join(lines, "\n")
}

func (t *turn) drawQuestion(e *entry) string {
	detail := e.Text
	if strings.Contains(e.Title, strings.TrimSpace(detail)) {
		detail = ""
	}
	question := questionLead(t.Agent, t.ID, e.ID) + " " + markup.Code(e.Title) + markup.Literal(detail) + markup.Literal(e.URL)
	if len(e.Options) > 0 {
		options := []string{question, ">"}
		for _, option := range e.Options {
			options = append(options, "> - "+markup.Code(option))
		}
		question = strings.Join(options, "\n")
	}
	if e.answer == "" && len(e.Schema) > 0 {
		question += "\n>\n> To fill in its form, run `acp.allow` with `{\"values\": {...}}`:" + markup.Literal(string(e.Schema))
	}
	return question + "\n>\n> " + markup.Inline(cmp.Or(e.answer, "Answer with a code action")) + "."
}

func (t *turn) drawEnd(e *entry) string {
	var lines []string
	if len(e.Changes)+len(e.Git) > 0 {
		lines = append(lines, fmt.Sprintf("> **Changes** in turn %d of %s", t.number, t.ID))
		for _, c := range e.Changes[:min(len(e.Changes), maxListed)] {
			line := "> - " + markup.Code(c.Path) + " " + c.Kind
			if c.Added+c.Removed > 0 {
				line += fmt.Sprintf(" (+%d -%d)", c.Added, c.Removed)
			}
			lines = append(lines, line+asItEnded(c.State))
		}
		if more := len(e.Changes) - maxListed; more > 0 {
			lines = append(lines, "> - and "+phrase.Count(more, "more file"))
		}
		for _, summary := range e.Git {
			lines = append(lines, "> - git "+markup.Inline(summary))
		}
		lines = append(lines, "")
	}
	outcome := map[string]string{"done": "Done", "cancelled": "Stopped", "failed": "Failed"}[e.Status]
	return strings.Join(append(lines, "> **"+cmp.Or(outcome, "Did not finish")+"**"+drawUsage(e.Usage)+markup.Literal(e.Text)), "\n")
}

func asItEnded(state string) string {
	if state == "applied" {
		return ""
	}
	return ", " + state + " as the turn ended"
}

func drawUsage(u events.Usage) string {
	var usage string
	if u.Input+u.Output > 0 {
		usage = fmt.Sprintf(" · %d tokens in, %d out", u.Input, u.Output)
	}
	if u.Cost > 0 {
		usage += strings.TrimRight(fmt.Sprintf(" · %.4f %s", u.Cost, markup.Inline(u.Currency)), " ")
	}
	return usage
}
