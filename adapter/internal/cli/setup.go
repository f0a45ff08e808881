package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/setup"
	"acpbridge/adapter/internal/config"
)

func (a *app) setupCommand() *cobra.Command {
	targets := setup.Targets()
	return &cobra.Command{
		Use:   "setup TARGET",
		Short: "Print the configuration for a host or an editor",
		Long: "Print the configuration for a host or an editor, and say where it goes. It\n" +
			"changes no file. A host is given the global flags that you give here.\n\nTargets:\n  " + strings.Join(targets, "\n  "),
		Example:           a.examples("setup claude-code", "", "setup neovim", "", "setup codex --root ~/src", "only for workspaces there"),
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArgument(cobra.FixedCompletions(targets, cobra.ShellCompDirectiveNoFileComp)),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("setup needs a TARGET, one of: %s", strings.Join(targets, ", "))
			}
			if err := config.OneOf("target", args[0], targets); err != nil {
				return usageError{err}
			}
			program, err := programPath(a.process.Args[0])
			if err != nil {
				return err
			}
			flags, err := a.portableFlags()
			if err != nil {
				return err
			}
			if err := setup.Print(a.stdout, args[0], program, flags...); errors.Is(err, setup.ErrFlags) {
				return usageError{err}
			} else if err != nil {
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

// portableFlags returns the global flags that were given, checked, and with
// paths that mean the same in any directory.
func (a *app) portableFlags() ([]string, error) {
	c, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	if a.configFile != "" && c.Err() != nil {
		return nil, c.Err()
	}
	var flags []string
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name, value)
		}
	}
	addPath := func(name, path string) {
		if path != "" && err == nil {
			path, err = filepath.Abs(a.path(c.Dirs, path))
			add(name, path)
		}
	}
	addPath("config", a.configFile)
	add("agent", a.agent)
	for _, root := range a.roots {
		addPath("root", root)
	}
	add("permissions", a.permissions)
	add("view", a.view)
	add("log-level", a.logLevel)
	addPath("log-file", a.logFile)
	addPath("trace", a.traceFile)
	return flags, err
}

// programPath prefers the link by which the program was started: a package
// manager keeps that in place, while its target changes with each version.
func programPath(invokedAs string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if invoked, err := exec.LookPath(invokedAs); err == nil && sameFile(invoked, self) {
		return filepath.Abs(invoked)
	}
	return self, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
