package setup

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/shell"

	"acpbridge/editors"
)

var awkwardPaths = []string{
	"/usr/local/bin/acp-mcp",
	`C:\Users\José O'Neil\go\bin\acp-mcp.exe`,
	"/a b/\"q\"/`id`/$(id)/%s/#;&<>*/日本🙂/]]/acp-mcp",
	"/new\nline/\ttab/\x1b[0m/\x7f/\u0085/\u2028/acp-mcp",
	"/{env:HOME}/{file:key}/acp-mcp",
}

// helixHome gives the test a configuration directory, with a languages.toml unless text is empty.
func helixHome(t *testing.T, text string) string {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv("AppData", dir)
	if text != "" {
		if err := os.Mkdir(filepath.Join(dir, "helix"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "helix", "languages.toml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func printed(t *testing.T, target, program string, flags ...string) string {
	t.Helper()
	var b strings.Builder
	if err := Print(&b, target, program, flags...); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEveryTargetHasAHintAndWritesNoFile(t *testing.T) {
	dir := helixHome(t, "")
	want := strings.Fields("claude-code claude-desktop codex cursor gemini opencode vscode zed neovim helix helix-keys emacs")
	if diff := cmp.Diff(want, Targets()); diff != "" {
		t.Error(diff)
	}
	for _, target := range Targets() {
		names := strings.Contains(printed(t, target, "/opt/acp-mcp"), "/opt/acp-mcp")
		if !names && target != "helix-keys" || Hint(target) == "" {
			t.Errorf("%s lacks the program or a hint", target)
		}
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the configuration directory has %v, %v", entries, err)
	}
}

func TestPathSurvivesEachFormat(t *testing.T) {
	helixHome(t, "")
	type table = map[string]any
	for _, program := range awkwardPaths {
		args := []any{"mcp", "--root", program}
		plain := table{serverName: table{"command": program, "args": args}}
		typed := table{serverName: table{"type": "stdio", "command": program, "args": args}}
		for _, test := range []struct {
			target, key string
			parse       func([]byte, any) error
			want        table
		}{
			{"claude-desktop", "mcpServers", json.Unmarshal, plain},
			{"codex", "mcp_servers", toml.Unmarshal, plain},
			{"cursor", "mcpServers", json.Unmarshal, typed},
			{"gemini", "mcpServers", json.Unmarshal, plain},
			{"opencode", "mcp", json.Unmarshal, table{serverName: table{"type": "local", "command": append([]any{program}, args...)}}},
			{"vscode", "servers", json.Unmarshal, typed},
			{"zed", "context_servers", json.Unmarshal, plain},
			{"helix", "language-server", toml.Unmarshal, table{"acp": table{"command": program, "args": []any{"lsp"}}}},
		} {
			var got table
			flags := []string{"--root", program}
			if test.target == "helix" {
				flags = nil
			}
			if err := test.parse([]byte(printed(t, test.target, program, flags...)), &got); err != nil {
				t.Errorf("%s, %q: %v", test.target, program, err)
			} else if diff := cmp.Diff(test.want, got[test.key]); diff != "" {
				t.Errorf("%s, %q:\n%s", test.target, program, diff)
			}
		}
	}
}

func TestPathIsOneShellWord(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command is for PowerShell there")
	}
	for _, program := range awkwardPaths {
		got, err := shell.Fields(printed(t, "claude-code", program, "--root", program), func(string) string { return "" })
		want := []string{"claude", "mcp", "add", "--scope", "user", serverName, "--", program, "mcp", "--root", program}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestPathInProgramText(t *testing.T) {
	const program = "/it's \"a\"\\b\n1/%s/é"
	for target, want := range map[string]string{
		"neovim": `local default_program = "/it's \"a\"\\b\u{a}1/%s/é"` + "\n",
		"emacs":  `(list major-mode "/it's \"a\"\\b\u000a1/%s/é" "lsp")`,
	} {
		if got := printed(t, target, program); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", target, want)
		}
	}
	if got, want := quotePowerShell(`C:\O'Neil’s $x`), `'C:\O''Neil’’s $x'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOpencodeFindsNothingToSubstitute(t *testing.T) {
	got := printed(t, "opencode", "/{env:HOME}/{file:key}/acp-mcp")
	if strings.Contains(got, "{env:") || strings.Contains(got, "{file:") {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ target, program, want string }{
		{"vim", "/acp-mcp", `unknown target "vim": choose one of claude-code,`},
		{"zed", "/caf\xe9/acp-mcp", "not UTF-8"},
		{"gemini", "/$HOME/acp-mcp", `take "$HOME"`},
		{"claude-code", "/${HOME}/acp-mcp", `take "${HOME}"`},
		{"cursor", "/${userHome}/acp-mcp", `take "${userHome}"`},
		{"vscode", "/${env:X}/acp-mcp", `take "${env:X}"`},
	} {
		var b strings.Builder
		err := Print(&b, test.target, test.program)
		if err == nil || !strings.Contains(err.Error(), test.want) || b.Len() > 0 {
			t.Errorf("%s, %q: printed %q with error %v; want only %q", test.target, test.program, b.String(), err, test.want)
		}
		if errors.Is(err, ErrUnknownTarget) != (test.target == "vim") {
			t.Errorf("%s: wrong kind of error: %v", test.target, err)
		}
	}
}

// helixServers reads a languages.toml as Helix does: a later list replaces an earlier one.
func helixServers(t *testing.T, text string) map[string][]any {
	t.Helper()
	var file helixFile
	if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &file); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	servers := map[string][]any{}
	for _, l := range file.Languages {
		if l.Servers != nil {
			servers[l.Name] = *l.Servers
		}
	}
	return servers
}

func TestHelixKeepsTheUsersServers(t *testing.T) {
	const clean = `[[language]]
name = "python"
language-servers = ["pyright", { name = "ruff", only-features = ["format"] }]

[[language]]
name = "go"
auto-format = false

[[language]]
name = "rust"
language-servers = []

[[language]]
name = "mine"
language-servers = ["mine-ls"]`
	want := helixServers(t, editors.Helix())
	want["python"] = []any{"pyright", map[string]any{"name": "ruff", "only-features": []any{"format"}}, "acp"}
	want["rust"] = []any{"acp"}
	want["mine"] = []any{"mine-ls", "acp"}

	for _, own := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		for range 2 { // Appending a second time changes nothing.
			helixHome(t, own)
			own += printed(t, "helix", "/acp-mcp")
			if diff := cmp.Diff(want, helixServers(t, own)); diff != "" {
				t.Fatal(diff)
			}
		}
	}
}

func TestHelixNamesTheBadLine(t *testing.T) {
	helixHome(t, "[[language]]\nname = go\n")
	var b strings.Builder
	if err := Print(&b, "helix", "/acp-mcp"); err == nil || !strings.Contains(err.Error(), "languages.toml:2") {
		t.Errorf("got %v", err)
	}
}
