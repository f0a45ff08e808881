package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/link"
	"acpbridge/adapter/internal/public"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/workspace"
)

// sessions is the command of that name, with its subcommands' flags.
type sessions struct {
	*app
	asJSON, markers, diffOnly, transcript bool
	movedTo                               string
}

func (a *app) sessionsCommand() *cobra.Command {
	s := &sessions{app: a}
	list := func(*cobra.Command, []string) error { return a.withBridge(s.list) }
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List stored sessions, and act on their changes",
		Example: a.examples(
			"sessions", "newest first",
			"sessions show k3f9a2", "the last answer and the diff",
			"sessions apply k3f9a2", "",
			"sessions undo k3f9a2", "keeps what you have written since",
		),
		Args: subcommandOnly,
		RunE: list,
	}
	cmd.PersistentFlags().BoolVar(&s.asJSON, "json", false, "print the result as JSON")

	show := s.subcommand("show", "Show the last answer, the changes and their diff", s.show)
	show.Flags().BoolVar(&s.diffOnly, "diff", false, "print only the diff, as a patch")
	show.Flags().BoolVar(&s.transcript, "transcript", false, "print only the whole conversation")
	apply := s.subcommand("apply", "Apply the held changes", s.apply)
	apply.Flags().BoolVar(&s.markers, "markers", false, "write conflicts into the files, between markers")
	undo := s.subcommand("undo", "Take back the last applied changes", s.undo)
	for _, c := range []*cobra.Command{apply, undo} {
		c.Flags().StringVar(&s.movedTo, "cwd", "", "the project has moved, and is now at `DIR`")
		completeFlag(c, "cwd", completeDirs)
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List stored sessions (the default)", Args: arguments(0, 0), RunE: list},
		show, apply,
		s.subcommand("discard", "Drop the held changes", s.discard),
		undo,
		s.subcommand("delete", "Delete a session, with any changes that it holds", s.delete),
	)
	return cmd
}

func (s *sessions) subcommand(name, short string, act func(ctx context.Context, b *bridge, id string) error) *cobra.Command {
	return &cobra.Command{
		Use:               name + " ID",
		Short:             short,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArgument(s.completeSessions),
		RunE: func(_ *cobra.Command, args []string) error {
			return s.withBridge(func(ctx context.Context, b *bridge) error {
				if err := s.move(b, args[0]); err != nil {
					return err
				}
				return act(ctx, b, args[0])
			})
		},
	}
}

// move points the session at the directory that --cwd names, if any.
func (s *sessions) move(b *bridge, id string) error {
	if s.movedTo == "" {
		return nil
	}
	dir, err := filepath.Abs(s.path(b.config.Dirs, s.movedTo))
	if err != nil {
		return err
	}
	return b.pool.Move(id, dir)
}

func (s *sessions) list(_ context.Context, b *bridge) error {
	all, warnings := b.pool.List()
	for _, warning := range warnings {
		s.stderr.Line(console.Yellow, "warning: %s", warning)
	}
	if s.asJSON {
		return s.stdout.JSON(append([]session.Summary{}, all...))
	}
	if len(all) == 0 {
		s.stderr.Line(console.Plain, "No sessions yet. Start one with '%s run PROMPT'.", s.name)
		return nil
	}
	rows := [][]string{{"ID", "AGENT", "STATUS", "UPDATED", "WORKSPACE", "TITLE"}}
	for _, one := range all {
		status := string(one.Status)
		if one.Held > 0 {
			status += fmt.Sprintf(", %d held", one.Held)
		}
		rows = append(rows, []string{
			one.ID, one.Agent, status, one.Updated.Local().Format("Jan 02 15:04"), b.config.Dirs.Abbreviate(one.Dir), one.Title,
		})
	}
	s.stdout.Table(rows)
	return nil
}

func (s *sessions) show(_ context.Context, b *bridge, id string) error {
	switch {
	case s.transcript && (s.diffOnly || s.asJSON), s.diffOnly && s.asJSON:
		return usagef("choose one of --diff, --transcript and --json")
	case s.transcript:
		return s.showTranscript(b, id)
	}
	diff, report, err := b.pool.Diff(id)
	if err != nil {
		return err
	}
	if s.diffOnly {
		s.showPatch(diff)
		return nil
	}
	turn, err := b.pool.Turn(id)
	if err != nil {
		return err
	}
	result := turn.Result()
	result.Changes = report.Changes // as they stand now, after any apply or undo
	if s.asJSON {
		return s.stdout.JSON(struct {
			public.Turn
			Dir  string `json:"cwd"`
			Diff string `json:"diff,omitempty"`
		}{public.TurnOf(result), result.Dir, diff})
	}
	runner.Outcome(s.stdout, result)
	s.stdout.Line(console.Dim, "in %s", console.OneLine(result.Dir))
	if answer := strings.TrimSpace(console.Strip(result.Answer)); answer != "" {
		s.stdout.Line(console.Plain, "\n%s", answer)
	}
	if diff != "" {
		s.stdout.Print(console.Plain, "\n")
		s.stdout.Diff(diff)
	}
	s.stdout.Print(console.Plain, "\n")
	runner.Report(s.stdout, workspace.Report{Changes: report.Changes, Notes: slices.Concat(result.Notes, report.Notes)})
	runner.NextSteps(s.stderr, s.name, id, report, false)
	return nil
}

// showPatch keeps every byte for a pipe, where git apply may be reading.
func (s *sessions) showPatch(diff string) {
	if diff != "" && console.IsTerminal(s.process.Stdout) {
		s.stdout.Diff(diff)
		return
	}
	_, _ = io.WriteString(s.stdout, diff) // Main reports a failure.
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

func (s *sessions) apply(ctx context.Context, b *bridge, id string) error {
	options := workspace.ApplyOptions{Editor: link.Editors(b.config.Dirs.Link), Markers: s.markers, ByPerson: true}
	report, err := b.pool.Apply(ctx, id, options)
	if err != nil {
		return err
	}
	defer runner.NextSteps(s.stderr, s.name, id, report, s.markers)
	return s.report(id, report)
}

func (s *sessions) discard(_ context.Context, b *bridge, id string) error {
	report, err := b.pool.Discard(id)
	if err != nil {
		return err
	}
	return s.report(id, report)
}

func (s *sessions) undo(ctx context.Context, b *bridge, id string) error {
	report, err := b.pool.Undo(ctx, id, link.Editors(b.config.Dirs.Link))
	if err != nil {
		return err
	}
	return s.report(id, report)
}

type changesJSON struct {
	Session string             `json:"session"`
	Changes []workspace.Change `json:"changes,omitempty"`
	Notes   []string           `json:"notes,omitempty"`
}

// report prints what an action did, and fails if it left anything undone.
func (s *sessions) report(id string, report workspace.Report) error {
	if !s.asJSON {
		runner.Report(s.stdout, report)
	} else if err := s.stdout.JSON(changesJSON{id, report.Changes, report.Notes}); err != nil {
		return err
	}
	if report.NotUndone || report.Has(workspace.Conflict, workspace.Held) {
		return exitStatus(exitIncomplete)
	}
	return nil
}

func (s *sessions) delete(ctx context.Context, b *bridge, id string) error {
	if err := b.pool.Delete(ctx, id); err != nil {
		return err
	}
	if s.asJSON {
		return s.stdout.JSON(map[string]any{"session": id, "deleted": true})
	}
	s.stdout.Line(console.Plain, "Deleted session %s.", id)
	return nil
}
