package lspserver

import (
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
)

type renameParams struct {
	Files []struct{ OldURI, NewURI string }
}

// didRename lets turns and answers follow a file, or the files of a directory, to the new name.
// The buffers themselves are closed and opened again by the editor.
func (s *server) didRename(p *renameParams) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range p.Files {
		from, to := string(documentRef{f.OldURI}.id()), string(documentRef{f.NewURI}.id())
		for _, run := range s.runs {
			if rest, ok := strings.CutPrefix(string(run.asked.document), from); ok && (rest == "" || rest[0] == '/') {
				run.asked.document = documentID(to + rest)
			}
		}
		moved := rename{filePath(f.OldURI), filePath(f.NewURI)}
		for _, c := range s.conversations {
			if paths.Within(c.place.dir, moved.from) && moved.to != "" {
				c.renames = append(c.renames, moved)
			}
		}
	}
}

// A rename is one of a file or a directory.
type rename struct{ from, to string }

// formerPath returns the path that a file had before some renames.
func formerPath(path string, renames []rename) string {
	for _, r := range slices.Backward(renames) {
		if paths.Within(r.to, path) {
			path = filepath.Join(r.from, path[len(r.to):])
		}
	}
	return path
}

// renamed returns changes under the names that their files have now.
func (c *conversation) renamed(changes change.Set) change.Set {
	changes = slices.Clone(changes)
	for _, r := range c.renames {
		for i, change := range changes {
			if path := filepath.Join(c.place.dir, change.Path); paths.Within(r.from, path) {
				if rel, err := filepath.Rel(c.place.dir, r.to+path[len(r.from):]); err == nil {
					changes[i].Path = filepath.ToSlash(rel)
				}
			}
		}
	}
	return changes
}
