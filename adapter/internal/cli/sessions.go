package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session"
)

// firstPage is how many sessions are listed for a person.
const firstPage = 100

// sessions is what the subcommands of that command share.
type sessions struct {
	*app
	asJSON bool
	all    bool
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
			"sessions apply k3f9a2 --patch", "asks about each hunk",
			"sessions undo k3f9a2", "keeps what you have written since",
			"sessions undo k3f9a2 --turn 2", "that turn and all later ones",
		),
		Args: subcommandOnly,
		RunE: list,
	}
	cmd.PersistentFlags().BoolVar(&s.asJSON, "json", false, "print the result as JSON")
	listCmd := &cobra.Command{Use: "list", Short: "List stored sessions (the default)", Args: arguments(0, 0), RunE: list}
	for _, c := range []*cobra.Command{cmd, listCmd} {
		c.Flags().BoolVar(&s.all, "all", false, fmt.Sprintf("list all sessions, not only the newest %d; --json always does", firstPage))
	}
	cmd.AddCommand(
		listCmd,
		s.showCommand(), s.applyCommand(), s.undoCommand(),
		s.reviewCommand(change.ActionDiscard, "Drop the held changes, or some of them").Command,
		s.reviewCommand(change.ActionRedo, "Reverse the last undo").Command,
		s.subcommand("log", "List the turns, each with its prompt and changes", s.log),
		s.subcommand("delete", "Delete a session, with any changes that it holds", s.delete),
	)
	return cmd
}

type sessionAction func(ctx context.Context, b *bridge, id string) error

func (s *sessions) subcommand(name, short string, act sessionAction) *cobra.Command {
	return &cobra.Command{
		Use:               name + " ID",
		Short:             short,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArgument(s.completeSessions),
		RunE: func(_ *cobra.Command, args []string) error {
			return s.withBridge(func(ctx context.Context, b *bridge) error { return act(ctx, b, args[0]) })
		},
	}
}

func (s *sessions) list(_ context.Context, b *bridge) error {
	limit := firstPage
	if s.all || s.asJSON {
		limit = math.MaxInt
	}
	page := b.pool.Newest(limit)
	for _, warning := range page.Warnings {
		s.stderr.Line(console.Yellow, "warning: %s", warning)
	}
	if s.asJSON {
		return s.stdout.JSON(append([]session.Summary{}, page.Sessions...))
	}
	if len(page.Sessions) == 0 {
		s.stderr.Line(console.Plain, "No sessions yet. Start one with '%s run PROMPT'.", s.name)
		return nil
	}
	rows := [][]string{{"ID", "AGENT", "STATUS", "UPDATED", "WORKSPACE", "TITLE"}}
	for _, one := range page.Sessions {
		status := string(one.Status)
		if one.Held > 0 {
			status += fmt.Sprintf(", %d held", one.Held)
		}
		rows = append(rows, []string{
			one.ID, one.Agent, status, one.Updated.Local().Format("Jan 02 15:04"), b.config.Dirs.Abbreviate(one.Dir), one.Title,
		})
	}
	s.stdout.Table(rows)
	if page.Older > 0 {
		s.stderr.Line(console.Plain, "%s more; '%s sessions --all' lists them.", phrase.Count(page.Older, "session"), s.name)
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
