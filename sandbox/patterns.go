package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Patterns is a set of globs over paths below a directory. The zero value
// matches nothing.
//
// As in a .gitignore file, a glob with no slash but a final one matches at any
// depth, any other is anchored at the directory, and a match covers all that
// lies below it. Case is ignored, because many file systems ignore it.
type Patterns struct {
	globs []string
}

// NewPatterns compiles globs such as "*.pem", "secrets/**" and "/build".
func NewPatterns(globs ...string) (Patterns, error) {
	var p Patterns
	for _, given := range globs {
		glob := strings.ToLower(strings.TrimRight(given, "/"))
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		parts := strings.Split(glob, "/")
		switch {
		case strings.HasPrefix(given, "!"):
			return Patterns{}, fmt.Errorf(`pattern %q: exceptions are not supported; write \! if the name starts with that character`, given)
		case slices.Contains(parts, ""), slices.Contains(parts, "."), slices.Contains(parts, ".."), parts[0] == "~", !doublestar.ValidatePattern(glob):
			return Patterns{}, fmt.Errorf(`pattern %q is not a glob within the workspace, such as "*.pem" or "secrets/**"`, given)
		}
		p.globs = append(p.globs, strings.TrimSuffix(glob, "/**")+"/**")
	}
	return p, nil
}

// Match reports whether a glob matches the slash-separated relative path or
// one of its parents.
func (p Patterns) Match(rel string) bool {
	if len(p.globs) == 0 {
		return false
	}
	rel = strings.ToLower(rel)
	return slices.ContainsFunc(p.globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, rel)
	})
}
