package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestManualHasExactlyTheCommandsAndFlags(t *testing.T) {
	page, err := os.ReadFile("../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	root := (&app{name: mcpProgram}).rootCommand()
	flags := []string{"--help", "--version"}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { flags = append(flags, "--"+f.Name) })
		for _, sub := range cmd.Commands() {
			if name := strings.TrimPrefix(sub.CommandPath(), mcpProgram+" "); !sub.Hidden && !strings.Contains(string(page), "`"+name) {
				t.Errorf("the command %s is not documented", name)
			}
			if sub.Name() != "completion" { // Its shells and flags are cobra's.
				visit(sub)
			}
		}
	}
	visit(root)

	documented := regexp.MustCompile(`--[a-z][\w-]*`).FindAllString(string(page), -1)
	slices.Sort(flags)
	slices.Sort(documented)
	if flags, documented := slices.Compact(flags), slices.Compact(documented); !slices.Equal(flags, documented) {
		t.Errorf("the manual has %v\nthe program has %v", documented, flags)
	}
}
