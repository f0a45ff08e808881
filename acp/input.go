package acp

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"
)

// Paths returns each file that the call names in its locations, its diffs or
// its input, once. Paths from the input may be relative.
func (t *ToolCall) Paths() []string {
	var paths []string
	for _, l := range t.Locations {
		paths = append(paths, l.Path)
	}
	for _, d := range t.Diffs {
		paths = append(paths, d.Path, d.From)
	}
	seen := map[string]bool{"": true}
	paths = slices.DeleteFunc(append(paths, pathsIn(t.Input)...), func(path string) bool {
		repeated := seen[path]
		seen[path] = true
		return repeated
	})
	if len(paths) == 0 {
		return nil
	}
	return paths
}

// patchedFile matches the headers of the patch format of OpenAI's models.
var patchedFile = regexp.MustCompile(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)`)

func pathsIn(input []byte) []string {
	var in struct {
		Path     string               `json:"path"`
		File     string               `json:"filePath,case:ignore"`
		Absolute string               `json:"absolutePath,case:ignore"`
		Notebook string               `json:"notebookPath,case:ignore"`
		Paths    list[string]         `json:"paths"`
		Files    list[jsontext.Value] `json:"files"`
		Patch    string               `json:"input"`
	}
	salvage(input, &in)
	paths := append([]string{in.Path, in.File, in.Absolute, in.Notebook}, in.Paths...)
	for _, file := range in.Files {
		var named struct {
			Path string `json:"path"`
		}
		if decode(file, &named.Path) != nil {
			salvage(file, &named)
		}
		paths = append(paths, named.Path)
	}
	for _, header := range patchedFile.FindAllStringSubmatch(in.Patch, -1) {
		paths = append(paths, header[1])
	}
	return paths
}

// UnreadCommand is for a call that runs something which is not in Command. It
// returns all that the agent gave instead, which no rule about commands can
// check. For any other call it is empty.
func (t *ToolCall) UnreadCommand() string {
	if t.Command != "" {
		return ""
	}
	if _, found := commandIn(t.Input, t.Kind); !found && t.Kind != ToolExecute {
		return ""
	}
	if t.Input != nil {
		return string(t.Input)
	}
	return cmp.Or(strings.TrimSpace(t.Title+"\n"+t.Output), t.Name, "(not given)")
}

// InBackground reports whether the call's input asks for its command to go on after the call has ended.
func (t *ToolCall) InBackground() bool {
	var in struct {
		Claude  bool   `json:"runInBackground,case:ignore"`
		Gemini  bool   `json:"isBackground,case:ignore"`
		Droid   bool   `json:"fireAndForget"`
		Copilot string `json:"mode"`
	}
	salvage(t.Input, &in)
	return t.Command != "" && (in.Claude || in.Gemini || in.Droid || in.Copilot == "async")
}

// commandIn finds what a tool's input runs, as a shell line. If any part of
// that cannot be read, it is found but the line is empty.
func commandIn(input []byte, kind ToolKind) (line string, found bool) {
	var value any
	if decode(input, &value) != nil {
		return "", false
	}
	if text, ok := value.(string); ok && jsontext.Value(text).Kind() == '{' && decode([]byte(text), new(any)) == nil {
		return commandIn([]byte(text), kind)
	}
	fields, ok := value.(object)
	if !ok {
		if kind != ToolExecute {
			return "", false
		}
		return shellLine(value), true
	}

	keys := []string{"command", "cmd", "commands"}
	if kind == ToolExecute {
		keys = append(keys, "argv", "script", "commandLine", "command_line")
	}
	var lines []string
	for _, key := range keys {
		given, isList := fields[key].([]any)
		switch {
		case fields[key] == nil:
			continue
		case key != "commands" || !isList:
			given = []any{object{"command": fields[key], "args": fields["args"]}}
		}
		found = true
		before := lines[:min(len(lines), 1)]
		for _, command := range given {
			line := shellLine(command)
			if line == "" {
				return "", true
			}
			// Copilot repeats its command as a list.
			if !slices.Contains(before, line) {
				lines = append(lines, line)
			}
		}
	}
	return joinCommands(lines), found
}

// shellLine reads a line, an argument list, or either with more arguments.
// It returns nothing for another shape.
func shellLine(command any) string {
	switch command := command.(type) {
	case string:
		return command
	case []any:
		if len(command) == 1 {
			return shellLine(command[0])
		}
		return quoteWords(command)
	case object:
		line := shellLine(command["command"])
		args, isList := command["args"].([]any)
		if command["args"] == nil || isList && len(args) == 0 {
			return line
		}
		if rest := quoteWords(args); line != "" && rest != "" {
			return line + " " + rest
		}
	}
	return ""
}

func quoteWords(words []any) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		text, ok := word.(string)
		if !ok {
			return ""
		}
		var err error
		if quoted[i], err = syntax.Quote(text, syntax.LangBash); err != nil {
			quoted[i] = strconv.Quote(text) // It holds a NUL, so it cannot run.
		}
	}
	return strings.Join(quoted, " ")
}

// joinCommands makes one script of commands that run apart. An unfinished one
// gets a shell of its own, or it would take in the next as its argument.
func joinCommands(lines []string) string {
	for i, line := range lines[:max(len(lines)-1, 0)] {
		_, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil || strings.HasSuffix(strings.TrimSpace(line), `\`) {
			lines[i] = quoteWords([]any{"sh", "-c", line})
		}
	}
	return strings.Join(lines, "\n")
}
