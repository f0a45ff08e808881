package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/public"
)

type showFlags struct {
	diffOnly, transcript bool
	change.Selection
}

func (s *sessions) showCommand() *cobra.Command {
	var flags showFlags
	cmd := s.subcommand("show", "Show the last answer, the changes and their diff",
		func(_ context.Context, b *bridge, id string) error { return s.show(b, id, flags) })
	s.takeSelection(cmd, &flags.Selection)
	cmd.Flags().Var(turnFlag{&flags.Turn}, "turn", "show the changes of turn `N`; 0 for the whole session")
	cmd.Flags().BoolVar(&flags.diffOnly, "diff", false, "print only the diff, as a patch")
	cmd.Flags().BoolVar(&flags.transcript, "transcript", false, "print only the whole conversation")
	return cmd
}

func (s *sessions) show(b *bridge, id string, flags showFlags) error {
	switch {
	case flags.transcript && (flags.diffOnly || s.asJSON), flags.diffOnly && s.asJSON:
		return usagef("choose one of --diff, --transcript and --json")
	case flags.transcript && (flags.IsPartial() || flags.Turn != 0):
		return usagef("--transcript gives the whole conversation, and takes no paths, hunks or turn")
	case flags.transcript:
		return s.showTranscript(b, id)
	case flags.diffOnly && !console.IsTerminal(s.process.Stdout): // every byte is kept, for git apply
		return b.pool.WritePatch(s.stdout, id, flags.Selection)
	}
	changes, err := b.pool.Changes(id, flags.Selection)
	diff, report := changes.Text(), changes.Report
	switch {
	case err != nil, flags.diffOnly && diff == "":
		return err
	case flags.diffOnly:
		s.stdout.Diff(diff)
		return nil
	case flags.Turn != 0 || flags.IsPartial():
		return s.showSelection(id, changes)
	}
	turn, err := b.pool.Turn(id)
	if err != nil {
		return err
	}
	result := turn.Result()
	result.Changes, result.Git = report.Changes, report.Git // as they stand now, after any apply or undo
	if s.asJSON {
		return s.stdout.JSON(struct {
			public.Turn
			Dir string `json:"cwd"`
			diffJSON
		}{public.TurnOf(result), result.Dir, diffJSON{diff, changes.Places()}})
	}
	runner.Outcome(s.stdout, result)
	s.stdout.Line(console.Dim, "in %s", console.OneLine(result.Dir))
	for _, text := range []string{result.Answer, result.UnseenPlan()} {
		if text = strings.TrimSpace(console.Strip(text)); text != "" {
			s.stdout.Line(console.Plain, "\n%s", text)
		}
	}
	runner.Background(s.stdout, result)
	if diff != "" {
		s.stdout.Print(console.Plain, "\n")
		s.showDiff(changes)
	}
	s.stdout.Print(console.Plain, "\n")
	runner.Report(s.stdout, change.Report{Changes: report.Changes, Git: report.Git, Notes: slices.Concat(result.Notes, report.Notes)})
	runner.NextSteps(s.stderr, s.name, id, report, false)
	return nil
}

type diffJSON struct {
	Diff  string         `json:"diff,omitempty"`
	Hunks []change.Place `json:"hunks,omitempty"`
}

// showSelection shows changes without the last turn's answer.
func (s *sessions) showSelection(id string, d change.Diff) error {
	switch {
	case s.asJSON:
		return s.stdout.JSON(struct {
			changesJSON
			Turn int `json:"turn,omitempty"`
			diffJSON
		}{changesJSON{id, d.Changes, d.Git, d.Notes}, d.Turn, diffJSON{d.Text(), d.Places()}})
	case d.IsEmpty():
		s.stderr.Line(console.Plain, "No changes.")
	case len(d.Files) > 0:
		s.showDiff(d)
		s.stdout.Print(console.Plain, "\n")
	}
	runner.Report(s.stdout, d.Report)
	return nil
}

// showDiff prints a diff, and the ids of its hunks.
func (s *sessions) showDiff(d change.Diff) {
	s.stdout.Diff(d.Text())
	s.stdout.Print(console.Plain, "\n")
	for _, h := range d.Places() {
		s.stdout.Line(console.Dim, "hunk %s  %s:%d", h.ID, console.OneLine(h.Path), h.Line)
	}
}

func (s *sessions) showTranscript(b *bridge, id string) error {
	var strip console.Stripper
	for offset := int64(0); ; {
		page, next, err := b.pool.Transcript(id, offset, 1<<20)
		if err != nil {
			return err
		}
		if next == 0 {
			s.stdout.Line(console.Plain, "%s", strings.TrimSuffix(strip.Strip(page), "\n"))
			return nil
		}
		s.stdout.Print(console.Plain, strip.Strip(page))
		offset = next
	}
}
