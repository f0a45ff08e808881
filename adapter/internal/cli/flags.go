package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
)

// A oneOfFlag takes one of a few words.
type oneOfFlag struct {
	target *string
	label  string
	values []string
}

func (c oneOfFlag) String() string { return *c.target }
func (c oneOfFlag) Type() string   { return c.label }

func (c oneOfFlag) Set(value string) error {
	*c.target = value
	return config.OneOf("value", value, c.values)
}

func choiceFlag(cmd *cobra.Command, flags *pflag.FlagSet, target *string, name, label string, values []string) {
	last := len(values) - 1
	flags.Var(oneOfFlag{target, label, values}, name, strings.Join(values[:last], ", ")+" or "+values[last])
	completeFlag(cmd, name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		_, wanted, _ := strings.Cut(cmd.Use, " ")
		switch wanted = strings.TrimSuffix(wanted, " [PATH...]"); {
		case len(args) < least:
			return usagef("%s needs %s", cmd.Name(), wanted)
		case len(args) > most:
			return usagef("%s does not expect %q", cmd.Name(), args[most])
		}
		return nil
	}
}

// subcommandOnly takes any argument for a misspelt subcommand.
func subcommandOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if !cmd.HasParent() && strings.Contains(args[0], " ") {
		return usagef("a prompt goes after a command: %s run PROMPT", cmd.Name())
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if err := config.OneOf("command", args[0], names); err != nil {
		return usageError{err}
	}
	return usagef("put the command %s before --", args[0])
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// firstArgument completes a command's only argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

func completeDirs(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func (a *app) completeAgents(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	c, err := a.loadConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return c.Names(), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeSessions(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	err := a.withBridge(func(_ context.Context, b *bridge) error {
		sessions, _ := b.pool.List()
		for _, s := range sessions {
			ids = append(ids, cobra.CompletionWithDesc(s.ID, console.OneLine(s.Agent+": "+s.Title)))
		}
		return nil
	})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
