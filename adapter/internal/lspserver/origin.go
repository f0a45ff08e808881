package lspserver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/chat"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/lspserver/review"
	"acpbridge/adapter/internal/text"
)

var errNoFile = errors.New("open a file first")

// An origin is where a request comes from.
type origin struct {
	conversation.Scope
	document string // "" if the request does not say
	page     *page
	chat     *chat.Chat // whose document it is
	oldPage  bool       // it is a page that another server showed

	// For a command: the buffer that a turn would be about, as it was when the command came, and the range in it.
	buffer    *buffers.Snapshot
	selection *text.Range
	focus     review.Focus
	drafts    map[*chat.Chat]chat.Draft // for acp.send
}

// originAt returns the origin of a request in a document, which need not be open.
func (s *server) originAt(document string) origin {
	o := origin{document: document}
	b, open := s.buffers.Find(document)
	if !open {
		b.Path = buffers.FilePath(document)
	}
	o.chat = s.chats.At(b.Path)
	switch o.page = s.pages.at(b.Path); {
	case o.chat != nil:
		o.Place = o.chat.Place
	case o.page != nil:
		o.Place, o.Session = o.page.turn.Place, o.page.turn.Session
	case b.Path != "" && !s.isOwn(b):
		o.Place = s.placeOf(b)
	default:
		o.Open, o.oldPage = s.openProjects(), b.Path != ""
	}
	return o
}

// originOf returns the origin of a command. One that names no document is about the only open file, or else about none.
func (s *server) originOf(target *action.Target) origin {
	o := s.originAt(s.documentOf(target))
	o.selection = target.Selection()
	o.focus = s.focusOf(&o, o.selection)
	b, _ := s.buffers.Find(o.document)
	switch files := s.openFiles(); {
	case o.page != nil: // what is asked from a page is a follow-up to it
		asked := s.conversations.Locate(o.page.turn)
		b.ID, o.selection = asked.Document, &asked.Range
	case o.chat != nil:
		b.ID, o.selection = "", nil
	case o.document == "" && len(files) == 1:
		b = files[0]
	}
	o.buffer = s.buffers.Snapshot(b.ID)
	return o
}

// narrow confines an origin to the session that its command names, if it names one.
func (o *origin) narrow(state conversation.State, session string) error {
	if session == "" || session == o.Session {
		return nil
	}
	c := state.Conversation(session)
	if c == nil {
		return fmt.Errorf("this editor has no session %q", session)
	}
	if o.page != nil {
		o.focus = review.Focus{Lines: o.selection}
	}
	o.Scope, o.page, o.oldPage = conversation.Scope{Place: c.Place, Session: c.ID}, nil, false
	return nil
}

// documentOf returns the URI of the document that a command was given in, or "" if it does not say.
func (s *server) documentOf(target *action.Target) string {
	if target.URI != "" || target.File == "" {
		return target.URI
	}
	path := filepath.FromSlash(target.File)
	if rest, ok := strings.CutPrefix(path, "~"+string(filepath.Separator)); ok {
		path = filepath.Join(s.opts.Config.Dirs.Home, rest)
	} else if !filepath.IsAbs(path) {
		dir := target.Cwd
		if !filepath.IsAbs(dir) {
			dir, _ = os.Getwd()
		}
		path = filepath.Join(dir, path)
	}
	named := string(uri.File(path))
	if _, open := s.buffers.Find(named); !open {
		resolved := buffers.RealPath(path)
		for _, b := range s.buffers.All() {
			if b.Path == resolved {
				return string(b.URI)
			}
		}
	}
	return named
}

func (s *server) placeOf(b buffers.Info) project.Place {
	if b.Untitled {
		return project.Place{File: b.Path}
	}
	return s.projects.PlaceOf(b.Path)
}

// isOwn reports whether a buffer has a page or a conversation.
func (s *server) isOwn(b buffers.Info) bool { return s.pages.includes(b) || s.chats.Includes(b.Path) }

// openFiles returns the buffers of the user's own.
func (s *server) openFiles() []buffers.Info {
	return slices.DeleteFunc(s.buffers.All(), s.isOwn)
}

// openProjects returns the directories in which files are open.
func (s *server) openProjects() (places []project.Place) {
	for _, b := range s.openFiles() {
		if at := s.placeOf(b); at.Dir != "" && !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	return places
}

// workplace returns where a command would work, if there can be no doubt.
func (s *server) workplace(o *origin) (project.Place, error) {
	candidates := o.Open
	switch {
	case o.Place != project.Place{}:
		return o.Place, nil
	case o.buffer != nil && !o.oldPage:
		return s.placeOf(o.buffer.Info), nil
	case len(candidates) == 0:
		for _, dir := range s.projects.Folders() {
			candidates = append(candidates, s.projects.PlaceIn(dir))
		}
	}
	switch len(candidates) {
	case 0:
		return project.Place{}, errNoFile
	case 1:
		return candidates[0], nil
	}
	return project.Place{}, conversation.ErrWhichProject
}

// projectNear returns the project of a place. With none, it is that of the cursor, or of the first folder.
func (s *server) projectNear(at project.Place, maxAge time.Duration) *project.Project {
	if at == (project.Place{}) {
		at = s.originAt(string(s.buffers.Cursor().Document)).Place
	}
	if folders := s.projects.Folders(); at == (project.Place{}) && len(folders) > 0 {
		at.Dir = folders[0]
	}
	return s.projects.Project(at, maxAge)
}
