// Package chat keeps each project's conversation document up with its sessions, and sends what the user writes in it.
package chat

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/session"
	"acpbridge/adapter/internal/session/agent"
	"acpbridge/adapter/internal/session/events"
)

// A Pool is what is needed of a [session.Pool]. Any of its methods may wait.
type Pool interface {
	List() ([]session.Summary, []string)
	Summary(id string) (session.Summary, error)
	Events(id string, offset int64) ([]events.Event, int64, error)
	Transcript(id string, offset int64, limit int) (string, int64, error)
	TranscriptPath(id string) string
	Prepare(context.Context, session.Request) (await func(context.Context) error, err error)
	Offer(session.Request) (agent.Info, bool)
}

// Parts are the rest of the server, as the documents need it.
type Parts struct {
	Pool     Pool
	Client   *client.Client
	Buffers  *buffers.Store
	Projects *project.Finder
	Turns    *conversation.List
}

// A Set is an editor's documents, one for each place. It is safe for concurrent use.
type Set struct {
	Parts
	dir string

	mu    sync.Mutex
	chats map[string]*Chat // by path
}

// NewSet returns an empty set, whose files are under dir.
func NewSet(parts Parts, dir string) *Set {
	return &Set{Parts: parts, dir: dir, chats: map[string]*Chat{}}
}

// Includes reports whether a file is the document of some project.
func (s *Set) Includes(path string) bool {
	return strings.HasSuffix(path, document.Suffix) && paths.Within(s.dir, path)
}

// At returns the document in a file, or nil.
func (s *Set) At(path string) *Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chats[path]
}

// All returns the documents that are in use, in no order.
func (s *Set) All() []*Chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.chats))
}

// Of returns the document of a place. It shows nothing, and starts no agent.
func (s *Set) Of(at project.Place) (*Chat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found *Chat
	for _, path := range slices.Sorted(maps.Keys(s.chats)) {
		if c := s.chats[path]; c.Place == at && (found == nil || found.open() == nil && c.open() != nil) {
			found = c
		}
	}
	if found != nil {
		return found, nil
	}
	home, err := claimHome(s.dir, at)
	if err != nil {
		return nil, err
	}
	c := s.add(home, at)
	for _, b := range s.Buffers.All() {
		if b.Path == c.Path { // It was opened when its project was not known.
			c.didOpen(b.ID)
		}
	}
	return c, nil
}

// DidOpen takes note that the editor has opened a document, which may be one from before this server.
func (s *Set) DidOpen(b buffers.Info) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chats[b.Path]
	if c == nil {
		home := homeOf(b.Path)
		at := home.load().Place
		if at == (project.Place{}) {
			return errors.New("the project of " + filepath.Base(b.Path) + " is not known; open the conversation again")
		}
		c = s.add(home, at)
	}
	c.didOpen(b.ID)
	s.Turns.Visit(c.Place)
	return nil
}

func (s *Set) add(home *home, at project.Place) *Chat {
	c := newChat(&s.Parts, home, at)
	s.chats[c.Path] = c
	if !s.Client.Go(c.follow) {
		home.release()
	}
	return c
}

// Use sends every document's prompts to an agent.
func (s *Set) Use(agent string) {
	for _, c := range s.All() {
		c.restart(func() { c.agent = agent })
	}
}

// Clear starts a new conversation in a place's document, if it has ever had one.
func (s *Set) Clear(at project.Place) error {
	if _, err := os.Stat(homeDir(s.dir, at, 1)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	c, err := s.Of(at)
	if err != nil {
		return err
	}
	return errors.Join(c.Clear(), c.Flush())
}

// DidChange has the documents look at their buffers, one of which may have changed.
func (s *Set) DidChange() {
	for _, c := range s.All() {
		c.didChange()
	}
}

// Save stores what the user has written, for an editor that is about to close a buffer or to kill the server.
func (s *Set) Save() {
	for _, c := range s.All() {
		c.save()
	}
}
