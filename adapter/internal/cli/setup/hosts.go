package setup

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
)

// serverName is what a host calls the bridge, and puts before its tools' names.
const serverName = "acp-bridge"

// Hosts expand these in a command, and have no way to escape them.
const (
	bracedVariable = `\$\{[^}]+\}`
	anyVariable    = bracedVariable + `|\$\w+`
)

// refuseVariable fails if the host would take part of a path for a variable.
func refuseVariable(argv []string, syntax string) error {
	variable := regexp.MustCompile(syntax)
	for _, word := range argv {
		if v := variable.FindString(word); v != "" {
			return fmt.Errorf("it would take %q in %q for a variable: use a path without that", v, word)
		}
	}
	return nil
}

func claudeCode(argv []string) (string, error) {
	if err := refuseVariable(argv, bracedVariable); err != nil {
		return "", err
	}
	quote := quoteShell
	if runtime.GOOS == "windows" { // The "--" too, since PowerShell drops a bare one.
		quote = func(word string) (string, error) { return quotePowerShell(word), nil }
	}
	command := []string{"claude mcp add --scope user", serverName}
	for _, word := range append([]string{"--"}, argv...) {
		quoted, err := quote(word)
		if err != nil {
			return "", err
		}
		command = append(command, quoted)
	}
	return strings.Join(command, " ") + "\n", nil
}

func codex(argv []string) (string, error) {
	var words []string
	for _, word := range argv {
		words = append(words, quoteTOML(word))
	}
	return fmt.Sprintf("\n[mcp_servers.%s]\ncommand = %s\nargs = [%s]\n", serverName, words[0], strings.Join(words[1:], ", ")), nil
}

// stdioServer is the entry that most hosts share.
type stdioServer struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func server(kind string, argv []string) stdioServer {
	return stdioServer{Type: kind, Command: argv[0], Args: argv[1:]}
}

func claudeDesktop(argv []string) (string, error) {
	return settings("mcpServers", server("", argv))
}

func cursor(argv []string) (string, error) {
	if err := refuseVariable(argv, bracedVariable); err != nil {
		return "", err
	}
	return settings("mcpServers", server("stdio", argv))
}

func gemini(argv []string) (string, error) {
	if err := refuseVariable(argv, anyVariable); err != nil {
		return "", err
	}
	return settings("mcpServers", server("", argv))
}

func vscode(argv []string) (string, error) {
	if err := refuseVariable(argv, bracedVariable); err != nil {
		return "", err
	}
	return settings("servers", server("stdio", argv))
}

func zed(argv []string) (string, error) {
	return settings("context_servers", server("", argv))
}

func opencode(argv []string) (string, error) {
	text, err := settings("mcp", struct {
		Type    string   `json:"type"`
		Command []string `json:"command"`
	}{"local", argv})
	// opencode substitutes these in the file's text before it parses it.
	return strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`).Replace(text), err
}

// settings returns a JSON file that lists the bridge under key.
func settings(key string, entry any) (string, error) {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(map[string]any{key: map[string]any{serverName: entry}})
	return b.String(), err
}
