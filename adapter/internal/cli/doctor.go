package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend it",
		Long: "Check the configuration, the directories, git, containment, linked editors,\n" +
			"remotes and each installed agent. Agents are started, but sent no prompt.\n\n" +
			"Exit status: 1 if there is a fault, else 0.",
		Example: a.examples("doctor", "", "doctor --agent codex", "start no other agent"),
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.withAnyBridge(func(ctx context.Context, b *bridge) error { return a.doctor(ctx, b, asJSON) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (a *app) doctor(ctx context.Context, b *bridge, asJSON bool) error {
	dir, err := a.process.Getwd()
	if err != nil {
		return err
	}
	d := doctor.Doctor{
		Config: b.config, Pool: b.pool, Program: a.name, Version: a.version,
		Dir: dir, System: os.DirFS("/"), Agent: a.agent, Status: a.stderr,
	}
	checks := d.Run(ctx)
	if ctx.Err() != nil {
		return exitStatus(exitCancelled)
	}
	healthy := doctor.Healthy(checks)
	if !asJSON {
		a.stdout.Line(console.Plain, "%s %s\n", a.name, a.versionLine())
		doctor.Print(a.stdout, checks)
	} else if err := a.stdout.JSON(map[string]any{"ok": healthy, "version": a.version, "checks": checks}); err != nil {
		return err
	}
	if !healthy {
		return exitStatus(exitFailed)
	}
	return nil
}
