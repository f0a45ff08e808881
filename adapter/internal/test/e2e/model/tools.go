//go:build e2e

package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A tool is one that an agent offers its model.
type tool struct {
	name       string
	namespace  string
	freeform   bool // it takes text, not JSON
	parameters schema
}

// A call's arguments are an object, or a string for a freeform tool.
type call struct {
	tool      tool
	arguments any
}

// A way is the name and arguments of some agent's tool for a step. The arguments
// may be those of several agents' tools of that name; each gets those that it declares.
type way struct {
	name      string
	arguments any
}

// ways lists how agents carry out a step, best first.
func ways(s Step) []way {
	switch s.Op {
	case opRead:
		arguments := object{"file_path": s.Path, "filePath": s.Path, "path": s.Path, "files": []object{{"path": s.Path}}}
		return append(named(arguments, "mcp__acp__Read", "Read", "read_file", "read", "view", "read_files"),
			ways(Shell("cat "+quote(s.Path)))...)
	case opEdit:
		arguments := object{
			"file_path": s.Path, "old_string": s.Old, "new_string": s.Text, "instruction": "scripted edit",
			"filePath": s.Path, "oldString": s.Old, "newString": s.Text,
			"path": s.Path, "old_str": s.Old, "new_str": s.Text,
		}
		return append(named(arguments, "mcp__acp__Edit", "Edit", "replace", "edit"),
			patch("Update", s.Path, "@@\n"+signed("-", s.Old)+signed("+", s.Text)))
	case opWrite:
		arguments := object{"file_path": s.Path, "filePath": s.Path, "path": s.Path, "content": s.Text, "file_text": s.Text}
		return append(named(arguments, "mcp__acp__Write", "Write", "write_file", "write", "create", "Create"),
			patch("Add", s.Path, signed("+", s.Text)))
	case opShell:
		arguments := object{"command": s.Text, "description": "scripted command", "is_background": false, "timeout": 600000, "initial_wait": 600}
		droid := object{"command": s.Text, "summary": "scripted command", "riskLevel": "medium", "riskLevelReason": "scripted", "timeout": 600}
		codex := object{"cmd": s.Text, "yield_time_ms": 30000}
		maps.Copy(codex, s.Args)
		return append(named(arguments, "mcp__acp__Bash", "Bash", "run_shell_command", "bash", "shell", "shell_command"),
			way{"Execute", droid}, way{"run_commands", object{"commands": []string{s.Text}}}, way{"exec_command", codex})
	case opGrep:
		arguments := object{"pattern": s.Text, "path": s.Path, "dir_path": s.Path, "paths": s.Path, "output_mode": "content"}
		return append(named(arguments, "Grep", "grep_search", "grep"),
			ways(Shell("grep -rn "+quote(s.Text)+" "+quote(s.Path)))...)
	}
	return nil
}

func named(arguments object, names ...string) []way {
	all := make([]way, len(names))
	for i, name := range names {
		all[i] = way{name, arguments}
	}
	return all
}

func patch(verb, path, body string) way {
	return way{"apply_patch", fmt.Sprintf("*** Begin Patch\n*** %s File: %s\n%s*** End Patch\n", verb, path, body)}
}

func signed(sign, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// choose returns the call of an offered tool that carries out the step, or nil.
func choose(s Step, offered []tool) *call {
	if s.Op == opTool {
		arguments := object{}
		maps.Copy(arguments, s.Args)
		if i := slices.IndexFunc(offered, func(t tool) bool { return strings.HasSuffix(t.name, s.Text) }); i >= 0 {
			return &call{offered[i], arguments}
		}
		return throughCode(way{s.Text, arguments}, offered)
	}
	all := ways(s)
	for _, w := range all {
		if t, ok := find(offered, w.name); ok {
			if arguments, ok := w.arguments.(object); ok {
				maps.DeleteFunc(arguments, func(name string, _ any) bool { return t.parameters.Properties[name] == nil })
				if t.parameters.Properties["disable_timeout"] != nil {
					arguments["timeout"] = 300 // Kimi Code counts seconds, and takes no more
				}
			}
			if text, ok := w.arguments.(string); ok && !t.freeform {
				return &call{t, object{"input": text}}
			}
			return &call{t, w.arguments}
		}
	}
	if len(all) == 0 {
		return nil
	}
	return throughCode(all[len(all)-1], offered) // each list ends with Codex's way
}

// throughCode calls a tool in Codex's code mode, where the model reaches tools only from JavaScript.
func throughCode(w way, offered []tool) *call {
	exec, ok := find(offered, "exec")
	if !ok {
		return nil
	}
	return &call{exec, fmt.Sprintf("text(await tools[ALL_TOOLS.find(t => t.name.endsWith(%s)).name](%s));",
		encode(w.name), encode(w.arguments))}
}

func find(offered []tool, name string) (tool, bool) {
	for _, t := range offered {
		if t.name == name {
			return t, true
		}
	}
	return tool{}, false
}
