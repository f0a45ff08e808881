package lspserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// show opens a turn's page or its diff. Nothing else opens a document: one that the user
// does not expect takes the focus, and with it their keystrokes.
func (s *server) show(_ context.Context, args arguments) error {
	what := cmp.Or(args.What, args.words)
	args.words = ""
	s.mu.Lock()
	defer s.mu.Unlock()
	named := func(fits func(*run) bool) *run {
		return latest(s.runs, func(r *run) bool {
			return fits(r) && (args.Turn == 0 || args.Turn == r.number) && (args.Session == "" || args.Session == r.result.Session)
		})
	}
	running, ended := named(func(r *run) bool { return !r.ended() }), named((*run).ended)
	held := latest(s.conversations, func(c *conversation) bool { return c.isNamed(args) && c.awaitsDecision() })
	r := cmp.Or(running, ended)
	lastEditIsHeld := running == nil && held != nil && held.last == ended && ended.action.Result == config.ResultEdit
	switch {
	case what == showChanges || what == "" && lastEditIsHeld:
		return s.showDiff(cmp.Or(held, latest(s.conversations, func(c *conversation) bool { return c.isNamed(args) && c.canUndo() })))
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
	return s.open(name, ".md", snapshot.page())
}

var errNoChanges = errors.New("there are no changes to show")

func (s *server) showDiff(c *conversation) error {
	if c == nil {
		return errNoChanges
	}
	diff, err := s.diff(c)
	if err != nil {
		return err
	}
	return s.open(showChanges, ".diff", diff)
}

// diff returns the changes that a conversation holds, or else those that it last applied.
func (s *server) diff(c *conversation) (diff string, err error) {
	id := c.id
	s.unlocked(func() { diff, _, err = s.opts.Pool.Diff(id) })
	if err != nil || diff == "" {
		return "", cmp.Or(err, errNoChanges)
	}
	if len(c.held) > 0 {
		diff = "# Held: " + oneLine(heldReason(c.held), maxQuotedLine) + "\n# Apply or discard these changes with a code action.\n" + diff
	}
	return diff, nil
}

// open writes a page to a new file, since not every editor reloads one, and has the editor show it.
func (s *server) open(name, extension, page string) error {
	s.count++
	path := filepath.Join(s.scratch, fmt.Sprintf("%s-%d%s", name, s.count, extension))
	if err := errors.Join(os.MkdirAll(s.scratch, 0o700), os.WriteFile(path, []byte(page), 0o600)); err != nil {
		return err
	}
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
