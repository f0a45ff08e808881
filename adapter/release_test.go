package adapter_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.lsp.dev/jsonrpc2"

	"acpbridge/adapter/internal/test/testkit"
)

var release = flag.String("release", "", "the source directory of a release, whose names are added to those that must be kept")

// TestReleasedNamesAreKept looks for each name that a release has had: in the Go API, on the command
// line, among the MCP tools' arguments and the LSP commands, and in the configuration.
func TestReleasedNamesAreKept(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the names are those of Linux")
	}
	const list = "../testdata/release/names.txt"
	data, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	released := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	if *release != "" {
		old := installation{t, *release, filepath.Join(t.TempDir(), "acp-mcp"), t.TempDir()}
		goTool(t, old.source, "build", "-o", old.program, "./cmd/acp-mcp")
		released = slices.Compact(slices.Sorted(slices.Values(append(released, old.names()...))))
		if err := os.WriteFile(list, []byte(strings.Join(released, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	today := installation{t, "..", programs.Bridge(t), t.TempDir()}.names()
	for _, name := range released {
		if !slices.Contains(today, name) {
			t.Errorf("gone or changed: %s", name)
		}
	}
}

// An installation is one version of the product.
type installation struct {
	t                     *testing.T
	source, program, home string
}

func (in installation) names() []string {
	config, err := filepath.Abs("../testdata/release/config.toml")
	in.check(err)
	in.output("sessions", "--config", config) // An unknown key or value is an error.
	return slices.Concat(exportedNames(in.t, in.source), in.commands(), in.tools(), in.editorCommands())
}

func (in installation) check(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

func (in installation) command(args ...string) *exec.Cmd {
	cmd := exec.Command(in.program, args...)
	cmd.Dir, cmd.Env = in.home, testkit.Env(in.home)
	return cmd
}

func (in installation) output(args ...string) string {
	var stderr strings.Builder
	cmd := in.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		in.t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// commands returns the flags of a command, and the words that may follow it, as a shell completes them.
func (in installation) commands(path ...string) (names []string) {
	for _, start := range []string{"-", ""} {
		for line := range strings.Lines(in.output(slices.Concat([]string{"__completeNoDesc"}, path, []string{start})...)) {
			word := strings.TrimSpace(line)
			if strings.HasPrefix(word, ":") {
				break
			}
			longer := append(slices.Clone(path), word)
			names = append(names, "shell "+strings.Join(longer, " "))
			if start == "" && (len(path) == 0 || slices.Equal(path, []string{"sessions"})) {
				names = append(names, in.commands(longer...)...)
			}
		}
	}
	return names
}

// ask starts a server, and returns a function that sends it a request.
func (in installation) ask(face string, framing jsonrpc2.Framer) func(method string, params, result any) {
	cmd := in.command(face)
	stdin, err := cmd.StdinPipe()
	in.check(err)
	stdout, err := cmd.StdoutPipe()
	in.check(err)
	in.check(cmd.Start())
	ctx, cancel := context.WithTimeout(in.t.Context(), testkit.Patience)
	conn := jsonrpc2.NewConn(framing(struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin}))
	conn.Go(ctx, jsonrpc2.MethodNotFoundHandler)
	in.t.Cleanup(func() {
		cancel()
		stdin.Close()
		_ = cmd.Wait() // An editor's server fails if it was not shut down.
	})
	return func(method string, params, result any) {
		_, err := conn.Call(ctx, method, params, result)
		in.check(err)
	}
}

func (in installation) tools() (names []string) {
	var list struct {
		Tools []struct {
			Name        string             `json:"name"`
			InputSchema *jsonschema.Schema `json:"inputSchema"`
		} `json:"tools"`
	}
	ask := in.ask("mcp", jsonrpc2.NewNDJSONStream)
	ask("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}}, nil)
	ask("tools/list", object{}, &list)
	for _, tool := range list.Tools {
		names = append(names, argumentNames("mcp "+tool.Name, tool.InputSchema)...)
	}
	return names
}

func argumentNames(name string, s *jsonschema.Schema) []string {
	names := []string{name + " is " + s.Type}
	if s.Properties != nil {
		names = append(names, fmt.Sprint(name, " requires ", slices.Sorted(slices.Values(s.Required))))
	}
	for _, value := range s.Enum {
		names = append(names, fmt.Sprint(name, " = ", value))
	}
	for key, property := range s.Properties {
		names = append(names, argumentNames(name+"."+key, property)...)
	}
	if s.Items != nil {
		names = append(names, argumentNames(name+"[]", s.Items)...)
	}
	return names
}

func (in installation) editorCommands() (names []string) {
	var result struct {
		Capabilities struct {
			Provider struct {
				Commands []string `json:"commands"`
			} `json:"executeCommandProvider"`
		} `json:"capabilities"`
	}
	in.ask("lsp", jsonrpc2.NewStream)("initialize", object{"capabilities": object{}}, &result)
	for _, command := range result.Capabilities.Provider.Commands {
		names = append(names, "lsp "+command)
	}
	return names
}
