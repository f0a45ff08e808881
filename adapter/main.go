// Package adapter is the command line of acp-mcp and acp-lsp. It wires the
// configuration, the sessions and the faces into one program.
package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/console"
	"acpbridge/adapter/internal/session"
	"acpbridge/sandbox"
)

const (
	mcpProgram = "acp-mcp"
	lspProgram = "acp-lsp"
)

// Main runs the program on the process's arguments and standard streams, and
// returns its exit status. Call it first in main: the program starts itself
// again to supervise each agent.
//
// With no subcommand, "acp-lsp" serves LSP and "acp-mcp" serves MCP. The name
// given here counts only if the executable has neither of the two.
func Main(name string) int {
	sandbox.Init()
	a := &app{
		name:   programName(os.Args[0], name),
		stdout: console.NewOutput(os.Stdout),
		stderr: console.NewOutput(os.Stderr),
	}
	root := a.rootCommand()
	root.SetArgs(os.Args[1:])
	cmd, err := root.ExecuteC()
	if err = cmp.Or(a.stdout.Err(), err); err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		_ = a.stdout.JSON(map[string]any{"status": session.Failed, "error": err.Error()})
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
	for _, wrong := range []error{config.ErrInvalid, config.ErrUnknownAgent, session.ErrRequest, session.ErrUnknownSession, session.ErrWorkspace} {
		if errors.Is(err, wrong) {
			return exitUsage
		}
	}
	return exitFailed
}

// stampedVersion is set by the linker in a release.
var stampedVersion string

func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
