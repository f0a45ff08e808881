package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"acpbridge/sandbox"
)

// Move tells a session that its workspace is now at dir. Its held changes, what it can undo and
// its later turns follow.
func (p *Pool) Move(id, dir string) error {
	s, rec, err := p.claimStored(id)
	if err != nil {
		return err
	}
	defer p.release(s, nil)
	return p.move(s, rec, dir)
}

func (p *Pool) move(s *session, rec *record, dir string) error {
	dir, err := sandbox.RealPath(dir)
	if err != nil || dir == rec.Dir {
		return err
	}
	if err := cmp.Or(checkRoots(p.opts.Config, rec.Dir, rec.File), checkPlace(p.opts.Config, dir, "")); err != nil {
		return err
	}
	p.closeView(s)
	p.awaitRetirement(s)
	old := rec.Dir
	if rec.Dir = dir; rec.File != "" {
		rec.File = filepath.Join(dir, filepath.Base(rec.File))
	}
	ws, err := p.openStored(rec)
	if err != nil {
		return err
	}
	defer ws.Close()
	if err := ws.Relocate(old); err != nil {
		return fmt.Errorf("cannot move the changes of session %s: %w", rec.ID, err)
	}
	return p.store.save(rec)
}

// gone reports whether the session's directory no longer exists. A loose file needs none.
func (rec *record) gone() bool {
	info, err := os.Stat(rec.Dir)
	return rec.File == "" && (err != nil || !info.IsDir())
}

// checkPresent refuses a session whose directory is gone. The command is the one that would do
// the same at a new place.
func (p *Pool) checkPresent(rec *record, command string) error {
	if !rec.gone() {
		return nil
	}
	return fmt.Errorf("%w %s: it no longer exists. If the project has moved, run `%s %s %s --cwd NEW_DIR`, "+
		"or give the new directory as cwd with the session's next prompt", ErrWorkspace, rec.Dir, p.opts.Program, command, rec.ID)
}
