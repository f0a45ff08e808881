package buffers

import (
	"context"
	"strings"
	"time"
	"unicode"

	"acpbridge/adapter/internal/text"
)

// awaitCompletion waits until it is worth sending again an edit that was refused for an open completion.
func (s *Store) awaitCompletion(ctx context.Context, b *buffer, e *edit) {
	movedOn := func() bool { return b.movedOn(e) }
	if s.client.MenusTakeBack {
		s.await(ctx, movedOn) // only a change tells the version that the preview led to
	} else {
		s.awaitFor(ctx, s.timing.Quiet, movedOn) // a menu can close without one
	}
}

// A menuGuess says whether a Neovim that does not guard itself may have a completion open. Neovim does not tell,
// but when it starts or steps one, it deletes the word that is being completed and types it again.
type menuGuess struct {
	open    bool
	at      text.Position // of the last change
	deleted string        // what that change deleted, if it inserted nothing
	retyped time.Time
}

// itemTime covers the changes that insert one item, which Neovim may report in two batches.
const itemTime = 300 * time.Millisecond

// typed takes note of a change by the user that is about to be made to doc.
func (g *menuGuess) typed(doc *text.Document, r *text.Range, with string) {
	if r == nil || r.Start.Line != r.End.Line || strings.Contains(with, "\n") {
		*g = menuGuess{}
		return
	}
	endsWord := strings.ContainsFunc(with, func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	switch {
	case r.Start == g.at && g.deleted != "" && strings.HasPrefix(strings.ToLower(with), strings.ToLower(g.deleted)):
		g.open, g.retyped = true, time.Now()
	case r.Start.Line != g.at.Line, endsWord && time.Since(g.retyped) > itemTime:
		g.open = false
	}
	g.at, g.deleted = r.Start, ""
	if with == "" {
		g.deleted = doc.Slice(*r)
	}
}

// endangeredBy reports whether edits may move an open completion down.
// At the next key, Neovim would then delete as many lines as it has moved.
func (g *menuGuess) endangeredBy(edits []text.Edit) bool {
	moved := 0
	for _, e := range edits {
		if e.Range.Start.Compare(g.at) <= 0 {
			moved += strings.Count(e.Text, "\n") - (e.Range.End.Line - e.Range.Start.Line)
		}
	}
	return g.open && moved > 0
}
