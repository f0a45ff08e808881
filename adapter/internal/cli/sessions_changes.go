package cli

import (
	"context"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/link"
	"acpbridge/adapter/internal/workspace"
)

func (s *sessions) applyCommand() *cobra.Command {
	options := workspace.ApplyOptions{ByPerson: true}
	cmd := s.writingCommand("apply", "Apply the held changes", func(ctx context.Context, b *bridge, id string) error {
		options.Editor = link.Editors(b.config.Dirs.Link)
		report, err := b.pool.Apply(ctx, id, options)
		if err != nil {
			return err
		}
		defer runner.NextSteps(s.stderr, s.name, id, report, options.Markers)
		return s.report(id, report)
	})
	cmd.Flags().BoolVar(&options.Markers, "markers", false, "write conflicts into the files, between markers")
	cmd.Flags().StringVar(&options.Branch, "branch", "", "take the held commits as the new branch `NAME`, and change no file")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case cmd.Flags().Changed("branch") && options.Branch == "":
			return usagef("--branch needs a NAME")
		case options.Branch != "" && options.Markers:
			return usagef("choose one of --branch and --markers")
		}
		return nil
	}
	return cmd
}

func (s *sessions) undoCommand() *cobra.Command {
	return s.writingCommand("undo", "Take back the last applied changes", func(ctx context.Context, b *bridge, id string) error {
		report, err := b.pool.Undo(ctx, id, link.Editors(b.config.Dirs.Link))
		if err != nil {
			return err
		}
		return s.report(id, report)
	})
}

// writingCommand is a subcommand that writes to the project, and so can be told where that has moved.
func (s *sessions) writingCommand(name, short string, act sessionAction) *cobra.Command {
	var movedTo string
	cmd := s.subcommand(name, short, func(ctx context.Context, b *bridge, id string) error {
		if movedTo != "" {
			if err := b.pool.Move(id, s.path(b.config.Dirs, movedTo)); err != nil {
				return err
			}
		}
		return act(ctx, b, id)
	})
	cmd.Flags().StringVar(&movedTo, "cwd", "", "the project has moved, and is now at `DIR`")
	completeFlag(cmd, "cwd", completeDirs)
	return cmd
}

func (s *sessions) discard(_ context.Context, b *bridge, id string) error {
	report, err := b.pool.Discard(id)
	if err != nil {
		return err
	}
	return s.report(id, report)
}

type changesJSON struct {
	Session string        `json:"session"`
	Changes change.Set    `json:"changes,omitempty"`
	Git     change.GitSet `json:"git,omitempty"`
	Notes   []string      `json:"notes,omitempty"`
}

// report prints what an action did, and fails if it left anything undone.
func (s *sessions) report(id string, report change.Report) error {
	if !s.asJSON {
		runner.Report(s.stdout, report)
	} else if err := s.stdout.JSON(changesJSON{id, report.Changes, report.Git, report.Notes}); err != nil {
		return err
	}
	if report.NotUndone || report.Has(change.Conflict, change.Held) {
		return exitStatus(exitIncomplete)
	}
	return nil
}
