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

// The errors of [Print] that are faults in its arguments.
var (
	ErrUnknownTarget = errors.New("unknown target")
	ErrFlags         = errors.New("an editor's configuration takes no flags")
)

// A renderer configures a target to start the program with the user's flags.
type renderer func(program string, flags []string) (string, error)

func host(render func(argv []string) (string, error)) renderer {
	return func(program string, flags []string) (string, error) {
		return render(append([]string{program, "mcp"}, flags...))
	}
}

func editor(render func(program string) (string, error)) renderer {
	return func(program string, flags []string) (string, error) {
		if len(flags) > 0 {
			return "", fmt.Errorf("%w, such as %s: use the bridge's configuration file", ErrFlags, flags[0])
		}
		return render(program)
	}
}

type target struct {
	name   string
	render renderer
	hint   string
}

func targets() []target {
	return []target{
		{"claude-code", host(claudeCode), "Run this command."},
		{"claude-desktop", host(claudeDesktop), "Merge this into claude_desktop_config.json (Settings, Developer, Edit Config), and restart Claude."},
		{"codex", host(codex), "Add this to ~/.codex/config.toml.\n" +
			`Codex passes few variables on: list any that an agent needs, as in env_vars = ["GEMINI_API_KEY"].`},
		{"cursor", host(cursor), "Merge this into ~/.cursor/mcp.json."},
		{"gemini", host(gemini), "Merge this into ~/.gemini/settings.json. Gemini starts servers only in a folder that it trusts.\n" +
			`Gemini takes keys out of a server's environment: list any that an agent needs, as in "env": {"OPENAI_API_KEY": "$OPENAI_API_KEY"}.`},
		{"opencode", host(opencode), "Merge this into ~/.config/opencode/opencode.json."},
		{"vscode", host(vscode), "For the chat, merge this into mcp.json (MCP: Open User Configuration).\n" +
			"For code actions, install the extension of editors/vscode, and set acp.path to the same program."},
		{"zed", host(zed), "Merge this into Zed's settings.json."},
		{"neovim", editor(neovim), "Save this as ~/.config/nvim/plugin/acp.lua. Then use :AcpChat, or gra."},
		{"helix", editor(helix), "Add this to the end of ~/.config/helix/languages.toml. Then use space a.\n" +
			"For the conversation's keys and for progress, see setup helix-keys."},
		{"helix-keys", editor(helixKeys), "Merge this into ~/.config/helix/config.toml. Then space A o opens the conversation."},
		{"emacs", editor(emacs), "Add this to your init file. Then use M-x acp-eglot, and M-x eglot-code-actions."},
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
// path under either of the bridge's names, with flags. After an error it has
// written nothing.
func Print(w io.Writer, name, program string, flags ...string) error {
	t, ok := find(name)
	if !ok {
		return fmt.Errorf("%w %q: choose one of %s", ErrUnknownTarget, name, strings.Join(Targets(), ", "))
	}
	for _, word := range append([]string{program}, flags...) {
		if !utf8.ValidString(word) {
			return fmt.Errorf("%q is not UTF-8, so no configuration can hold it: use another path", word)
		}
	}
	text, err := t.render(program, flags)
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
