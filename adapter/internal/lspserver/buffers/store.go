// Package buffers keeps the documents that are open in the editor, and all that is tied to their text:
// the cursor, marks, diagnostics and the edits on their way. It knows nothing of sessions.
package buffers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/lspserver/async"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// Timing holds how long an edit waits for each thing.
type Timing struct {
	Quiet    time.Duration // a pause in typing
	Patience time.Duration // such a pause to come, over all attempts
	Confirm  time.Duration // the change that shows the edit, and all that is left of one whose caller has given up
}

// A Store is safe for concurrent use. With its lock held it calls only the client, which does not wait.
type Store struct {
	client *client.Client
	timing Timing
	dir    string // under which untitled buffers get their made-up paths

	mu         sync.Mutex
	changed    async.Signal // a buffer has changed, or was saved or closed
	buffers    map[ID]*buffer
	cursor     Location // where the user last was
	marks      map[*Mark]bool
	notices    []Notice
	passages   passages
	renames    []rename
	saved      saveLog
	untitled   int  // numbers such buffers
	catchingUp bool // diagnostics wait for the editor to read
}

// NewStore returns an empty store.
func NewStore(c *client.Client, timing Timing, dir string) *Store {
	return &Store{client: c, timing: timing, dir: dir, buffers: map[ID]*buffer{}, marks: map[*Mark]bool{}}
}

// Info describes a buffer. The zero Info is none.
type Info struct {
	ID       ID
	URI      uri.URI // as the editor spells it
	Path     string  // the real one, which all spellings share; made up if untitled
	Untitled bool
	Language string
}

// A Snapshot is a buffer at one moment.
type Snapshot struct {
	Info
	Content editor.Buffer
	Edited  bool // its text is not the one that it was opened with
}

// Find returns the buffer of a URI.
func (s *Store) Find(document string) (_ Info, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.find(document); b != nil {
		return b.Info, true
	}
	return Info{}, false
}

func (s *Store) find(document string) *buffer {
	return cmp.Or(s.buffers[twinID(document)], s.buffers[IDOf(document)])
}

// All returns the buffers, in no order.
func (s *Store) All() (all []Info) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.buffers {
		all = append(all, b.Info)
	}
	return all
}

// Has reports whether a file is open.
func (s *Store) Has(path string) bool {
	return slices.ContainsFunc(s.All(), func(b Info) bool { return b.Path == path })
}

// Snapshot returns a buffer as it is now, or nil if it is not open.
func (s *Store) Snapshot(id ID) (snapshot *Snapshot) {
	s.with(id, func(b *buffer) { snapshot = &Snapshot{b.Info, b.content(), !b.doc.Equal(b.opened)} })
	return snapshot
}

// Read calls read with a buffer's text, if it is open. Unlike a snapshot it copies nothing, so it suits
// a request that comes at every keystroke. read must not keep the document, change it, or call the store.
func (s *Store) Read(id ID, read func(*text.Document)) { s.with(id, func(b *buffer) { read(b.doc) }) }

func (s *Store) with(id ID, use func(*buffer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buffers[id]; b != nil {
		use(b)
	}
}

func (s *Store) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// holds tests a condition on the store's state.
func (s *Store) holds(cond func() bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cond()
}

func (s *Store) await(ctx context.Context, cond func() bool) bool {
	return s.changed.Await(ctx, &s.mu, cond)
}

func (s *Store) awaitFor(ctx context.Context, limit time.Duration, cond func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.await(ctx, cond)
}
