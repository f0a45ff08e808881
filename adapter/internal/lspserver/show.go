package lspserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/paths"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// What acp.show can show.
const (
	showAnswer   = "answer"
	showChanges  = "changes"
	showProgress = "progress"
)

// A page is a document that the server has shown.
type page struct {
	run        *run
	path, text string
	diff       string // the changes in it, if it is their page

	buffer *buffer // nil until the editor has opened it
	opened string  // its text by then, which is as the editor has decoded it
}

func (s *server) isClosed(p *page) bool { return p.buffer != nil && p.buffer.closed }

func (p *page) isEdited() bool {
	if disk := readFile(p.path); disk.info != nil && !disk.holds(p.text) {
		return true
	}
	return p.buffer != nil && !p.buffer.closed && !p.buffer.doc.Equal(p.opened)
}

// shownDiff returns the diff that the user takes an apply to mean: that of the page that the
// command was given on, or else the last one that is still open. It is "" if there is none.
func (s *server) shownDiff(c *conversation, sc scope) (string, error) {
	p := c.page
	if sc.page != nil && sc.page.diff != "" {
		p = sc.page
	}
	switch {
	case p == nil:
		return "", nil
	case p.isEdited():
		return "", errEditedPage
	case p == sc.page || !s.isClosed(p):
		return p.diff, nil
	}
	return "", nil
}

// show opens a turn's page or its diff. Nothing else opens a document: one that the user
// does not expect takes the focus, and with it their keystrokes.
func (s *server) show(ctx context.Context, args arguments) error {
	what := cmp.Or(args.What, args.words)
	args.words = ""
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitRestored(ctx)
	sc, err := s.scopeOf(args)
	if err != nil {
		return err
	}
	holds := func(c *conversation) bool { return sc.has(c) && c.awaitsDecision() }
	if what == showChanges && !slices.ContainsFunc(s.conversations, holds) {
		s.restoreNow(ctx, sc)
	}
	named := func(fits func(*run) bool) *run {
		return latest(s.runs, func(r *run) bool {
			if args.Turn != 0 {
				return fits(r) && args.Turn == r.number
			}
			return fits(r) && sc.hasRun(r)
		})
	}
	running, ended := named(func(r *run) bool { return !r.ended() }), named((*run).ended)
	held := latest(s.conversations, holds)
	r := cmp.Or(running, ended)
	lastEditIsHeld := running == nil && held != nil && held.last == ended && ended.action.Result == config.ResultEdit
	switch {
	case what == showChanges || what == "" && lastEditIsHeld:
		if held == nil {
			held, _ = s.lastChanger(sc)
		}
		return s.showDiff(held)
	case what == showAnswer:
		r = cmp.Or(ended, running)
	case what != showProgress && what != "":
		return fmt.Errorf("cannot show %q; try answer, changes or progress", what)
	}
	if r == nil {
		return errors.New("there is nothing to show yet")
	}
	snapshot, name := *r, showAnswer
	if !r.ended() {
		snapshot.result, name = r.turn.Result(), showProgress
	}
	return s.open(name, ".md", &page{run: r, text: snapshot.page()})
}

var errNoChanges = errors.New("there are no changes to show")

func (s *server) showDiff(c *conversation) error {
	if c == nil {
		return errNoChanges
	}
	p, err := s.diff(c)
	if err != nil {
		return err
	}
	if len(c.held) > 0 {
		c.page = p
	}
	return s.open(showChanges, ".diff", p)
}

// diff returns a page with the changes that a conversation holds, or else those that it last applied.
func (s *server) diff(c *conversation) (p *page, err error) {
	id, p := c.id, &page{run: c.last}
	s.unlocked(func() { p.diff, _, err = s.opts.Pool.Diff(id) })
	if err != nil || p.diff == "" {
		return p, cmp.Or(err, errNoChanges)
	}
	if p.text = p.diff; len(c.held) > 0 {
		p.text = "# Held: " + oneLine(heldReason(c.held), maxQuotedLine) + "\n# Apply or discard these changes with a code action.\n" + p.diff
	}
	return p, nil
}

// open writes a page to a new file, since not every editor reloads one, and has the editor show it.
func (s *server) open(name, extension string, p *page) error {
	s.count++
	path := filepath.Join(s.scratch, fmt.Sprintf("%s-%d%s", name, s.count, extension))
	if err := errors.Join(os.MkdirAll(s.scratch, 0o700), os.WriteFile(path, []byte(p.text), 0o600)); err != nil {
		return err
	}
	p.path, s.pages[path] = path, p
	s.workers.start(func() {
		ctx, cancel := context.WithTimeout(s.ctx, s.timing.answer)
		defer cancel()
		var result struct{ Success bool }
		params := protocol.ShowDocumentParams{URI: uri.File(path), TakeFocus: new(true)}
		if !s.profile.showDocument || s.call(ctx, protocol.MethodWindowShowDocument, &params, &result) != nil || !result.Success {
			// The path is of no use unless it is whole.
			s.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: protocol.MessageTypeInfo, Message: "acp: open " + path})
		}
	})
	return nil
}

// isShown reports whether a buffer holds a page that some server has shown.
func (s *server) isShown(b *buffer) bool {
	return !b.untitled && paths.Within(filepath.Dir(s.scratch), b.path)
}

// scratchLife is how long the pages of a server that was killed are kept.
const scratchLife = 7 * 24 * time.Hour

// removeScratch removes the pages that were shown. What cannot be removed is left for the next server.
func (s *server) removeScratch() {
	_ = os.RemoveAll(s.scratch)
	parent := filepath.Dir(s.scratch)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > scratchLife {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
