package adapter

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/console"
	"acpbridge/adapter/internal/setup"
)

func (a *app) setupCommand() *cobra.Command {
	targets := setup.Targets()
	return &cobra.Command{
		Use:   "setup TARGET",
		Short: "Print the configuration for a host or an editor",
		Long: "Print the configuration for a host or an editor, and say where it goes. It\n" +
			"changes no file.\n\nTargets:\n  " + strings.Join(targets, "\n  "),
		Example:           a.examples("setup claude-code", "", "setup neovim", ""),
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArgument(cobra.FixedCompletions(targets, cobra.ShellCompDirectiveNoFileComp)),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("setup needs a TARGET, one of: %s", strings.Join(targets, ", "))
			}
			if err := config.OneOf("target", args[0], targets); err != nil {
				return usageError{err}
			}
			program, err := programPath()
			if err != nil {
				return err
			}
			if err := setup.Print(a.stdout, args[0], program); err != nil {
				return err
			}
			a.stderr.Line(console.Dim, "\n%s", strings.TrimSpace(setup.Hint(args[0])))
			if strings.Contains(program, string(filepath.Separator)+"go-build") {
				a.stderr.Line(console.Yellow, "warning: this path is a temporary build of 'go run'. Run 'go install ./cmd/...', then setup again.")
			}
			return nil
		},
	}
}

// programPath prefers the link by which the program was started: a package
// manager keeps that in place, while its target changes with each version.
func programPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if invoked, err := exec.LookPath(os.Args[0]); err == nil && sameFile(invoked, self) {
		return filepath.Abs(invoked)
	}
	return self, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
