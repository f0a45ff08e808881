package cli

import (
	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/far"
	"acpbridge/adapter/internal/remote/wire"
)

// farCommand is what a bridge runs on a remote. It reads no configuration there.
func (a *app) farCommand() *cobra.Command {
	return &cobra.Command{
		Use:    wire.Command,
		Hidden: true,
		Args:   arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			dirs, err := config.UserDirs(a.process.getenv)
			if err != nil {
				return err
			}
			ctx, _, stop := watchSignals()
			defer stop()
			return far.Serve(ctx, a.process.Stdin, a.process.Stdout, far.Options{Dirs: dirs, Version: a.version})
		},
	}
}
