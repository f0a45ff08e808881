package buffers

import (
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/paths"
	"acpbridge/sandbox"
)

// An ID is a URI in canonical form: editors spell one URI in several ways.
type ID string

// IDOf returns the ID of a document, which need not be open.
func IDOf(raw string) ID {
	if u, err := uri.Parse(paths.WithoutLocalhost(raw)); err == nil {
		return ID(u)
	}
	return ID(raw)
}

// twinID is for a document that the editor opens while it has the same URI open in another spelling.
func twinID(raw string) ID { return ID("twin " + raw) }

// FilePath returns the real path that a URI names, or "" if it names no file.
func FilePath(raw string) string {
	path := paths.OfURI(raw)
	if path == "" || path == "/" {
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

var notInNames = lazy.Regexp(`[^\pL\pN._-]+`)

// untitledName makes up a file name for a document that is no file.
func untitledName(raw string) string {
	name := strings.Trim(notInNames().ReplaceAllString(raw[strings.LastIndexAny(raw, ":/")+1:], "-"), ".-")
	if !filepath.IsLocal(name) || len(name) > 100 { // none, or on Windows a device's
		return "untitled"
	}
	return name
}
