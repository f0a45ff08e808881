package repo

import (
	"path/filepath"
	"runtime"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// A mapping pairs real directories with the ones that stand for them.
type mapping []struct{ Real, Other string }

func (m *mapping) add(realDir, other string) {
	*m = append(*m, struct{ Real, Other string }{realDir, other})
}

// out returns the path that stands for a real one.
func (m mapping) out(path string) string {
	best, longest := path, -1
	for _, pair := range m {
		if rel, ok := paths.Rel(pair.Real, path); ok && len(pair.Real) > longest {
			best, longest = filepath.Join(pair.Other, rel), len(pair.Real)
		}
	}
	return best
}

// back returns the real path that another stands for.
func (m mapping) back(path string) string {
	var reversed mapping
	for _, pair := range m {
		reversed.add(pair.Other, pair.Real)
	}
	return reversed.out(path)
}

// backInText replaces the paths in a message.
func (m mapping) backInText(text string) string {
	for _, pair := range m {
		text = strings.ReplaceAll(text, pair.Other, pair.Real)
	}
	return text
}

// A site is where repositories are: a mirror, or with the zero value the user's
// own. A [Change] names real paths alone, and a site translates them.
type site struct {
	At     mapping // to where the files are
	Seen   mapping // to where git sees them, when it runs there
	NoPush bool

	outline bool // read only the files that say what a git directory is, and not its state
}

func (s site) isMirror() bool { return len(s.At) > 0 }

// resolve returns the real path that a file of the real directory dir names.
func (s site) resolve(dir, target string) string {
	target = filepath.FromSlash(strings.TrimRight(target, "\r\n"))
	if !filepath.IsAbs(target) {
		target = filepath.Join(s.Seen.out(dir), target)
	}
	return s.Seen.back(filepath.Clean(target))
}

// relative is the reverse of resolve, and gives a relative path where there is one.
func (s site) relative(dir, target string) string {
	target = s.Seen.out(target)
	if rel, err := filepath.Rel(s.Seen.out(dir), target); err == nil {
		target = rel
	}
	return filepath.ToSlash(target)
}

const linkPrefix = "gitdir: "

// linkText returns the .git file that ties a work tree to its git directory, as git would write it.
func (s site) linkText(top, gitDir string) string {
	if isLinked(gitDir) {
		return linkPrefix + filepath.ToSlash(s.Seen.out(gitDir)) + "\n"
	}
	return linkPrefix + s.relative(top, gitDir) + "\n"
}

// link returns the git directory that the .git file of a work tree names, or "" if it has no such file.
func (s site) link(top string) string {
	text, _ := s.readText(filepath.Join(s.At.out(top), ".git"))
	target, ok := strings.CutPrefix(text, linkPrefix)
	if !ok {
		return ""
	}
	return resolveLinks(s.resolve(top, target))
}

// isLinked reports whether a git directory is that of a linked work tree.
func isLinked(gitDir string) bool {
	parent := filepath.Dir(gitDir)
	common := filepath.Dir(parent)
	return filepath.Base(parent) == "worktrees" && (filepath.Base(common) == ".git" || exists(filepath.Join(common, "HEAD")))
}

// commonDir returns the directory with the objects, the settings and most refs of a git directory.
func commonDir(gitDir string) string {
	if isLinked(gitDir) {
		return filepath.Dir(filepath.Dir(gitDir))
	}
	return gitDir
}

func resolveLinks(path string) string {
	resolve := filepath.EvalSymlinks
	if runtime.GOOS == "windows" { // where that follows no junction
		resolve = sandbox.RealPath
	}
	if resolved, err := resolve(path); err == nil {
		return resolved
	}
	return path
}

// gitDirsOf returns the git directory of each of the user's work trees.
func gitDirsOf(tops []string) map[string]string {
	dirs := map[string]string{}
	for _, top := range tops {
		if found := git.At(top); found != nil {
			dirs[top] = resolveLinks(found.GitDir)
		}
	}
	return dirs
}

// rootsOf returns the fewest directories that hold all that some git directories need.
func rootsOf(gitDirs map[string]string) map[string]bool {
	roots := map[string]bool{}
	for _, dir := range gitDirs {
		roots[commonDir(dir)] = true
	}
	for inner := range roots {
		for outer := range roots {
			if paths.Within(filepath.Join(outer, "modules"), inner) || paths.Within(filepath.Join(outer, "worktrees"), inner) {
				delete(roots, inner)
			}
		}
	}
	return roots
}
