package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// InCopyOf returns the agent as it is to be started in a copy of project that has another path.
// Some agents key their memory or settings on the path. Those that have a setting for it are
// given that; what they would still miss is named in Missed.
func (a Agent) InCopyOf(project string) Agent {
	switch a.Name {
	case "claude":
		a.carryForClaude(project)
	case "gemini":
		a.carryForGemini(project)
	case "qwen":
		home := cmp.Or(a.getenv("QWEN_CODE_MEMORY_BASE_DIR"), a.getenv("QWEN_HOME"), filepath.Join(a.dirs.Home, ".qwen"))
		if repo := git.Find(project); repo != nil {
			project = repo.Top
		}
		a.missMemory(filepath.Join(home, "projects", directoryName(project), "memory"))
	}
	return a
}

// maxClaudeName is the longest name that Claude gives a project's directory without a hash of its own.
const maxClaudeName = 200

func (a *Agent) carryForClaude(project string) {
	custom, top := a.getenv("CLAUDE_CONFIG_DIR"), project
	home := cmp.Or(custom, filepath.Join(a.dirs.Home, ".claude"))
	if repo := git.Find(project); repo != nil { // All the work trees of a repository share one memory.
		if top = repo.Top; filepath.Base(repo.CommonDir) == ".git" {
			top = filepath.Dir(repo.CommonDir)
		}
	}

	var settings struct{ AutoMemoryDirectory string }
	for _, file := range []string{home + "/settings.json", project + "/.claude/settings.json", project + "/.claude/settings.local.json"} {
		readJSON(file, &settings)
	}
	switch name := directoryName(top); {
	case settings.AutoMemoryDirectory != "", custom != "" && a.getenv("CLAUDE_CODE_PROJECT_DIR_NAME") != "": // The path plays no part.
	case len(name) > maxClaudeName:
		a.Missed = append(a.Missed, "memory")
	default:
		a.SessionMeta = claudeMeta(map[string]any{"autoMemoryDirectory": filepath.Join(home, "projects", name, "memory")})
	}

	var state struct {
		Projects map[string]struct{ MCPServers map[string]any }
	}
	readJSON(filepath.Join(cmp.Or(custom, a.dirs.Home), ".claude.json"), &state)
	if len(state.Projects[filepath.ToSlash(top)].MCPServers) > 0 {
		a.Missed = append(a.Missed, "local MCP servers")
	}
}

func (a *Agent) carryForGemini(project string) {
	home := filepath.Join(cmp.Or(a.getenv("GEMINI_CLI_HOME"), a.dirs.Home), ".gemini")
	var rules map[string]string
	readJSON(cmp.Or(a.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(home, "trustedFolders.json")), &rules)
	const variable = "GEMINI_CLI_TRUST_WORKSPACE"
	trust := map[string]string{"TRUST_FOLDER": "true", "TRUST_PARENT": "true", "DO_NOT_TRUST": "false"}[geminiTrust(rules, project)]
	if trust != "" && a.getenv(variable) == "" {
		env := map[string]string{variable: trust}
		maps.Copy(env, a.Env)
		a.Env = env
	}

	var known struct{ Projects map[string]string }
	readJSON(filepath.Join(home, "projects.json"), &known)
	if name := known.Projects[project]; name != "" {
		a.missMemory(filepath.Join(home, "tmp", name, "memory"))
	}
}

// geminiTrust returns the level of the longest rule that covers dir.
func geminiTrust(rules map[string]string, dir string) string {
	var longest string
	for path, level := range rules {
		covered := path
		if level == "TRUST_PARENT" {
			covered = filepath.Dir(path)
		}
		if covered, err := sandbox.RealPath(covered); err == nil && filepath.IsAbs(path) && paths.Within(covered, dir) && len(path) > len(longest) {
			longest = path
		}
	}
	return rules[longest]
}

func (a *Agent) missMemory(dir string) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		a.Missed = append(a.Missed, "memory")
	}
}

// directoryName is how Claude and Qwen name the directory that holds their data for a path.
func directoryName(path string) string {
	var name strings.Builder
	for _, c := range utf16.Encode([]rune(path)) {
		if kept := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'; !kept {
			c = '-'
		}
		name.WriteRune(rune(c))
	}
	return name.String()
}

// readJSON takes what it can from a file of an agent's, which reports a fault in it itself.
func readJSON(file string, into any) {
	_ = json.Unmarshal([]byte(strings.TrimPrefix(git.ReadFile(file), "\uFEFF")), into)
}
