//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"acpbridge/adapter/internal/test/e2e/harness"
	"acpbridge/adapter/internal/test/e2e/model"
)

// setupOutput runs `setup` from a copy of the program whose path needs quoting in every format.
func setupOutput(w *harness.World, target string) string {
	dir := w.Path(`~/my "tools"; it's \ é {env:HOME} 100%s #1`)
	w.Run("mkdir", "-p", dir)
	w.Run("cp", w.Program("acp-mcp"), dir)
	return w.Run(dir+"/acp-mcp", "setup", target)
}

// setupMerge merges JSON into a settings file, as a user would by hand.
func setupMerge(t *testing.T, w *harness.World, file, addition string) {
	var settings, added map[string]json.RawMessage // raw, so that escapes stay as they were printed
	if err := json.Unmarshal([]byte(w.Read(file)), &settings); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(addition), &added); err != nil {
		t.Fatal(err)
	}
	maps.Copy(settings, added)
	merged, err := json.Marshal(settings)
	if err != nil {
		t.Fatal(err)
	}
	w.Write(file, string(merged))
}

// setupRun returns both of a command's streams, without colours.
func setupRun(t *testing.T, w *harness.World, name string, args ...string) string {
	t.Helper()
	out, err := w.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(string(out), "")
}

func TestSetupCodex(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Codex())
	w.Commit()
	w.Write("~/.codex/config.toml", w.Read("~/.codex/config.toml")+setupOutput(w, "codex"))
	got := setupRun(t, w, "codex", "exec", model.Script(model.Tool("agent_list", nil), model.Echo()))
	if !strings.Contains(got, "demo") {
		t.Errorf("Codex did not get the list of agents:\n%s", got)
	}
}

func TestSetupGemini(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Gemini())
	w.Write("~/.gemini/trustedFolders.json", `{"`+w.Dir+`": "TRUST_FOLDER"}`)
	setupMerge(t, w, "~/.gemini/settings.json", setupOutput(w, "gemini"))
	if got := setupRun(t, w, "gemini", "mcp", "list"); !regexp.MustCompile(`acp-bridge.* Connected`).MatchString(got) {
		t.Errorf("Gemini did not connect:\n%s", got)
	}
}

// TestSetupGeminiKeys checks what the hint of `setup gemini` says about keys.
func TestSetupGeminiKeys(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Gemini())
	w.Setenv("OPENAI_API_KEY", "listed")
	w.Setenv("ANTHROPIC_API_KEY", "unlisted")
	w.Write("~/.gemini/trustedFolders.json", `{"`+w.Dir+`": "TRUST_FOLDER"}`)
	setupMerge(t, w, "~/.gemini/settings.json", `{"mcpServers": {"acp-bridge": {
		"command": "sh", "args": ["-c", "env > ~/seen; exec acp-mcp"], "env": {"OPENAI_API_KEY": "$OPENAI_API_KEY"}}}}`)
	setupRun(t, w, "gemini", "mcp", "list")
	if seen := w.Read("~/seen"); !strings.Contains(seen, "OPENAI_API_KEY=listed") || strings.Contains(seen, "unlisted") {
		t.Errorf("the server's environment:\n%s", seen)
	}
}

func TestSetupOpencode(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Opencode())
	setupMerge(t, w, "~/.config/opencode/opencode.json", setupOutput(w, "opencode"))
	if got := setupRun(t, w, "opencode", "mcp", "list"); !strings.Contains(got, "acp-bridge connected") {
		t.Errorf("opencode did not connect:\n%s", got)
	}
}

func TestSetupNeovim(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("~/.config/nvim/plugin/acp.lua", setupOutput(w, "neovim"))
	w.Write("a.txt", "old\n")
	n := nvim{t, w}
	w.Setenv("PATH", filepath.Dir(w.Program("nvim"))+":/usr/bin:/bin") // without the bridge
	n.startHeadless("-n", "--listen", n.socket(), "a.txt")
	n.awaitServer()
	n.command(`Acp @demo replace "old" with "new" in a.txt`)
	editorHas(t, w, n.text, "the edit", "new\n")
	wantText(t, "the health report", n.health(), "The server runs", "No agent is installed", "claude: npm install")
}

func TestSetupHelix(t *testing.T) {
	t.Parallel()
	const file, own = "~/.config/helix/languages.toml", "[[language]]\nname = 'python'\nlanguage-servers = ['pyright']\n"
	w := harness.New(t)
	w.Write(file, own)
	added := setupOutput(w, "helix")
	var config struct{ Language []struct{ Name string } }
	if err := toml.Unmarshal([]byte(added), &config); err != nil || len(config.Language) == 0 {
		t.Fatalf("%v in\n%s", err, added)
	}
	servers := func(language string) (lines []string) {
		_, health, _ := strings.Cut(setupRun(t, w, "hx", "--health", language), "Configured language servers:")
		health, _, _ = strings.Cut(health, "Configured debug adapter")
		return regexp.MustCompile(`[✓✘] [\w.-]+:`).FindAllString(health, -1)
	}
	want := map[string][]string{}
	for _, language := range config.Language {
		want[language.Name] = append(servers(language.Name), "✓ acp:")
	}
	w.Write(file, own+added)
	for language, want := range want {
		if got := servers(language); !slices.Equal(got, want) {
			t.Errorf("%s has the servers %q, want %q", language, got, want)
		}
	}
}
