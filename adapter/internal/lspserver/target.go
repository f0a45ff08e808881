package lspserver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/paths"
)

// A scope is where a command was given, and so which conversations it may act on. The zero scope is anywhere.
type scope struct {
	place        place
	conversation *conversation // named by the command, or by the page that it was given on
	page         *page
	oldPage      bool // it was given on a page that another server showed
}

func (sc scope) has(c *conversation) bool {
	if sc.conversation != nil {
		return c == sc.conversation
	}
	return sc.place == place{} || sc.place == c.place
}

func (sc scope) hasRun(r *run) bool {
	if sc.conversation != nil {
		return r.conversation == sc.conversation
	}
	return sc.place == place{} || sc.place == r.place
}

// documentOf returns the URI of the document that a command was given in, or "" if it does not say.
func (s *server) documentOf(args arguments) string {
	if args.URI != "" || args.File == "" {
		return args.URI
	}
	path := filepath.FromSlash(args.File)
	if rest, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		path = filepath.Join(s.opts.Config.Dirs.Home, rest)
	} else if !filepath.IsAbs(path) {
		dir := args.Cwd
		if !filepath.IsAbs(dir) {
			dir, _ = os.Getwd()
		}
		path = filepath.Join(dir, path)
	}
	named := string(uri.File(path))
	if s.buffers[documentRef{named}.id()] == nil {
		resolved := realPath(path)
		for _, b := range s.buffers {
			if b.path == resolved {
				return string(b.uri)
			}
		}
	}
	return named
}

// scopeOf returns the scope of a command.
func (s *server) scopeOf(args arguments) (scope, error) {
	sc := s.scopeAt(s.documentOf(args))
	if id := cmp.Or(args.Session, args.words); id != "" {
		c := latest(s.conversations, func(c *conversation) bool { return c.id == id })
		if c == nil {
			return scope{}, fmt.Errorf("this editor has no session %q", id)
		}
		if c != sc.conversation {
			sc = scope{place: c.place, conversation: c}
		}
	}
	return sc, nil
}

// scopeAt returns the scope of a document, which need not be open.
func (s *server) scopeAt(document string) scope {
	b := s.buffers[documentRef{document}.id()]
	if b == nil {
		if b = (&buffer{path: filePath(document)}); b.path == "" {
			return scope{}
		}
	}
	if !s.isShown(b) {
		return scope{place: s.placeOf(b)}
	}
	p := s.pages[b.path]
	if p == nil {
		return scope{oldPage: true}
	}
	return scope{place: p.run.place, conversation: p.run.conversation, page: p}
}

var errWhichProject = errors.New("which project? Use a code action, or pass the place")

// narrow returns the conversations in a scope that fit. A command that does not say
// where it was given must not act on one project while the user may be in another.
func (s *server) narrow(sc scope, fits func(*conversation) bool) ([]*conversation, error) {
	found := slices.DeleteFunc(slices.Clone(s.conversations), func(c *conversation) bool { return !sc.has(c) || !fits(c) })
	if sc.place != (place{}) || len(found) == 0 {
		return found, nil
	}
	elsewhere := func(at place) bool { return at != found[0].place }
	if slices.ContainsFunc(found, func(c *conversation) bool { return elsewhere(c.place) }) ||
		slices.ContainsFunc(s.openPlaces(), func(at place) bool { return at.dir != "" && elsewhere(at) }) {
		return nil, errWhichProject
	}
	return found, nil
}

// openFiles returns the buffers that are not pages.
func (s *server) openFiles() (files []*buffer) {
	for _, b := range s.buffers {
		if !s.isShown(b) {
			files = append(files, b)
		}
	}
	return files
}

// openPlaces returns the places in which files are open.
func (s *server) openPlaces() (places []place) {
	for _, b := range s.openFiles() {
		if at := s.placeOf(b); !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	return places
}

// onlyProject returns the project of a command that names no file, if there can be no doubt.
func (s *server) onlyProject() (place, error) {
	projects := slices.DeleteFunc(s.openPlaces(), func(at place) bool { return at.dir == "" })
	if len(projects) == 0 {
		for _, dir := range s.folders {
			projects = append(projects, place{dir: dir})
		}
	}
	switch len(projects) {
	case 0:
		return place{}, errNoFile
	case 1:
		return projects[0], nil
	}
	return place{}, errWhichProject
}

// holder returns the conversation whose held changes a command means.
// Of several, it is the one whose diff is open, or else the one that is not from before this server.
func (s *server) holder(sc scope) (*conversation, error) {
	found, err := s.narrow(sc, func(c *conversation) bool { return len(c.held) > 0 })
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, errNothingHeld)
	}
	found = prefer(found, func(c *conversation) bool { return c.page != nil && !s.isClosed(c.page) })
	found = prefer(found, func(c *conversation) bool { return !c.restored })
	if len(found) > 1 {
		return nil, fmt.Errorf("%d turns hold changes; choose with a code action", len(found))
	}
	return found[0], nil
}

// lastChanger returns the conversation that last applied changes in a scope.
func (s *server) lastChanger(sc scope) (*conversation, error) {
	found, err := s.narrow(sc, func(c *conversation) bool { return c.applied != nil })
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, errNothingToUndo)
	}
	return slices.MaxFunc(found, func(a, b *conversation) int { return a.applied.at.Compare(b.applied.at) }), nil
}

// prefer returns the elements that fit, or all if none does.
func prefer[E any](list []E, fits func(E) bool) []E {
	if kept := slices.DeleteFunc(slices.Clone(list), func(e E) bool { return !fits(e) }); len(kept) > 0 {
		return kept
	}
	return list
}

// covers reports whether a session that works in dir belongs to a place.
func (at place) covers(dir string) bool {
	if at.dir == "" {
		return dir == filepath.Dir(at.file)
	}
	return paths.Within(at.dir, dir)
}

func (at place) name() string { return filepath.Base(at.dir + at.file) }
