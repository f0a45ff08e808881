// Package paths compares absolute paths by their text. It follows no link.
package paths

import (
	"os"
	"path/filepath"
)

// Rel returns path as a slash-separated one from dir, and whether it is dir or lies under it.
func Rel(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return filepath.ToSlash(rel), dir != "" && err == nil && filepath.IsLocal(rel)
}

// Within reports whether path is dir or lies under it.
func Within(dir, path string) bool {
	_, ok := Rel(dir, path)
	return ok
}

// IsPartlyAbsolute reports whether a path has a root and no drive, or a drive and no root, as "/etc" and
// "C:a" do on Windows. Such a path is not absolute, yet it does not start at the working directory.
func IsPartlyAbsolute(path string) bool {
	return path != "" && !filepath.IsAbs(path) && (os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != "")
}

// TooWide reports whether dir is a root or holds the home directory, and so is no project.
func TooWide(dir, home string) bool { return filepath.Dir(dir) == dir || Within(dir, home) }
