package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// ToAgent turns the real paths in a text into those that the agent works with.
func (w *Workspace) ToAgent(s string) string {
	l := w.scope.layout.Load()
	switch {
	case l.mirror == "":
		return s
	case w.scope.file != "":
		return paths.Replace(resolveMentions(s, w.scope.file, w.scope.home), w.scope.file, l.forAgent(filepath.Base(w.scope.file)))
	}
	return paths.Replace(resolveMentions(s, l.root, w.scope.home), l.root, l.agent)
}

// Briefing returns what an agent should be told of its place at the start of a conversation, or "".
func (w *Workspace) Briefing() string {
	if l := w.scope.layout.Load(); l.agent == l.root || w.scope.file != "" {
		return ""
	}
	return "Your working directory is a copy of the user's project, and what you change in it is carried over when your turn ends. " +
		"A server that the user runs shows the project as it was."
}

// ToUser turns the mirror's paths in a text into real ones.
func (w *Workspace) ToUser(s string) string {
	l := w.scope.layout.Load()
	return paths.Replace(l.translation.ToReal(s), l.far, l.root)
}

// pathStart matches the start of an absolute path, or of one in the home directory.
var pathStart = lazy.Regexp(`(?:^|[^\pL\pN_./\\~-]|file://(?:localhost)?)(/|~/|[A-Za-z]:[/\\])`)

// maxName is the longest name that file systems allow.
const maxName = 255

// resolveMentions rewrites each path in a text that reaches root by another way, such as a
// link or another spelling, so that it starts with root itself.
func resolveMentions(s, root, home string) string {
	var out strings.Builder
	done := 0
	for _, match := range pathStart().FindAllStringSubmatchIndex(s, -1) {
		start, end := match[2], match[3]
		if start < done {
			continue
		}
		dir := s[start:end]
		if dir == "~/" {
			dir = home
		}
		if resolved, length := followMention(dir, s[end:], root); resolved != "" {
			out.WriteString(s[done:start] + resolved)
			done = end + length
		}
	}
	return out.String() + s[done:]
}

// followMention follows the names at the start of text from dir until they lead into root. It
// returns the place that they reach, or "", and how much of the text that took.
func followMention(dir, text, root string) (resolved string, length int) {
	for filepath.IsAbs(dir) {
		name := firstName(dir, text[length:])
		if name == "" {
			break
		}
		dir, _ = sandbox.RealPath(filepath.Join(dir, name))
		if length += len(name); paths.Within(root, dir) {
			return dir, length
		}
		if length == len(text) || !os.IsPathSeparator(text[length]) {
			break
		}
		length++
	}
	return "", 0
}

// firstName returns the entry of dir that text starts with, or "". A name may have spaces if a
// separator follows it; the last name of a path ends with the word.
func firstName(dir, text string) string {
	text = text[:min(len(text), maxName)]
	whole, word := text, text
	if i := strings.IndexAny(text, "/\n"+string(filepath.Separator)); i >= 0 {
		whole = text[:i]
	}
	if i := strings.IndexAny(text, "/\\ \t\r\n\"'`,;:?!()[]<>"); i >= 0 {
		word = text[:i]
	}
	for _, name := range []string{whole, strings.TrimSuffix(word, ".")} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && name != "" {
			return name
		}
	}
	return ""
}
