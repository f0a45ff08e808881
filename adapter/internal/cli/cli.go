// Package cli is the command line. Its commands wire the configuration, the
// sessions and the faces together.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"acpbridge/adapter/internal/cli/console"
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

const (
	mcpProgram = "acp-mcp"
	lspProgram = "acp-lsp"
)

// A Program says what is running.
type Program struct {
	Name    string // counts only if the executable is called neither acp-mcp nor acp-lsp
	Version string
	Commit  string // may be empty
}

// Surroundings are what the commands are given of their process. The agents and
// other programs that they start are found in the process's own environment, and inherit from it.
type Surroundings struct {
	Args           []string // the executable first
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
	Getwd          func() (string, error)
}

// getenv ignores case on Windows, as that system does.
func (s Surroundings) getenv(name string) string {
	for _, variable := range s.Environ {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Run carries out a command line, and returns its exit status.
func Run(program Program, in Surroundings) int {
	a := &app{
		name:    programName(in.Args[0], program.Name),
		version: program.Version,
		commit:  program.Commit,
		process: in,
		stdout:  console.NewOutput(in.Stdout, in.getenv),
		stderr:  console.NewOutput(in.Stderr, in.getenv),
	}
	root := a.rootCommand()
	root.SetArgs(in.Args[1:])
	root.SetOut(in.Stdout)
	root.SetErr(in.Stderr)
	cmd, err := root.ExecuteC()
	if err = cmp.Or(a.stdout.Err(), err); err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		_ = a.stdout.JSON(map[string]any{"status": turn.Failed, "error": err.Error()})
	}
	a.stderr.Line(console.Red, "%s: %s", a.name, strings.TrimSpace(console.Strip(err.Error())))
	if _, ok := errors.AsType[usageError](err); ok {
		a.stderr.Line(console.Plain, "See '%s --help'.", cmd.CommandPath())
	}
	return statusOf(err)
}

func programName(executable, fallback string) string {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(executable)), ".exe")
	if name == mcpProgram || name == lspProgram {
		return name
	}
	return fallback
}

const (
	exitDone       = 0
	exitFailed     = 1
	exitUsage      = 2
	exitIncomplete = 3
	exitCancelled  = 130
)

// An exitStatus ends the program with no message: the command has said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func statusOf(err error) int {
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	for _, wrong := range []error{config.ErrInvalid, config.ErrUnknownAgent, session.ErrRequest, session.ErrUnknownSession, session.ErrWorkspace, workspace.ErrSelection} {
		if errors.Is(err, wrong) {
			return exitUsage
		}
	}
	return exitFailed
}
