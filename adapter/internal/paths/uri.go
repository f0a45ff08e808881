package paths

import (
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"go.lsp.dev/uri"
)

var localFile = regexp.MustCompile(`(?i)^file://(localhost)?/`)

// WithoutLocalhost returns a URI without a host that means this machine.
func WithoutLocalhost(raw string) string { return localFile.ReplaceAllLiteralString(raw, "file:///") }

// OfURI returns the absolute path that a URI names, or "" if it names none on this system.
// A file of another machine has one only on Windows, as a share.
func OfURI(raw string) string {
	raw = WithoutLocalhost(raw)
	u, err := uri.ParseStrict(raw)
	if err != nil || !u.IsFile() {
		return ""
	}
	path := u.FsPath()
	if runtime.GOOS != "windows" {
		if u.Authority() != "" {
			return ""
		}
		// The library leaves escapes alone that are not UTF-8, and takes /C: for a drive.
		if exact, err := url.Parse(raw); err == nil {
			path = exact.Path
		}
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	if hasDrive(path) {
		return strings.ToUpper(path[:1]) + path[1:]
	}
	return path
}
