package permit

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

// Terminals runs one process's commands. See [sandbox.Terminals].
type Terminals interface {
	Create(sandbox.TerminalCommand) (id string, err error)
	Output(id string) (sandbox.TerminalOutput, error)
	Wait(ctx context.Context, id string) (sandbox.Exit, error)
	Kill(id string) error
	Release(id string) error
}

// terminals serves terminal/* from the process's own set, so no session reaches another's.
type terminals struct {
	gate *Gate
	set  Terminals
}

func (t terminals) Create(ctx context.Context, _ string, c acp.TerminalCommand) (string, error) {
	s := t.gate.scope()
	if s == nil {
		return "", errNoTurn
	}
	s.asker.MarkAccepted()
	dir, err := s.files.AgentDir(c.Dir)
	if err != nil {
		return "", err
	}
	command := sandbox.TerminalCommand{Command: s.files.ToAgent(c.Command), Env: c.Env, Dir: dir, OutputLimit: c.OutputLimit}
	for _, arg := range c.Args {
		command.Args = append(command.Args, s.files.ToAgent(arg))
	}

	// An agent need not ask before it makes a terminal, so the policy is applied here too.
	line := shellLine(c)
	verdict := s.decide(act{kind: acp.ToolExecute, command: new(s.policy.Rules.Terminal(command))})
	granted := verdict.decision != reject && s.grants.takeCommand(line)
	q := s.question(&acp.ToolCall{Kind: acp.ToolExecute, Command: line})
	if where := s.shortPath(dir); where != "." || len(c.Env) > 0 {
		q.Grant = digest(fmt.Sprintf("%s %q %q", q.Grant, where, c.Env))
	}
	s.markChecked(digest(line))
	if !granted && !s.resolve(ctx, verdict, q).Allow {
		if verdict.decision == reject {
			return "", fmt.Errorf("%w: %s", errRejected, verdict.reason)
		}
		return "", errRejected
	}
	id, err := t.set.Create(command)
	s.markChecked(id)
	return id, err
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
	out, err := t.set.Output(id)
	return acp.TerminalOutput{Text: out.Text, Truncated: out.Truncated, Exit: (*acp.Exit)(out.Exit)}, err
}

func (t terminals) Wait(ctx context.Context, _, id string) (acp.Exit, error) {
	exit, err := t.set.Wait(ctx, id)
	return acp.Exit(exit), err
}

func (t terminals) Kill(_, id string) error    { return t.set.Kill(id) }
func (t terminals) Release(_, id string) error { return t.set.Release(id) }
