package permit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"acpbridge/acp"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace"
	"acpbridge/sandbox"
)

const maxDetail = 64 << 10

// act reduces a tool call to what the policy decides on.
func (s *scope) act(call *acp.ToolCall) act {
	a := act{kind: call.Kind}
	if call.Command != "" {
		a.command = new(s.policy.Rules.Line(call.Command))
	} else if call.Kind == acp.ToolExecute {
		// Gemini gives its command only as the title. A title can get a call denied, but never allowed.
		if verdict := s.policy.Rules.Line(call.Title); verdict.Decision == sandbox.Denied {
			a.command = &verdict
		}
	}
	for _, path := range call.Paths() {
		place := s.files.Locate(path)
		// From an uncontained mirror, the agent's own tools reach the real file by its real path.
		if place == workspace.Inside && a.edits() && s.files.ToAgent(path) != path {
			place = workspace.Outside
		}
		a.places = append(a.places, place)
	}
	return a
}

// shownCommand is the command that a call runs, as far as the agent says.
func shownCommand(call *acp.ToolCall) string {
	if call.Kind == acp.ToolExecute {
		return cmp.Or(call.Command, call.Title)
	}
	return call.Command
}

// title names a call by what it does. The agent's own title is the last resort, since it may
// be missing or say something else.
func (s *scope) title(call *acp.ToolCall) string {
	if command := shownCommand(call); command != "" {
		// A line break starts another command, so it must not pass for a space.
		return phrase.Title("Run: " + strings.ReplaceAll(strings.TrimSpace(s.files.ToUser(command)), "\n", " ↵ "))
	}
	verb := map[acp.ToolKind]string{acp.ToolRead: "Read", acp.ToolEdit: "Edit", acp.ToolDelete: "Delete", acp.ToolMove: "Move"}[call.Kind]
	if paths := s.shortPaths(call); verb != "" && len(paths) > 0 {
		return phrase.Title(verb + ": " + strings.Join(paths, ", "))
	}
	return phrase.Title(s.files.ToUser(cmp.Or(call.Title, call.Name, "Use a tool of kind "+string(call.Kind))))
}

// detail shows what a call is about: its command and its diffs, else its arguments.
func (s *scope) detail(call *acp.ToolCall) string {
	var parts []string
	if command := shownCommand(call); command != "" {
		parts = append(parts, s.files.ToUser(command))
	}
	for _, d := range call.Diffs {
		name := filepath.ToSlash(s.shortPath(d.Path))
		parts = append(parts, text.Unified(name, name, d.Old, d.New))
	}
	detail := cmp.Or(strings.Join(parts, "\n"), s.files.ToUser(string(call.Input)))
	if len(detail) > maxDetail {
		return phrase.Prefix(detail, maxDetail) + "\n(cut: the rest is not shown)"
	}
	return detail
}

// shortPath gives a path of the agent's as the user would write it.
func (s *scope) shortPath(path string) string {
	path = s.files.ToUser(path)
	if rel, ok := paths.Rel(s.files.Dir(), path); ok {
		return rel
	}
	return filepath.Clean(path)
}

func (s *scope) shortPaths(call *acp.ToolCall) []string {
	var paths []string
	for _, path := range call.Paths() {
		if path = s.shortPath(path); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// grant notes an allowed call, so that the request that carries it out is not asked about again.
func (s *scope) grant(call *acp.ToolCall) {
	g := &s.grants
	g.mu.Lock()
	defer g.mu.Unlock()
	if command := shownCommand(call); command != "" {
		g.commands = append(g.commands, command)
	} else if (act{kind: call.Kind}).edits() {
		g.files = append(g.files, s.shortPaths(call)...)
	}
}

// grants holds what was allowed in one turn.
type grants struct {
	mu       sync.Mutex
	files    []string
	commands []string
}

func (g *grants) hasFile(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.files, path)
}

// takeCommand uses up the permission to run a command once.
func (g *grants) takeCommand(line string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.commands, line)
	if i >= 0 {
		g.commands = slices.Delete(g.commands, i, i+1)
	}
	return i >= 0
}
