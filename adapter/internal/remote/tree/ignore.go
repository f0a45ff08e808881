package tree

import (
	"os"
	"path"
	"strings"

	"github.com/git-pkgs/gitignore"

	"acpbridge/adapter/internal/workspace/disk"
)

// Ignore holds the ignore rules that are not in the tree's own .gitignore files.
type Ignore struct {
	Dir   string // where the tree lies in its repository, or ""
	Files []IgnoreFile
}

// An IgnoreFile has the patterns for a directory of the repository.
type IgnoreFile struct{ Dir, Patterns string }

// Matcher returns a function that tells whether an entry of the tree is ignored, by the
// .gitignore files as they are now.
func (g Ignore) Matcher(base *os.Root, l Layout) func(name string, isDir bool) bool {
	matcher, read := gitignore.New(""), map[string]bool{}
	add := func(dir, patterns string) { matcher.AddPatterns([]byte(strings.TrimPrefix(patterns, "\ufeff")), dir) }
	for _, file := range g.Files {
		add(file.Dir, file.Patterns)
	}
	inRepo := func(name string) string { return strings.TrimPrefix(g.Dir+name[len(l.Tree):], "/") }
	return func(name string, isDir bool) bool {
		if name == l.Tree || l.IsGit(name) {
			return false
		}
		for _, dir := range parents(path.Dir(name)) {
			if !read[dir] && Within(l.Tree, dir) {
				read[dir] = true
				if c, _ := disk.Read(base, dir+"/.gitignore"); c.Type == disk.File {
					add(inRepo(dir), c.Text())
				}
			}
		}
		return matcher.MatchPath(inRepo(name), isDir)
	}
}
