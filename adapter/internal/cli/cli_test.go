package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsUseTheSurroundingsThatTheyAreGiven(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"variable.toml", "flag.toml"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte("slip = 1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		args   string
		status int
		says   string
	}{
		{"--version", exitDone, "acp-lsp 1.2.3 (commit abc123, go"},
		{"run -", exitUsage, "the prompt is empty"},
		{"sessions", exitUsage, "variable.toml"},
		{"sessions --config flag.toml", exitUsage, filepath.Join(home, "flag.toml") + ":1"},
	} {
		var out strings.Builder
		status := Run(Program{Name: mcpProgram, Version: "1.2.3", Commit: "abc123"}, Surroundings{
			Args:    append([]string{"bin/acp-lsp"}, strings.Fields(test.args)...),
			Stdin:   strings.NewReader(" \n"),
			Stdout:  &out,
			Stderr:  &out,
			Environ: []string{"HOME=" + home, "USERPROFILE=" + home, "ACP_BRIDGE_CONFIG=~/variable.toml"},
			Getwd:   func() (string, error) { return home, nil },
		})
		if status != test.status || !strings.Contains(out.String(), test.says) {
			t.Errorf("%s: status %d, and %s", test.args, status, &out)
		}
	}
}
