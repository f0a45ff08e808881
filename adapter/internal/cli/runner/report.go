package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
)

const maxDiffLines = 200

// Summary prints what follows a turn's answer: the diff, the changes, the
// notes, the outcome, and the commands of program that go on from here.
func Summary(out *console.Output, program string, result turn.Result, diff string) {
	Background(out, result)
	if diff != "" {
		lines := strings.SplitAfterN(diff, "\n", maxDiffLines+1)
		out.Print(console.Plain, "\n")
		out.Diff(strings.Join(lines[:min(len(lines), maxDiffLines)], ""))
		if len(lines) > maxDiffLines && lines[maxDiffLines] != "" {
			out.Line(console.Dim, "... %s more: %s sessions show %s",
				phrase.Count(strings.Count(lines[maxDiffLines], "\n"), "line"), program, result.Session)
		}
	}
	out.Print(console.Plain, "\n")
	report := result.Report()
	Report(out, report)
	Outcome(out, result)
	NextSteps(out, program, result.Session, report, false)
	if result.Status != turn.Failed {
		out.Line(console.Dim, "Follow up:  %s run --session %s PROMPT", program, result.Session)
	}
}

// Background prints what the agent said and did by itself, between turns.
func Background(out *console.Output, result turn.Result) {
	if text := strings.TrimSpace(console.Strip(result.Background)); text != "" {
		out.Line(console.Dim, "\n%s", text)
	}
}

// Report prints a line for each change, then the notes. A reason that several
// changes share is given once.
func Report(out *console.Output, report change.Report) {
	for i, c := range report.Changes {
		out.Print(stateStyle(c.State), fmt.Sprintf("%-9s ", c.State))
		out.Line(console.Plain, "%s", describe(c))
		if last := i+1 == len(report.Changes); !c.Reason.IsZero() && (last || report.Changes[i+1].Reason != c.Reason) {
			out.Line(console.Dim, "%10s%s", "", c.Reason)
		}
	}
	reportGit(out, report.Git)
	for _, note := range report.Notes {
		out.Line(console.Yellow, "note: %s", console.Strip(note))
	}
}

func reportGit(out *console.Output, all change.GitSet) {
	for i, g := range all {
		state := g.State
		if g.Pushed { // That has happened, whatever becomes of the rest.
			state = "done"
		}
		out.Print(stateStyle(state), fmt.Sprintf("%-9s ", state))
		out.Line(console.Plain, "git: %s", console.OneLine(g.Summary()))
		for _, subject := range g.Commits {
			out.Line(console.Plain, "%12s%s", "", console.OneLine(subject))
		}
		if last := i+1 == len(all); !g.Reason.IsZero() && (last || all[i+1].Reason != g.Reason) {
			out.Line(console.Dim, "%10s%s", "", g.Reason)
		}
	}
}

func stateStyle(state change.State) console.Style {
	switch state {
	case change.Applied, change.Undone:
		return console.Green
	case change.Conflict:
		return console.Red
	}
	return console.Yellow
}

func describe(c change.File) string {
	facts := []string{string(c.Kind)}
	switch {
	case c.From != "":
		facts[0] += " from " + c.From
	case c.Kind == change.ModeChanged:
		facts[0] += " changed"
	}
	switch {
	case c.Ignored && c.Files > 0:
		facts = append(facts, phrase.Count(c.Files, "ignored file"))
	case c.Ignored:
		facts = append(facts, "ignored")
	case c.Binary:
		facts = append(facts, "binary")
	case c.Added+c.Removed > 0:
		facts = append(facts, fmt.Sprintf("+%d -%d", c.Added, c.Removed))
	}
	if c.Target == change.ToBuffer && slices.Contains([]change.State{change.Applied, change.Unconfirmed, change.Undone}, c.State) {
		facts = append(facts, "in the editor, not yet saved")
	}
	return console.OneLine(fmt.Sprintf("%s (%s)", c.Path, strings.Join(facts, ", ")))
}

// Outcome prints how a turn ended, in one line, and its error.
func Outcome(out *console.Output, result turn.Result) {
	style, status := console.Yellow, string(result.Status)
	switch result.Status {
	case turn.Done:
		style = console.Dim
	case turn.Failed:
		style = console.Red
	case turn.Incomplete:
		if result.StopReason != "" {
			status += " (" + result.StopReason + ")"
		}
	}
	facts := []string{"session " + result.Session}
	if result.Turn > 1 {
		facts = append(facts, fmt.Sprintf("turn %d", result.Turn))
	}
	if result.View != "" {
		facts = append(facts, result.View+" view")
	}
	if result.Remote != "" {
		facts = append(facts, "on "+result.Remote)
	}
	if u := result.Usage; u != nil && u.InputTokens+u.OutputTokens > 0 {
		facts = append(facts, fmt.Sprintf("%d tokens in, %d out", u.InputTokens, u.OutputTokens))
	}
	if u := result.Usage; u != nil && u.Cost > 0 {
		facts = append(facts, fmt.Sprintf("%.4f %s", u.Cost, u.Currency))
	}
	if result.Seconds > 0 { // it is not known for a turn whose bridge died
		status += " after " + time.Duration(result.Seconds*float64(time.Second)).Round(100*time.Millisecond).String()
	}
	out.Line(style, "%s: %s (%s)", result.Agent, status, strings.Join(facts, "; "))
	if result.Error != "" {
		out.Line(console.Red, "%s", strings.TrimSpace(console.Strip(result.Error)))
	}
}

// NextSteps prints the commands that act on a session's changes as they now stand.
// With merged, the conflicts that are left are those that markers cannot show.
func NextSteps(out *console.Output, program, id string, report change.Report, merged bool) {
	step := func(label, action string) {
		out.Line(console.Dim, "%-11s %s sessions %s %s", label, program, action, id)
	}
	next := report.Next()
	switch {
	case next == change.ApplyInHost:
		step("Patch:", "show --diff")
	case next == change.Resolve && merged:
		step("See:", "show")
	case next == change.Resolve:
		step("Merge:", "apply --markers")
	case next == change.Apply, next == change.ResolveGit:
		step("Apply:", "apply")
	}
	if next != change.NothingHeld && next != change.UndoAgain {
		if report.Git.HoldsCommits() {
			step("As branch:", "apply --branch NAME")
		}
		step("Discard:", "discard")
	}
	if report.Has(change.Applied) {
		step("Undo:", "undo")
	}
}
