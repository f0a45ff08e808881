package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/public"
)

type showFlags struct{ diffOnly, transcript bool }

func (s *sessions) showCommand() *cobra.Command {
	var flags showFlags
	cmd := s.subcommand("show", "Show the last answer, the changes and their diff",
		func(_ context.Context, b *bridge, id string) error { return s.show(b, id, flags) })
	cmd.Flags().BoolVar(&flags.diffOnly, "diff", false, "print only the diff, as a patch")
	cmd.Flags().BoolVar(&flags.transcript, "transcript", false, "print only the whole conversation")
	return cmd
}

func (s *sessions) show(b *bridge, id string, flags showFlags) error {
	switch {
	case flags.transcript && (flags.diffOnly || s.asJSON), flags.diffOnly && s.asJSON:
		return usagef("choose one of --diff, --transcript and --json")
	case flags.transcript:
		return s.showTranscript(b, id)
	}
	diff, report, err := b.pool.Diff(id)
	if err != nil {
		return err
	}
	if flags.diffOnly {
		s.showPatch(diff)
		return nil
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
			Dir  string `json:"cwd"`
			Diff string `json:"diff,omitempty"`
		}{public.TurnOf(result), result.Dir, diff})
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
		s.stdout.Diff(diff)
	}
	s.stdout.Print(console.Plain, "\n")
	runner.Report(s.stdout, change.Report{Changes: report.Changes, Git: report.Git, Notes: slices.Concat(result.Notes, report.Notes)})
	runner.NextSteps(s.stderr, s.name, id, report, false)
	return nil
}

// showPatch keeps every byte for a pipe, where git apply may be reading.
func (s *sessions) showPatch(diff string) {
	if diff != "" && console.IsTerminal(s.process.Stdout) {
		s.stdout.Diff(diff)
		return
	}
	_, _ = io.WriteString(s.stdout, diff) // Run reports a failure.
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
