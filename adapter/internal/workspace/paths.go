package workspace

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// A layout says where the covered directory is, for each who looks at it.
type layout struct {
	root   string   // for the user
	mirror string   // for the bridge, or "" if there is no copy
	agent  string   // for the agent: one of the two
	shared []string // relative directories that are not in the copy
}

// home returns the directory that holds the agent's version of a relative path.
func (l *layout) home(name string) string {
	if l.mirror == "" || under(l.shared, name) {
		return l.root
	}
	return l.mirror
}

// name returns an absolute path, by either root, as a relative one.
func (l *layout) name(abs string) (string, bool) {
	if name, ok := paths.Rel(l.mirror, abs); ok {
		return name, true
	}
	return paths.Rel(l.root, abs)
}

// under reports whether a relative path is one of dirs or lies in one.
func under(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(name, dir)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// name returns a real path as the policy knows it.
func (w *Workspace) name(abs string) string {
	name, _ := paths.Rel(w.policy.Top, abs)
	return name
}

// display returns a real path as reports give it.
func (w *Workspace) display(abs string) string {
	name, _ := paths.Rel(w.opts.Dir, abs)
	return name
}

// resolve returns the real path of the file that the agent reaches by the given
// one, which is real, in the mirror, or relative to Dir. A link may lead from
// the mirror to the workspace and back, so each hop is looked at anew.
func (w *Workspace) resolve(l *layout, given string) (string, error) {
	fail := func(err error) (string, error) { return "", &fs.PathError{Op: "open", Path: given, Err: err} }
	at := given
	if !filepath.IsAbs(at) {
		at = filepath.Join(w.opts.Dir, at)
	}
	for range 8 {
		name, ok := l.name(at)
		abs := filepath.Join(l.root, name)
		if ok = ok && (w.opts.File == "" || abs == w.opts.File || paths.Within(l.mirror, at)); ok {
			if name != "." && w.policy.Conceals(w.name(abs)) {
				return fail(sandbox.ErrHidden)
			}
			at = filepath.Join(l.home(name), name)
		}
		next, err := sandbox.RealPath(at)
		switch {
		case err != nil:
			return "", err
		case next == at && ok:
			return abs, nil
		case next == at:
			return fail(sandbox.ErrOutside)
		}
		at = next
	}
	return fail(sandbox.ErrOutside)
}

// A Place says what a path means for a permission.
type Place int

// The places.
const (
	Inside    Place = iota
	Outside         // also a path that cannot be resolved
	Sensitive       // under .git, the bridge's or an agent's settings, or executed on sight
	Hidden
)

// Locate says where a path lies. It may be real, the agent's, or relative to Dir.
func (w *Workspace) Locate(path string) Place {
	abs, err := w.resolve(w.layout.Load(), path)
	switch {
	case isHidden(err):
		return Hidden
	case err != nil:
		return Outside
	case isProtected(w.name(abs)) || isExecuted(w.name(abs)):
		return Sensitive
	}
	return Inside
}

// AgentDir confines a working directory, and returns it as the agent's processes see it.
func (w *Workspace) AgentDir(path string) (string, error) {
	l := w.layout.Load()
	if w.opts.File != "" && (path == "" || filepath.Clean(path) == w.opts.Dir) {
		return l.agent, nil
	}
	abs, err := w.resolve(l, path)
	if err != nil {
		return "", err
	}
	name, _ := paths.Rel(l.root, abs)
	return filepath.Join(l.agent, name), nil
}

// isProtected reports whether changes to a relative path are never applied.
func isProtected(name string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(name), "/"), func(part string) bool {
		part = strings.TrimRight(part, ". ") // which Windows drops, as it takes git~1 for .git
		return part == ".git" || part == "git~1" || part == ".acp-bridge.toml"
	})
}

// isExecuted reports whether shells, editors, git or agents run what is at a
// relative path without being asked to.
func isExecuted(name string) bool {
	for name = strings.ToLower(name); name != "." && name != "/"; name = path.Dir(name) {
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

// ToAgent turns the real paths in a text into those that the agent works with.
func (w *Workspace) ToAgent(s string) string {
	l := w.layout.Load()
	switch {
	case w.opts.Direct:
		return s
	case w.opts.File != "":
		return replacePath(resolveMentions(s, w.opts.File, w.opts.Home), w.opts.File, filepath.Join(l.agent, filepath.Base(w.opts.File)))
	}
	return replacePath(resolveMentions(s, l.root, w.opts.Home), l.root, l.agent)
}

// ToUser turns the mirror's paths in a text into real ones.
func (w *Workspace) ToUser(s string) string {
	l := w.layout.Load()
	return replacePath(s, l.mirror, l.root)
}

// replacePath replaces the path from wherever it is not part of a longer name.
func replacePath(s, from, to string) string {
	if from == "" || from == to || !strings.Contains(s, from) {
		return s
	}
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, from)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(strings.TrimPrefix(after, "."))
		if last < utf8.RuneSelf && (inName(last) || last == '.') || inName(next) {
			out.WriteString(from)
		} else {
			out.WriteString(to)
		}
		s = after
	}
}
