package cli

import (
	"context"
	"fmt"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
)

func (s *sessions) log(_ context.Context, b *bridge, id string) error {
	turns, err := b.pool.Log(id)
	if err != nil {
		return err
	}
	if s.asJSON {
		return s.stdout.JSON(turns)
	}
	for i, t := range turns {
		if i > 0 {
			s.stdout.Print(console.Plain, "\n")
		}
		heading := fmt.Sprintf("turn %d: %s", t.Turn, console.OneLine(string(t.Status)))
		if !t.Time.IsZero() {
			heading += t.Time.Local().Format(", Jan 02 15:04")
		}
		s.stdout.Line(console.Bold, "%s", heading)
		s.stdout.Line(console.Plain, "> %s", console.OneLine(t.Title()))
		report := change.Report{Changes: t.Changes, Git: t.Git}
		if t.TooOld && !report.IsEmpty() {
			report.Notes = []string{"This turn is too old to show or undo. These are its changes as it left them."}
		}
		runner.Report(s.stdout, report)
	}
	return nil
}
