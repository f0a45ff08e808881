package workspace

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/cases"
)

// folded returns a path as macOS compares it, to which ".vſcode" is ".vscode".
func folded(name string) string { return cases.Fold().String(name) }

// isProtected reports whether changes to a relative path are never applied.
func isProtected(name string) bool {
	return slices.ContainsFunc(strings.Split(folded(name), "/"), func(part string) bool {
		part = strings.TrimRight(part, ". ") // which Windows drops, as it takes git~1 for .git
		return part == ".git" || part == "git~1" || part == ".acp-bridge.toml"
	})
}

// isExecuted reports whether shells, editors, git or agents run what is at a
// relative path without being asked to.
func isExecuted(name string) bool {
	for name = folded(name); name != "." && name != "/"; name = path.Dir(name) {
		base := path.Base(name)
		switch base {
		case ".envrc", ".mise.toml", "mise.toml", "mise.local.toml",
			".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml",
			".vscode", ".devcontainer", ".devcontainer.json", ".zed", ".helix", ".idea",
			".nvim.lua", ".nvimrc", ".exrc", ".lazy.lua", ".dir-locals.el",
			".mcp.json", ".claude", ".codex", ".gemini", ".qwen", ".opencode", "opencode.json", "opencode.jsonc",
			".cursor", ".kiro", ".factory", ".windsurf", ".goose", ".kimi", ".aider.conf.yml":
			return true
		}
		if path.Ext(base) == ".code-workspace" || base == "hooks" && path.Base(path.Dir(name)) == ".github" {
			return true
		}
	}
	return false
}

// isExecutedInIgnored is isExecuted for an ignored file, which may belong to a repository of its own.
func isExecutedInIgnored(name string) bool {
	isHook := strings.Contains(folded(name), ".git/hooks/") && path.Ext(name) != ".sample"
	return isHook || isExecuted(name)
}
