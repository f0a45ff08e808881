package workspace

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/sandbox"
)

// A layout says where the covered directory is, for each who looks at it.
type layout struct {
	root        string // for the user
	mirror      string // for the bridge, or "" if there is no copy
	agent       string // for the agent: one of the two, or far
	far         string // on the agent's machine, with slashes, or "" if that is this one
	translation mirror.Translation
	shared      []string // relative directories that are not in the copy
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

// forAgent returns the agent's path for a relative one.
func (l *layout) forAgent(name string) string {
	if l.far != "" {
		return path.Join(l.far, name)
	}
	return filepath.Join(l.agent, name)
}

// fromFar returns a path in the far mirror as one in the near mirror, and any other as it is.
func (l *layout) fromFar(given string) string {
	if l.far != "" {
		if slashed := strings.ReplaceAll(given, `\`, "/"); under([]string{l.far}, slashed) {
			return l.mirror + given[len(l.far):]
		}
	}
	return given
}

// under reports whether a relative path is one of dirs or lies in one.
func under(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(name, dir)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// name returns a real path as the policy knows it.
func (s *scope) name(abs string) string {
	name, _ := paths.Rel(s.policy.Top, abs)
	return name
}

// display returns a real path as reports give it.
func (s *scope) display(abs string) string {
	name, _ := paths.Rel(s.dir, abs)
	return name
}

// resolve returns the real path of the file that the agent reaches by the given
// one, which is real, in the mirror, or relative to Dir. A link may lead from
// the mirror to the workspace and back, so each hop is looked at anew.
func (s *scope) resolve(l *layout, given string) (string, error) {
	fail := func(err error) (string, error) { return "", &fs.PathError{Op: "open", Path: given, Err: err} }
	at := l.fromFar(given)
	if paths.IsPartlyAbsolute(at) {
		return fail(sandbox.ErrOutside)
	}
	if !filepath.IsAbs(at) {
		at = filepath.Join(s.dir, at)
	}
	for range 8 {
		name, ok := l.name(at)
		abs := filepath.Join(l.root, name)
		if ok = ok && (s.file == "" || abs == s.file || paths.Within(l.mirror, at)); ok {
			if name != "." && s.policy.Conceals(s.name(abs)) {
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
	abs, err := w.scope.resolve(w.scope.layout.Load(), path)
	switch {
	case isHidden(err):
		return Hidden
	case err != nil:
		return Outside
	case isProtected(w.scope.name(abs)) || isExecuted(w.scope.name(abs)):
		return Sensitive
	}
	return Inside
}

// AgentDir confines a working directory, and returns it as the agent's processes see it.
func (w *Workspace) AgentDir(path string) (string, error) {
	l := w.scope.layout.Load()
	if w.scope.file != "" && (path == "" || filepath.Clean(path) == w.scope.dir) {
		return l.agent, nil
	}
	abs, err := w.scope.resolve(l, path)
	if err != nil {
		return "", err
	}
	name, _ := paths.Rel(l.root, abs)
	return l.forAgent(name), nil
}
