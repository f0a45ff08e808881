// Package adapter is the program that acp-mcp and acp-lsp both are.
package adapter

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"acpbridge/adapter/internal/cli"
	"acpbridge/sandbox"
)

// Main runs the program on the process's arguments and standard streams, and
// returns its exit status. Call it first in main: the program starts itself
// again to supervise each agent.
//
// With no subcommand, "acp-lsp" serves LSP and "acp-mcp" serves MCP. The name
// given here counts only if the executable has neither of the two.
func Main(name string) int {
	sandbox.Init()
	return cli.Run(cli.Program{Name: name, Version: version(), Commit: commit()}, cli.Surroundings{
		Args:    os.Args,
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Environ: os.Environ(),
		Getwd:   os.Getwd,
	})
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

// commit is known only if go build or go install ran in a clone.
func commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	revision := fmt.Sprintf("%.12s", settings["vcs.revision"])
	if revision != "" && settings["vcs.modified"] == "true" {
		revision += " with changes"
	}
	return revision
}
