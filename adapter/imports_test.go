package adapter_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// importRules has a line for each package of the product: its name, and which of our packages
// and of the protocol libraries it may import. Names leave out adapter/internal.
const importRules = `
# The programs
cmd/acp-lsp: adapter
cmd/acp-mcp: adapter
adapter: cli sandbox

# The command line
cli: cli/console cli/doctor cli/runner cli/setup config demo link lspserver mcpserver public remote/far remote/wire sandbox session session/agent session/turn trace workspace
cli/console:
cli/doctor: cli/console config link remote session session/agent
cli/runner: cli/console session/turn
cli/setup: editors
trace:

# The MCP face
mcpserver: config mcpserver/render mcpserver/stdio session session/turn workspace mcp-go
mcpserver/render: public session session/agent session/turn
mcpserver/stdio: mcp-go
public: session/turn

# The LSP face
lspserver: config lspserver/action lspserver/buffers lspserver/chat lspserver/client lspserver/conversation lspserver/document lspserver/markup lspserver/project lspserver/review session session/turn text workspace jsonrpc2 protocol
lspserver/chat: config lspserver/action lspserver/buffers lspserver/client lspserver/conversation lspserver/document lspserver/markup lspserver/project session session/agent session/events session/turn text protocol
lspserver/document: lspserver/markup session/events text
lspserver/action: config lspserver/buffers lspserver/client lspserver/conversation lspserver/document lspserver/instruction lspserver/markup lspserver/project lspserver/review session text protocol
lspserver/review: lspserver/buffers lspserver/client lspserver/conversation lspserver/markup lspserver/project session text
lspserver/conversation: config lspserver/async lspserver/buffers lspserver/client lspserver/markup lspserver/project session session/agent session/turn text workspace protocol
lspserver/buffers: lspserver/async lspserver/client sandbox text protocol
lspserver/client: lspserver/async lspserver/markup text jsonrpc2 protocol
lspserver/project: config
lspserver/markup: text
lspserver/async:
lspserver/instruction:

# The link to an editor
link:

# Sessions
session: acp config remote sandbox session/agent session/events session/permit session/store session/turn text workspace
session/agent: acp config remote sandbox
session/permit: acp config sandbox session/turn text workspace
session/store: workspace
session/events:
session/turn: acp session/events workspace

# The workspace
workspace: remote remote/tree sandbox text workspace/checkpoint workspace/disk workspace/ledger workspace/ledger/ignored workspace/mirror workspace/repo workspace/survey workspace/watch
workspace/ledger/ignored: workspace/disk
workspace/ledger/contents:
workspace/ledger: sandbox text workspace/disk workspace/ledger/contents workspace/ledger/ignored workspace/repo
workspace/checkpoint: workspace/disk workspace/repo
workspace/disk: sandbox
workspace/mirror: sandbox text workspace/disk workspace/repo workspace/survey workspace/watch
workspace/repo: sandbox workspace/disk
workspace/survey: sandbox workspace/disk workspace/watch
workspace/watch: workspace/disk

# Other machines
remote: config remote/gitdir remote/tree remote/wire sandbox workspace/disk
remote/far: config remote/tree remote/wire sandbox workspace/disk workspace/watch
remote/gitdir: remote/tree sandbox workspace/disk
remote/tree: workspace/disk
remote/wire: config remote/tree sandbox

# Agents and their settings
config: sandbox
demo: jsonrpc2

# The ACP client
acp: jsonrpc2
acp/acptest:
acp/acptest/conform:

# Confinement
sandbox: sandbox/internal/shell
sandbox/internal/shell:

# Leaves
change:
editor: change text
editors:
git:
lazy:
paths:
phrase:
text:
`

// commonLeaves may be imported by any package under adapter, except by text and by each other.
var commonLeaves = []string{"change", "editor", "git", "lazy", "paths", "phrase"}

func TestImportsRunOneWay(t *testing.T) {
	rules := map[string][]string{}
	for line := range strings.Lines(importRules) {
		if name, allowed, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			rules[name] = strings.Fields(allowed)
		}
	}
	found := map[string]bool{}
	for _, file := range productFiles(t) {
		name := shortName("acpbridge/" + path.Dir(file))
		found[name] = true
		allowed, known := rules[name]
		if !known {
			t.Errorf("%s is in a new package: add %q to importRules", file, name)
			continue
		}
		if strings.HasPrefix(file, "adapter/") && name != "text" && !slices.Contains(commonLeaves, name) {
			allowed = slices.Concat(allowed, commonLeaves)
		}
		for _, imported := range importsOf(t, file) {
			if !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s, but %s may use only %v", file, imported, name, allowed)
			}
		}
	}
	for name := range rules {
		if !found[name] {
			t.Errorf("importRules names %q, which is no package", name)
		}
	}
}

// productFiles returns the module's Go files for every system, without tests and what only tests use.
func productFiles(t *testing.T) (files []string) {
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == "adapter/internal/test", entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// importsOf returns the short names of what a file imports.
func importsOf(t *testing.T, name string) (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		if name := shortName(strings.Trim(spec.Path.Value, `"`)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// shortName returns what importRules calls a package, or nothing for one that anyone may import.
func shortName(importPath string) string {
	switch {
	case strings.HasPrefix(importPath, "github.com/mark3labs/mcp-go/"):
		return "mcp-go"
	case importPath == "go.lsp.dev/uri":
		return ""
	}
	for _, parent := range []string{"acpbridge/adapter/internal/", "acpbridge/", "go.lsp.dev/"} {
		if name, ok := strings.CutPrefix(importPath, parent); ok {
			return name
		}
	}
	return ""
}
