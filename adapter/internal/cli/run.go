package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/cli/runner"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/link"
	"acpbridge/adapter/internal/public"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
)

func (a *app) runCommand() *cobra.Command {
	var (
		request      = session.Request{ByUser: true, OutsideFiles: true}
		asJSON, goOn bool
	)
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Run one turn from the shell",
		Long: `Run one turn, and apply the changes that the agent made. In the prompt, "-"
stands for standard input. The answer goes to standard output, and the rest to
standard error. Ctrl-C cancels the turn, and holds its changes so far.

Exit: 0 done, 1 failed, 2 usage, 3 incomplete or in conflict, 130 cancelled.`,
		Example: a.examples(
			`run --agent demo "list the TODOs"`, "needs no account",
			`run --file main.go "explain this"`, "",
			`run --edits propose "fix the tests"`, "hold the changes for review",
			`run --continue "now document it"`, "follow up",
			`run "what went wrong?" - < build.log`, "",
		),
		Args:              arguments(1, math.MaxInt),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if goOn && request.Session != "" {
				return usagef("give --continue or --session, not both")
			}
			if request.Prompt, err = readPrompt(args, a.process.Stdin); err != nil {
				return err
			}
			if isRedirected(a.process.Stdin) && !slices.Contains(args, "-") {
				a.stderr.Line(console.Yellow, `note: standard input is not read; to send it, add "-" to the prompt`)
			}
			return a.withBridge(func(ctx context.Context, b *bridge) error {
				if goOn {
					if err := a.continueLatest(b, &request); err != nil {
						return err
					}
				}
				return a.run(ctx, b, request, asJSON)
			})
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.ContainsAny(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " \n") {
			return usagef(`put -- before a prompt that begins with "-"`)
		}
		return usageError{err}
	})
	flags := cmd.Flags()
	flags.StringVar(&request.Session, "session", "", "continue the session `ID`")
	flags.BoolVar(&goOn, "continue", false, "continue this workspace's latest session")
	flags.StringVar(&request.Remote, "remote", "", "run the agent on the remote `NAME`, in a new session")
	flags.StringVar(&request.Dir, "cwd", "", "work in `DIR`, not in the current directory")
	flags.StringArrayVar(&request.Files, "file", nil, "give the agent `FILE`, which may be an image, and lie anywhere (repeatable)")
	flags.StringVar(&request.Model, "model", "", "use the agent's `MODEL`; 'agents NAME' lists them")
	flags.StringVar(&request.Mode, "mode", "", "use the agent's `MODE`")
	flags.StringVar(&request.Effort, "effort", "", "set the reasoning `EFFORT`")
	flags.BoolVar(&asJSON, "json", false, "print only the result, as JSON")
	choiceFlag(cmd, flags, (*string)(&request.Edits), "edits", "ACTION",
		[]string{string(session.EditsApply), string(session.EditsPropose), string(session.EditsDiscard)})
	completeFlag(cmd, "session", a.completeSessions)
	completeFlag(cmd, "cwd", completeDirs)
	return cmd
}

func isRedirected(stdin io.Reader) bool {
	f, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && (info.Mode()&fs.ModeNamedPipe != 0 || info.Mode().IsRegular() && info.Size() > 0)
}

// readPrompt joins the arguments, with the text of stdin in place of a "-".
func readPrompt(args []string, stdin io.Reader) (string, error) {
	var prompt strings.Builder
	for i, arg := range args {
		if i > 0 && (arg == "-" || args[i-1] == "-") {
			prompt.WriteString("\n\n")
		} else if i > 0 {
			prompt.WriteString(" ")
		}
		if arg != "-" {
			prompt.WriteString(arg)
			continue
		}
		n, err := io.Copy(&prompt, io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), session.MaxPrompt+1))
		if err != nil {
			return "", fmt.Errorf("cannot read the prompt: %w", err)
		}
		if n > session.MaxPrompt {
			return "", usagef("the prompt is larger than 16 MiB; put the text in a file of the workspace, and name that")
		}
	}
	if strings.TrimSpace(prompt.String()) == "" {
		return "", usagef("the prompt is empty")
	}
	return strings.TrimRight(prompt.String(), "\r\n"), nil
}

func (a *app) run(ctx context.Context, b *bridge, request session.Request, asJSON bool) error {
	if err := a.resolvePaths(&request, b.config.Dirs); err != nil {
		return err
	}
	face := &runner.Runner{Status: a.stderr}
	if !asJSON {
		face.Answer = a.stdout
	}
	if console.IsTerminal(a.process.Stdin) && console.IsTerminal(a.process.Stderr) {
		face.Input = console.NewInput(a.process.Stdin)
	}
	request.Agent, request.Attended, request.Editor = a.agent, face.Input != nil, link.Editors(b.config.Dirs.Link)
	t, err := b.pool.Start(request)
	if err != nil {
		return err
	}
	result, err := face.Follow(ctx, t)
	if err != nil {
		return err
	}
	if asJSON {
		if err := a.stdout.JSON(public.TurnOf(result)); err != nil {
			return err
		}
	} else {
		runner.Summary(a.stderr, a.name, result, turnDiff(b, result))
	}
	return turnStatus(result)
}

// resolvePaths makes the workspace absolute. Files are relative to --cwd, else
// to the current directory; a session keeps its own workspace.
func (a *app) resolvePaths(request *session.Request, dirs config.Dirs) error {
	dir, err := filepath.Abs(a.path(dirs, cmp.Or(request.Dir, ".")))
	if err != nil {
		return fmt.Errorf("cannot find the current directory: %w", err)
	}
	if request.Dir != "" || request.Session == "" {
		request.Dir = dir
	}
	for i, file := range request.Files {
		if request.Files[i] = dirs.Expand(file); !filepath.IsAbs(request.Files[i]) {
			request.Files[i] = filepath.Join(dir, file)
		}
	}
	return nil
}

// turnDiff is empty for a turn that kept no changes: the session's diff would be an earlier turn's.
func turnDiff(b *bridge, result turn.Result) string {
	kept := result.Changes.Has(change.Applied, change.Unconfirmed, change.Held, change.Conflict)
	if !kept {
		return ""
	}
	diff, _, err := b.pool.Diff(result.Session)
	if err != nil {
		b.log.Warn("cannot show the diff", "error", err)
	}
	return diff
}

func turnStatus(result turn.Result) error {
	switch {
	case result.Status == turn.Failed:
		return exitStatus(exitFailed)
	case result.Status == turn.Cancelled:
		return exitStatus(exitCancelled)
	case result.Status != turn.Done, result.Report().Has(change.Conflict):
		return exitStatus(exitIncomplete)
	}
	return nil
}
