package lspserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/review"
	"acpbridge/adapter/internal/paths"
)

// A page is a document that the server has shown. It does not change once it is written.
type page struct {
	turn       *conversation.Turn
	path, text string
	review     *review.Page // if it is of changes; then its text may move on
}

// pages owns this server's directory in the cache, and the pages in it. It is safe for concurrent use.
type pages struct {
	dir string

	mu    sync.Mutex
	shown []*page
}

func newPages(parent string) *pages {
	return &pages{dir: filepath.Join(parent, rand.Text()[:8])}
}

// write puts a page in a new file, since not every editor reloads one. The pattern of its name takes a number.
func (ps *pages) write(pattern string, p *page) error {
	ps.mu.Lock()
	p.path = filepath.Join(ps.dir, fmt.Sprintf(pattern, len(ps.shown)+1))
	ps.shown = append(ps.shown, p)
	ps.mu.Unlock()
	return errors.Join(os.MkdirAll(ps.dir, 0o700), os.WriteFile(p.path, []byte(p.text), 0o600))
}

// includes reports whether a buffer holds a page that some server has shown.
func (ps *pages) includes(b buffers.Info) bool {
	return !b.Untitled && paths.Within(filepath.Dir(ps.dir), b.Path)
}

// at returns the page in a file, or nil.
func (ps *pages) at(path string) *page { return ps.last(func(p *page) bool { return p.path == path }) }

func (ps *pages) last(fits func(*page) bool) *page {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range slices.Backward(ps.shown) {
		if fits(p) {
			return p
		}
	}
	return nil
}

// pageLife is how long the pages of a server that was killed are kept.
const pageLife = 7 * 24 * time.Hour

// remove removes the pages. What cannot be removed is left for the next server.
func (ps *pages) remove() {
	_ = os.RemoveAll(ps.dir)
	parent := filepath.Dir(ps.dir)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > pageLife {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
