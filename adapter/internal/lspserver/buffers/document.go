package buffers

import (
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"go.lsp.dev/uri"

	"acpbridge/sandbox"
)

// An ID is a URI in canonical form: editors spell one URI in several ways.
type ID string

var localFile = regexp.MustCompile(`(?i)^file://(localhost)?/`)

// local returns a URI without a host that means this machine.
func local(raw string) string { return localFile.ReplaceAllLiteralString(raw, "file:///") }

// IDOf returns the ID of a document, which need not be open.
func IDOf(raw string) ID {
	if u, err := uri.Parse(local(raw)); err == nil {
		return ID(u)
	}
	return ID(raw)
}

// twinID is for a document that the editor opens while it has the same URI open in another spelling.
func twinID(raw string) ID { return ID("twin " + raw) }

// FilePath returns the real path that a URI names, or "" if it names no file.
func FilePath(raw string) string {
	raw = local(raw)
	u, err := uri.ParseStrict(raw)
	if err != nil || !u.IsFile() || u.Path() == "/" {
		return ""
	}
	path := u.FsPath()
	if runtime.GOOS != "windows" {
		if u.Authority() != "" {
			return "" // a file of another machine
		}
		// The library leaves escapes alone that are not UTF-8, and takes /C: for a drive.
		if exact, err := url.Parse(raw); err == nil {
			path = exact.Path
		}
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return RealPath(path)
}

// RealPath resolves the links in a path, if it can.
func RealPath(path string) string {
	if resolved, err := sandbox.RealPath(path); err == nil {
		return resolved
	}
	return path
}

var notInNames = regexp.MustCompile(`[^\pL\pN._-]+`)

// untitledName makes up a file name for a document that is no file.
func untitledName(raw string) string {
	name := strings.Trim(notInNames.ReplaceAllString(raw[strings.LastIndexAny(raw, ":/")+1:], "-"), ".-")
	if name == "" || len(name) > 100 {
		return "untitled"
	}
	return name
}
