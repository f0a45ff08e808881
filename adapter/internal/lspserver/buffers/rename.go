package buffers

import (
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
)

// DidRename lets marks and views follow a file, or the files of a directory, to the new name.
// The buffers themselves are closed and opened again by the editor.
func (s *Store) DidRename(p *struct {
	Files []struct{ OldURI, NewURI string }
}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range p.Files {
		for m := range s.marks {
			if rest, ok := strings.CutPrefix(string(m.at.Document), string(IDOf(f.OldURI))); ok && (rest == "" || rest[0] == '/') {
				m.at.Document = IDOf(f.NewURI) + ID(rest)
			}
		}
		s.renames = append(s.renames, rename{FilePath(f.OldURI), FilePath(f.NewURI)})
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

// since returns the renames in the view's directory since it was made. The caller holds the store's lock.
func (v View) since() []rename {
	return slices.DeleteFunc(slices.Clone(v.store.renames[v.renames:]), func(r rename) bool {
		return v.dir == "" || r.to == "" || !paths.Within(v.dir, r.from)
	})
}

// Renamed returns changes under the names that their files have now.
func (v View) Renamed(changes change.Set) change.Set {
	v.store.mu.Lock()
	defer v.store.mu.Unlock()
	changes = slices.Clone(changes)
	for _, r := range v.since() {
		for i, c := range changes {
			if path := filepath.Join(v.dir, c.Path); paths.Within(r.from, path) {
				if rel, err := filepath.Rel(v.dir, r.to+path[len(r.from):]); err == nil {
					changes[i].Path = filepath.ToSlash(rel)
				}
			}
		}
	}
	return changes
}
