package chat

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/lspserver/document"
	"acpbridge/adapter/internal/session"
)

// ExpireSoon calls Expire in the background, once the editor has said which documents it has open.
func (s *Set) ExpireSoon() {
	s.Client.Go(func() {
		select {
		case <-s.Client.Context().Done():
		case <-time.After(openPatience):
			s.Expire()
		}
	})
}

// Expire takes the history out of each unused document that shows a deleted session. What the user has written stays,
// and the other sessions are drawn again when it is opened.
func (s *Set) Expire() {
	isGone := func(id string) bool {
		_, err := s.Pool.Summary(id)
		return errors.Is(err, session.ErrUnknownSession)
	}
	dirs, _ := os.ReadDir(s.dir) // There may be none yet.
	for _, dir := range dirs {
		k := load(filepath.Join(s.dir, dir.Name(), keptName))
		if !slices.ContainsFunc(k.Sessions, isGone) {
			continue
		}
		s.mu.Lock() // Meanwhile this editor does not take the home for another's.
		err := homeOf(filepath.Join(s.dir, dir.Name(), k.Place.Name()+document.Suffix)).dropHistory(isGone)
		s.mu.Unlock()
		if err != nil {
			s.Client.Log.Warn("cannot remove a deleted session from its conversation", "error", err)
		}
	}
}

func (h *home) dropHistory(isGone func(session string) bool) error {
	if !h.claim() {
		return nil
	}
	defer h.release()
	k := h.load()
	page := sheet{drawn: k.Drawn, text: k.Text, file: k.File}
	next := page.revise(page.inFile(h.file()), "")
	if err := replaceFile(h.path, []byte(next.text)); err != nil {
		return err
	}
	k.Sessions, k.Drawn, k.Text, k.File = slices.DeleteFunc(k.Sessions, isGone), "", next.text, digest(next.text)
	return h.store(k)
}
