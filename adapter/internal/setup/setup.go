// Package setup prints the configuration that registers the bridge with an MCP
// host or an editor. It writes to no file.
package setup

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// ErrUnknownTarget is returned by [Print] for a name that is not among [Targets].
var ErrUnknownTarget = errors.New("unknown target")

type target struct {
	name   string
	render func(program string) (string, error)
	hint   string
}

func targets() []target {
	return []target{
		{"claude-code", claudeCode, "Run this command."},
		{"claude-desktop", claudeDesktop, "Merge this into claude_desktop_config.json (Settings, Developer, Edit Config), and restart Claude."},
		{"codex", codex, "Add this to ~/.codex/config.toml.\n" +
			`Codex passes few variables on: list any that an agent needs, as in env_vars = ["GEMINI_API_KEY"].`},
		{"cursor", cursor, "Merge this into ~/.cursor/mcp.json."},
		{"gemini", gemini, "Merge this into ~/.gemini/settings.json. Gemini starts servers only in a folder that it trusts."},
		{"opencode", opencode, "Merge this into ~/.config/opencode/opencode.json."},
		{"vscode", vscode, "For the chat, merge this into mcp.json (MCP: Open User Configuration).\n" +
			"For code actions, install the extension of editors/vscode, and set acp.path to the same program."},
		{"zed", zed, "Merge this into Zed's settings.json."},
		{"neovim", neovim, "Save this as ~/.config/nvim/plugin/acp.lua. Then use gra, or :Acp PROMPT."},
		{"helix", helix, "Add this to the end of ~/.config/helix/languages.toml. Then use space a.\n" +
			"To see progress, set display-progress-messages = true under [editor.lsp] in config.toml."},
		{"emacs", emacs, "Add this to your init file. Then use M-x acp-eglot, and M-x eglot-code-actions."},
	}
}

func find(name string) (target, bool) {
	all := targets()
	i := slices.IndexFunc(all, func(t target) bool { return t.name == name })
	if i < 0 {
		return target{}, false
	}
	return all[i], true
}

// Targets returns the names that [Print] accepts: the hosts, then the editors.
func Targets() []string {
	var names []string
	for _, t := range targets() {
		names = append(names, t.name)
	}
	return names
}

// Print writes the configuration that makes a target start program, an absolute
// path under either of the bridge's names. After an error it has written nothing.
func Print(w io.Writer, name, program string) error {
	t, ok := find(name)
	if !ok {
		return fmt.Errorf("%w %q: choose one of %s", ErrUnknownTarget, name, strings.Join(Targets(), ", "))
	}
	if !utf8.ValidString(program) {
		return fmt.Errorf("the program's path %q is not UTF-8, so no configuration can hold it: move the program", program)
	}
	text, err := t.render(program)
	if err != nil {
		return fmt.Errorf("configuring %s: %w", name, err)
	}
	_, err = io.WriteString(w, text)
	return err
}

// Hint tells the user where a target's configuration goes. It is not part of the
// configuration, so it belongs on stderr.
func Hint(name string) string {
	t, _ := find(name)
	return t.hint
}
