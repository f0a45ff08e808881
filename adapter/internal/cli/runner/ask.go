package runner

import (
	"context"
	"errors"
	"fmt"
	"strconv"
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
	case q.Kind != turn.PlanQuestion && q.Kind != turn.CommandQuestion && strings.Contains(q.Detail, "\n@@ "):
		r.Status.Diff(q.Detail)
	case !strings.Contains(q.Title, q.Detail):
		r.Status.Line(console.Plain, "%s", indent(q.Detail))
	}
	if q.URL != "" {
		r.Status.Line(console.Plain, "  Open %s", console.OneLine(q.URL))
	}

	if q.Kind == turn.PlanQuestion {
		r.shownPlan = q.Detail
	}

	answer := r.decide(open, q)
	answer.By = "the user, in the terminal"
	if ctx.Err() != nil {
		return // Cancelling the turn answers it.
	}
	err := turn.ErrStaleQuestion
	if open.Err() == nil {
		err = t.Respond(q.ID, answer)
	}
	switch {
	case errors.Is(err, turn.ErrStaleQuestion):
		r.Status.Line(console.Dim, "The question is no longer open.")
	case err != nil:
		r.Status.Line(console.Red, "%v", err)
		r.asked = "" // It is put again.
	}
}

// decide allows only by what is typed: not by an empty line, and not by the end of input.
func (r *Runner) decide(ctx context.Context, q *turn.Question) turn.Answer {
	if r.Input.Forget() != nil {
		return turn.Answer{}
	}
	fields := parseForm(q.Schema)
	prompt := "Allow? [y/N] "
	switch {
	case len(q.Options) > 0:
		return r.chooseOption(ctx, q.Options, fields)
	case len(fields) > 0:
		prompt = "Answer? [y/N] "
	case q.Grant != "":
		prompt = "Allow? [y/N, or s for the rest of the session] "
	}
	for {
		reply, err := r.Input.Ask(ctx, r.Status, prompt)
		yes, understood := yesOrNo(reply)
		switch {
		case err != nil || reply == "" || understood && !yes:
			return turn.Answer{}
		case q.Grant != "" && strings.EqualFold(reply, "s"):
			return turn.Answer{Allow: true, Session: true}
		case understood:
			return r.fill(ctx, fields)
		}
	}
}

// chooseOption takes an option by its number. If the question is also a form, the user may fill that in instead.
func (r *Runner) chooseOption(ctx context.Context, options []turn.Option, form fields) turn.Answer {
	for i, o := range options {
		r.Status.Line(console.Plain, "  %d. %s", i+1, console.OneLine(o.Label()))
	}
	hasMore := len(form) > 1 || len(form) == 1 && form[0].Type == "array"
	prompt := fmt.Sprintf("Choose [1-%d, or N to reject] ", len(options))
	if hasMore {
		prompt = fmt.Sprintf("Choose [1-%d, o for another answer, or N to reject] ", len(options))
	}
	for {
		reply, err := r.Input.Ask(ctx, r.Status, prompt)
		yes, understood := yesOrNo(reply)
		n, _ := strconv.Atoi(reply)
		switch {
		case err != nil || reply == "" || understood && !yes:
			return turn.Answer{}
		case 1 <= n && n <= len(options):
			return turn.Answer{Allow: true, Option: options[n-1].ID}
		case hasMore && strings.EqualFold(reply, "o"):
			return r.fill(ctx, form)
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
