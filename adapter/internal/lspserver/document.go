package lspserver

import (
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"

	"go.lsp.dev/uri"
)

// A documentID is a URI in canonical form: editors spell one URI in several ways.
type documentID string

type documentRef struct{ URI string }

var localFile = regexp.MustCompile(`(?i)^file://(localhost)?/`)

// local returns the URI without a host that means this machine.
func (d documentRef) local() string { return localFile.ReplaceAllLiteralString(d.URI, "file:///") }

func (d documentRef) id() documentID {
	if u, err := uri.Parse(d.local()); err == nil {
		return documentID(u)
	}
	return documentID(d.URI)
}

// twinID is for a document that the editor opens while it has the same URI open in another spelling.
func (d documentRef) twinID() documentID { return documentID("twin " + d.URI) }

// idOf returns the key of a document among the buffers.
func (s *server) idOf(d documentRef) documentID {
	if s.buffers[d.twinID()] != nil {
		return d.twinID()
	}
	return d.id()
}

// filePath returns the real path that a URI names, or "" if it names no file.
func filePath(raw string) string {
	raw = documentRef{raw}.local()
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
	return realPath(path)
}

// resolvePaths brings the buffers' paths up to date. Since a buffer was opened,
// its file may have been made or renamed in another case, or a link may have changed.
func (s *server) resolvePaths() {
	var files []*buffer
	s.locked(func() {
		for _, b := range s.buffers {
			if !b.untitled {
				files = append(files, b)
			}
		}
	})
	for _, b := range files {
		path := filePath(string(b.uri))
		s.locked(func() { b.path = path })
	}
}
