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

// mayImport lists, for each part of the product, the other parts and the protocol libraries
// that it may use. A part includes the packages under it.
var mayImport = map[string][]string{
	"cmd":     {"adapter"},
	"adapter": {"config", "console", "demo", "doctor", "link", "lspserver", "mcpserver", "runner", "sandbox", "session", "setup", "trace", "workspace"},

	"mcpserver": {"config", "session", "text", "workspace", "mcp-go"},
	"lspserver": {"config", "sandbox", "session", "text", "workspace", "jsonrpc2", "protocol"},
	"runner":    {"console", "session", "workspace"},
	"doctor":    {"config", "console", "link", "session"},
	"setup":     {"editors"},

	"config":    {"sandbox"},
	"link":      {"workspace"},
	"session":   {"acp", "config", "sandbox", "text", "workspace"},
	"workspace": {"sandbox", "text"},

	"acp":  {"jsonrpc2"},
	"demo": {"jsonrpc2"},

	"console": nil, "editors": nil, "git": nil, "paths": nil, "phrase": nil, "sandbox": nil, "text": nil, "trace": nil,
}

// basics import nothing, and any part under adapter may use them.
var basics = []string{"git", "paths", "phrase"}

// testSupport is imported by tests alone, and may use anything.
var testSupport = []string{"test"}

func TestImportsRunOneWay(t *testing.T) {
	module := os.DirFS("..")
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata", "acptest"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			checkImports(t, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func checkImports(t *testing.T, name string) {
	from := partOf("acpbridge/" + path.Dir(name))
	allowed, known := mayImport[from]
	if !known {
		if !slices.Contains(testSupport, from) {
			t.Errorf("%s is in a new part: add %q to mayImport", name, from)
		}
		return
	}
	if strings.HasPrefix(name, "adapter/") && from != "text" && !slices.Contains(basics, from) {
		allowed = slices.Concat(allowed, basics)
	}
	file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		if to := partOf(strings.Trim(spec.Path.Value, `"`)); to != "" && to != from && !slices.Contains(allowed, to) {
			t.Errorf("%s imports %s, but %s may use only %v", name, spec.Path.Value, from, allowed)
		}
	}
}

// partOf names the part or protocol library that a package belongs to, or nothing for any other.
func partOf(importPath string) string {
	for _, parent := range []string{"acpbridge/adapter/internal/", "acpbridge/", "github.com/mark3labs/", "go.lsp.dev/"} {
		if rest, ok := strings.CutPrefix(importPath, parent); ok && importPath != "go.lsp.dev/uri" {
			part, _, _ := strings.Cut(rest, "/")
			return part
		}
	}
	return ""
}
