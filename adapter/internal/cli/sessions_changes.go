package cli

import (
	"context"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/link"
	"acpbridge/adapter/internal/workspace"
)

// A reviewCommand is a subcommand that does one thing with a session's changes.
type reviewCommand struct {
	*cobra.Command
	sessions *sessions
	request  workspace.Request
	patch    bool
	movedTo  string
}

func (s *sessions) reviewCommand(action change.Action, short string) *reviewCommand {
	c := &reviewCommand{sessions: s, request: workspace.Request{Action: action, ByPerson: true}}
	c.Command = s.subcommand(string(action), short, c.run)
	flags := c.Flags()
	if action != change.ActionRedo {
		s.takeSelection(c.Command, &c.request.Selection)
		flags.BoolVarP(&c.patch, "patch", "p", false, "ask about each hunk")
	}
	if action != change.ActionDiscard {
		flags.BoolVar(&c.request.Markers, "markers", false, "write conflicts into the files, between markers")
		flags.StringVar(&c.movedTo, "cwd", "", "the project has moved, and is now at `DIR`")
		completeFlag(c.Command, "cwd", completeDirs)
	}
	if action == change.ActionUndo || action == change.ActionRedo {
		flags.BoolVar(&c.request.SkipConflicts, "skip-conflicts", false, "leave the files that conflict, and "+string(action)+" the others")
	}
	return c
}

func (s *sessions) applyCommand() *cobra.Command {
	c := s.reviewCommand(change.ActionApply, "Apply the held changes, or some of them")
	c.Flags().StringVar(&c.request.Branch, "branch", "", "take the held commits as the new branch `NAME`, and change no file")
	return c.Command
}

func (s *sessions) undoCommand() *cobra.Command {
	c := s.reviewCommand(change.ActionUndo, "Take back the last applied turn, or part of it; repeat to go further back")
	c.Flags().Var(turnFlag{&c.request.Turn}, "turn", "take back turn `N` and all later ones; 0 for the whole session")
	return c.Command
}

// takeSelection lets a subcommand take paths after the id, and hunks.
func (s *sessions) takeSelection(cmd *cobra.Command, sel *change.Selection) {
	cmd.Use += " [PATH...]"
	cmd.Args = arguments(1, math.MaxInt)
	cmd.Flags().StringSliceVar(&sel.Hunks, "hunk", nil, "only the hunk with this `ID`, which 'sessions show' gives; may be repeated")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return s.completeSessions(cmd, args, prefix)
	}
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		sel.Dir, _ = s.process.Getwd() // or else paths start from the session's directory alone
		if sel.Paths = args[1:]; cmd.Flags().Changed("hunk") && len(sel.Hunks) == 0 {
			return usagef("--hunk needs an ID")
		}
		return nil
	}
}

// A turnFlag takes the number of a turn, or 0 for the whole session.
type turnFlag struct{ turn *int }

func (turnFlag) String() string { return "" }
func (turnFlag) Type() string   { return "N" }

func (f turnFlag) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 {
		return usagef("give a turn's number, from 1, or 0 for the whole session")
	}
	*f.turn = change.TurnAsGiven(n)
	return nil
}

func (c *reviewCommand) checkFlags() error {
	switch r := c.request; {
	case c.Flags().Changed("branch") && r.Branch == "":
		return usagef("--branch needs a NAME")
	case r.Branch != "" && r.Markers:
		return usagef("choose one of --branch and --markers")
	case r.Branch != "" && (r.IsPartial() || c.patch):
		return usagef("--branch takes whole commits, and not files or hunks")
	case r.Markers && r.SkipConflicts:
		return usagef("choose one of --markers and --skip-conflicts")
	}
	return nil
}

func (c *reviewCommand) run(ctx context.Context, b *bridge, id string) (err error) {
	s, request := c.sessions, c.request
	if err = c.checkFlags(); err == nil && c.movedTo != "" {
		err = b.pool.Move(id, s.path(b.config.Dirs, c.movedTo))
	}
	if err != nil {
		return err
	}
	if c.patch {
		if request.Selection, err = s.chooseHunks(ctx, b, id, request); err != nil || !request.IsPartial() {
			return err
		}
	}
	request.Editor = link.Editors(b.config.Dirs.Link)
	report, err := b.pool.Review(ctx, id, request)
	if err != nil {
		return err
	}
	defer c.nextSteps(id, report)
	return s.report(id, report)
}

func (c *reviewCommand) nextSteps(id string, report change.Report) {
	s, r := c.sessions, c.request
	switch left := report.NotUndone || report.NotRedone; {
	case r.Action == change.ActionApply:
		runner.NextSteps(s.stderr, s.name, id, report, r.Markers)
	case left && !r.Markers && !r.SkipConflicts:
		s.stderr.Line(console.Dim, "Run it again with --markers to write the conflicts into the files, or with --skip-conflicts for the other files alone.")
	case r.Action == change.ActionUndo && report.Has(change.Undone):
		s.stderr.Line(console.Dim, "%-11s %s sessions redo %s", "Redo:", s.name, id)
	}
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
	if report.NotUndone || report.NotRedone || report.Has(change.Conflict, change.Held) {
		return exitStatus(exitIncomplete)
	}
	return nil
}
