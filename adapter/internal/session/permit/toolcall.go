package permit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"acpbridge/acp"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/turn"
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
	} else if call.UnreadCommand() != "" {
		a.command = &sandbox.Verdict{}
		// Gemini gives its command only as the title. A title can get a call denied, but never allowed.
		if verdict := s.policy.Rules.Line(call.Title); verdict.Decision == sandbox.Denied {
			a.command = &verdict
		}
	}
	a.own = len(call.Paths()) > 0
	for _, path := range call.Paths() {
		a.own = a.own && s.ownDir(path) != ""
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
		return cmp.Or(call.Command, call.Title, call.UnreadCommand())
	}
	return cmp.Or(call.Command, call.UnreadCommand())
}

// isUnread reports whether a call has a command among its arguments that the rules cannot see.
func isUnread(call *acp.ToolCall) bool { return call.UnreadCommand() != "" && call.Input != nil }

// question asks whether a call may go ahead.
func (s *scope) question(call *acp.ToolCall) turn.Question {
	q := turn.Question{Title: s.title(call), Detail: s.detail(call)}
	if command := cmp.Or(call.Command, call.UnreadCommand()); command != "" {
		// The same line in another directory is another command.
		var in struct{ Cwd, Workdir, Directory any }
		_ = json.Unmarshal(call.Input, &in)
		q.Kind, q.Grant = turn.CommandQuestion, digest(s.files.ToUser(fmt.Sprintf("%s\x00%v", command, in)))
		if call.Command == "" && strings.HasSuffix(call.Title, "…") {
			q.Grant = "" // Other commands begin the same.
		}
	}
	return q
}

// digest stands for a command, which may be long or hold a secret.
func digest(command string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(command))) }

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

// detail shows what a call is about: its command and its diffs, else its arguments or its text. A command is never cut.
func (s *scope) detail(call *acp.ToolCall) string {
	command := s.files.ToUser(shownCommand(call))
	if isUnread(call) {
		command = "This command is unchecked: the bridge cannot read it, so no rule has seen it.\n" + s.files.ToUser(call.UnreadCommand())
	}
	var diffs []string
	for _, d := range call.Diffs {
		if name := filepath.ToSlash(s.shortPath(d.Path)); d.Patch != "" {
			diffs = append(diffs, s.files.ToUser(d.Patch))
		} else if d.Old != d.New {
			diffs = append(diffs, text.Unified(name, name, d.Old, d.New))
		}
	}
	rest := strings.Join(diffs, "\n")
	if command == "" && rest == "" {
		rest = s.files.ToUser(cmp.Or(string(call.Input), call.Output))
	}
	if len(rest) > maxDetail {
		rest = phrase.Prefix(rest, maxDetail) + "\n(cut: the rest is not shown)"
	}
	if command != "" && rest != "" {
		return command + "\n" + rest
	}
	return command + rest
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
