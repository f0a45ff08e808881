package session

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"acpbridge/acp"
	"acpbridge/sandbox"
)

// terminals serves terminal/* from the process's own set, so no session reaches another's.
type terminals struct{ proc *process }

func (t terminals) Create(ctx context.Context, _ string, c acp.TerminalCommand) (string, error) {
	r := t.proc.current.Load()
	if r == nil {
		return "", errNoTurn
	}
	r.turn.markHeard()
	dir, err := r.view.AgentDir(c.Dir)
	if err != nil {
		return "", err
	}
	command := sandbox.TerminalCommand{Command: r.view.ToAgent(c.Command), Env: c.Env, Dir: dir, OutputLimit: c.OutputLimit}
	for _, arg := range c.Args {
		command.Args = append(command.Args, r.view.ToAgent(arg))
	}

	// An agent need not ask before it makes a terminal, so the policy is applied here too.
	line := shellLine(c)
	verdict := r.policy.decide(act{kind: acp.ToolExecute, command: new(r.policy.rules.Terminal(command))})
	granted := verdict.decision != reject && r.grants.takeCommand(line)
	if !granted && !r.resolve(ctx, verdict, &acp.ToolCall{Kind: acp.ToolExecute, Command: line}) {
		if verdict.decision == reject {
			return "", fmt.Errorf("%w: %s", errRejected, verdict.reason)
		}
		return "", errRejected
	}
	return t.proc.terminals.Create(command)
}

// shellLine writes a command as a user would type it, and as the agent would have asked for it.
func shellLine(c acp.TerminalCommand) string {
	isShell := slices.Contains([]string{"sh", "bash", "zsh"}, filepath.Base(c.Command))
	switch {
	case len(c.Args) == 0:
		return c.Command
	case isShell && len(c.Args) == 2 && (c.Args[0] == "-c" || c.Args[0] == "-lc"):
		return c.Args[1]
	}
	words := append([]string{c.Command}, c.Args...)
	for i, word := range words {
		// Only a NUL cannot be quoted, and no program can be given one.
		words[i], _ = syntax.Quote(word, syntax.LangBash)
	}
	return strings.Join(words, " ")
}

func (t terminals) Output(_, id string) (acp.TerminalOutput, error) {
	out, err := t.proc.terminals.Output(id)
	return acp.TerminalOutput{Text: out.Text, Truncated: out.Truncated, Exit: (*acp.Exit)(out.Exit)}, err
}

func (t terminals) Wait(ctx context.Context, _, id string) (acp.Exit, error) {
	exit, err := t.proc.terminals.Wait(ctx, id)
	return acp.Exit(exit), err
}

func (t terminals) Kill(_, id string) error    { return t.proc.terminals.Kill(id) }
func (t terminals) Release(_, id string) error { return t.proc.terminals.Release(id) }
