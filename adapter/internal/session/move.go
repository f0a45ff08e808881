package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"acpbridge/adapter/internal/session/store"
	"acpbridge/sandbox"
)

// Move tells a session that its workspace is now at dir. Its held changes, what it can undo and
// its later turns follow.
func (p *Pool) Move(id, dir string) error {
	s, rec, err := p.acquireStored(id)
	if err != nil {
		return err
	}
	defer p.live.release(s, nil)
	return p.move(s, rec, dir)
}

// followMove prepares a follow-up, whose directory counts as the new place of one that is gone.
func (p *Pool) followMove(s *session, rec *store.Record, dir string) error {
	if isGone(rec) && dir != "" {
		return p.move(s, rec, dir)
	}
	return p.checkPresent(rec, "run PROMPT --session")
}

func (p *Pool) move(s *session, rec *store.Record, dir string) error {
	dir, err := sandbox.RealPath(dir)
	if err != nil || dir == rec.Dir {
		return err
	}
	if err := cmp.Or(checkRoots(p.opts.Config, rec.Dir, rec.File), checkPlace(p.opts.Config, dir, "")); err != nil {
		return err
	}
	p.live.stopWorker(s)
	p.live.awaitStopped(s)
	old := rec.Dir
	if rec.Dir = dir; rec.File != "" {
		rec.File = filepath.Join(dir, filepath.Base(rec.File))
	}
	ws, err := p.openStored(rec)
	if err != nil {
		return err
	}
	defer ws.Close()
	if err := p.migrate(ws, rec); err != nil {
		return err
	}
	if err := ws.Relocate(old); err != nil {
		return fmt.Errorf("cannot move the changes of session %s: %w", rec.ID, err)
	}
	return p.store.Save(rec)
}

// isGone reports whether the session's directory no longer exists. A loose file needs none.
func isGone(rec *store.Record) bool {
	info, err := os.Stat(rec.Dir)
	return rec.File == "" && (err != nil || !info.IsDir())
}

// checkPresent refuses a session whose directory is gone. The command is the one that would do
// the same at a new place.
func (p *Pool) checkPresent(rec *store.Record, command string) error {
	if !isGone(rec) {
		return nil
	}
	return fmt.Errorf("%w %s: it no longer exists. If the project has moved, run `%s %s %s --cwd NEW_DIR`, "+
		"or give the new directory as cwd with the session's next prompt", ErrWorkspace, rec.Dir, p.opts.Program, command, rec.ID)
}
