package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"acpbridge/sandbox"
)

// inCopy returns an agent for the project ~/src/app, given files under the home directory.
// In their names and text, PROJECT and NAME stand for its path and its directoryName, and SRC for its parent.
func inCopy(t *testing.T, name string, files map[string]string) Agent {
	home, err := sandbox.RealPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for variable := range strings.FieldsSeq(`CLAUDE_CONFIG_DIR GEMINI_CLI_HOME GEMINI_CLI_TRUST_WORKSPACE
		GEMINI_CLI_TRUSTED_FOLDERS_PATH QWEN_HOME QWEN_CODE_MEMORY_BASE_DIR`) {
		t.Setenv(variable, "")
	}
	project := filepath.Join(home, "src", "app")
	fill := strings.NewReplacer("PROJECT", fmt.Sprintf("%q", project), "SRC", fmt.Sprintf("%q", filepath.Dir(project)), "NAME", directoryName(project))
	for path, text := range files {
		path = filepath.Join(home, fill.Replace(path))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(fill.Replace(text)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a, err := Default(DirsIn(home)).Agent(name)
	if err != nil {
		t.Fatal(err)
	}
	return a.InCopyOf(project)
}

func TestGeminiTrustsACopyAsFarAsTheProject(t *testing.T) {
	for rules, want := range map[string]string{
		`{}`:                        "",
		`{SRC: "TRUST_FOLDER"}`:     "true",
		`{PROJECT: "TRUST_PARENT"}`: "true",
		`{SRC: "TRUST_FOLDER", PROJECT: "DO_NOT_TRUST"}`: "false",
		`{".": "TRUST_FOLDER"}`:                          "",
	} {
		if got := inCopy(t, "gemini", map[string]string{".gemini/trustedFolders.json": rules}).Env["GEMINI_CLI_TRUST_WORKSPACE"]; got != want {
			t.Errorf("with %s the trust is %q, want %q", rules, got, want)
		}
	}
}

func TestClaudesMemoryInACopy(t *testing.T) {
	worktree := inCopy(t, "claude", map[string]string{
		"src/app/.git": "gitdir: ../main/.git/worktrees/app", "src/main/.git/worktrees/app/HEAD": "x", "src/main/.git/worktrees/app/commondir": "../..",
	})
	if meta, _ := json.Marshal(worktree.SessionMeta); !strings.Contains(string(meta), "-src-main") {
		t.Errorf("a linked work tree gets %s", meta)
	}
	if own := inCopy(t, "claude", map[string]string{".claude/settings.json": `{"autoMemoryDirectory": "~/notes"}`}); strings.Contains(fmt.Sprint(own.SessionMeta), "autoMemoryDirectory") {
		t.Errorf("the user's own directory is replaced by %v", own.SessionMeta)
	}
}

func TestOnlyMemoryThatExistsIsMissed(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"gemini": {".gemini/projects.json": `{"projects": {PROJECT: "app"}}`, ".gemini/tmp/app/memory/MEMORY.md": "text"},
		"qwen":   {".qwen/projects/NAME/memory/MEMORY.md": "text"},
	} {
		with, without := inCopy(t, name, files).Missed, inCopy(t, name, nil).Missed
		if !slices.Equal(with, []string{"memory"}) || without != nil {
			t.Errorf("%s misses %q with a memory, and %q without", name, with, without)
		}
	}
}
