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

// refuseVariable fails if the host would take part of the path for a variable.
func refuseVariable(program, syntax string) error {
	if v := regexp.MustCompile(syntax).FindString(program); v != "" {
		return fmt.Errorf("it would take %q in the path %q for a variable: move the program to a directory without that", v, program)
	}
	return nil
}

func claudeCode(program string) (string, error) {
	if err := refuseVariable(program, bracedVariable); err != nil {
		return "", err
	}
	const command = "claude mcp add --scope user " + serverName
	if runtime.GOOS == "windows" { // PowerShell drops a bare "--".
		return fmt.Sprintf("%s '--' %s mcp\n", command, quotePowerShell(program)), nil
	}
	quoted, err := quoteShell(program)
	return fmt.Sprintf("%s -- %s mcp\n", command, quoted), err
}

func codex(program string) (string, error) {
	return fmt.Sprintf("\n[mcp_servers.%s]\ncommand = %s\nargs = [\"mcp\"]\n", serverName, quoteTOML(program)), nil
}

// stdioServer is the entry that most hosts share.
type stdioServer struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func server(kind, program string) stdioServer {
	return stdioServer{Type: kind, Command: program, Args: []string{"mcp"}}
}

func claudeDesktop(program string) (string, error) {
	return settings("mcpServers", server("", program))
}

func cursor(program string) (string, error) {
	if err := refuseVariable(program, bracedVariable); err != nil {
		return "", err
	}
	return settings("mcpServers", server("stdio", program))
}

func gemini(program string) (string, error) {
	if err := refuseVariable(program, anyVariable); err != nil {
		return "", err
	}
	return settings("mcpServers", server("", program))
}

func vscode(program string) (string, error) {
	if err := refuseVariable(program, bracedVariable); err != nil {
		return "", err
	}
	return settings("servers", server("stdio", program))
}

func zed(program string) (string, error) {
	return settings("context_servers", server("", program))
}

func opencode(program string) (string, error) {
	text, err := settings("mcp", struct {
		Type    string   `json:"type"`
		Command []string `json:"command"`
	}{"local", []string{program, "mcp"}})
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
