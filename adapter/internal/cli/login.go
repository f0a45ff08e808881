package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/session/agent"
)

func (a *app) loginCommand() *cobra.Command {
	options := agent.LoginOptions{Stdin: a.process.Stdin, Stdout: a.process.Stdout, Stderr: a.process.Stderr}
	cmd := &cobra.Command{
		Use:               "login NAME",
		Short:             "Log an agent in, through its own flow",
		Example:           a.examples("login claude", "asks which method, if there are several"),
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArgument(a.completeAgents),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.withBridge(func(ctx context.Context, b *bridge) error {
				if console.IsTerminal(a.process.Stdin) {
					options.Choose = func(methods []agent.LoginMethod) (string, error) { return a.chooseMethod(ctx, methods) }
				}
				if err := b.pool.Login(ctx, args[0], options); err != nil {
					return err
				}
				a.stdout.Line(console.Plain, "Logged in to %s.", args[0])
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&options.Method, "method", "", "use the method `ID`; 'agents NAME' lists them")
	return cmd
}

func (a *app) chooseMethod(ctx context.Context, methods []agent.LoginMethod) (string, error) {
	for i, m := range methods {
		a.stderr.Print(console.Plain, fmt.Sprintf("%d. %s  ", i+1, console.OneLine(cmp.Or(m.Name, m.ID))))
		a.stderr.Line(console.Dim, "%s", console.OneLine(m.Description))
	}
	input := console.NewInput(a.process.Stdin)
	for {
		reply, err := input.Ask(ctx, a.stderr, fmt.Sprintf("Log in with [1-%d]: ", len(methods)))
		if err != nil {
			return "", fmt.Errorf("no method was chosen: %w", err)
		}
		if n, err := strconv.Atoi(reply); err == nil && 1 <= n && n <= len(methods) {
			return methods[n-1].ID, nil
		}
	}
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout NAME",
		Short:             "Log an agent out",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArgument(a.completeAgents),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.withBridge(func(ctx context.Context, b *bridge) error {
				if err := b.pool.Logout(ctx, args[0]); err != nil {
					return err
				}
				a.stdout.Line(console.Plain, "Logged out of %s.", args[0])
				return nil
			})
		},
	}
}
