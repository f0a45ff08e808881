package runner

import (
	"context"
	"strings"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session/turn"
)

// ask puts a question to the user, until it is answered or withdrawn.
func (r *Runner) ask(ctx context.Context, t Turn, agent string, q *turn.Question) {
	open, stop := q.While(ctx)
	defer stop()

	r.Status.Line(console.Yellow, "\n%s asks: %s", agent, console.OneLine(q.Title))
	switch {
	case strings.Contains(q.Detail, "\n@@ "):
		r.Status.Diff(q.Detail)
	case !strings.Contains(q.Title, q.Detail):
		r.Status.Line(console.Plain, "%s", indent(q.Detail))
	}
	if q.URL != "" {
		r.Status.Line(console.Plain, "  Open %s", console.OneLine(q.URL))
	}

	answer := turn.Answer{By: "the user, in the terminal"}
	answer.Allow, answer.Values = r.decide(open, q)
	if ctx.Err() != nil {
		return // Cancelling the turn answers it.
	}
	if open.Err() != nil || t.Respond(q.ID, answer) != nil {
		r.Status.Line(console.Dim, "The question is no longer open.")
	}
}

// decide takes only a typed yes for yes: not an empty line, and not the end of input.
func (r *Runner) decide(ctx context.Context, q *turn.Question) (allow bool, values map[string]any) {
	fields := parseForm(q.Schema)
	prompt := "Allow? [y/N] "
	if len(fields) > 0 {
		prompt = "Answer? [y/N] "
	}
	if r.Input.Forget() != nil {
		return false, nil
	}
	for {
		reply, err := r.Input.Ask(ctx, r.Status, prompt)
		yes, understood := yesOrNo(reply)
		switch {
		case err != nil || reply == "" || understood && !yes:
			return false, nil
		case understood && len(fields) == 0:
			return true, nil
		case understood:
			values, err := r.fill(ctx, fields)
			return err == nil, values
		}
	}
}

func yesOrNo(reply string) (yes, understood bool) {
	switch strings.ToLower(reply) {
	case "y", "yes":
		return true, true
	case "n", "no":
		return false, true
	}
	return false, false
}

func indent(s string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n  ")
}
