package buffers

import (
	"context"
	"slices"
	"time"

	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/text"
)

// A Rewriter returns what a buffer's text is to become, and the edits that lead there.
type Rewriter func(current string) (after string, edits []text.Edit)

// Rewrite edits a document of the server's own, with the care that an agent's edit gets. Each attempt
// asks anew what the text is to be. The caller makes again what a completion takes back.
func (s *Store) Rewrite(ctx context.Context, id ID, rewrite Rewriter) editor.Edited {
	var to *buffer
	s.with(id, func(b *buffer) { to, b.redrawn, b.history = b, true, nil })
	switch {
	case to == nil:
		return held(unsafeClosed)
	case !s.client.AwaitReader():
		return held(reasonNotReading)
	}
	return (&delivery{store: s, to: to, announce: unannounced, rewrite: rewrite}).run(ctx)
}

// WillPass reports whether what has kept a rewrite from a buffer goes away by itself.
func WillPass(e editor.Edited) bool {
	return slices.Contains([]string{unsafeClosed, reasonTyping, reasonCompleting, reasonStopped, reasonNotReading, reasonQuit, reasonEarlier}, e.Reason)
}

// StopTyping notes that the user has left off in a buffer to give a command, so the next edit need not wait.
func (s *Store) StopTyping(id ID) {
	s.with(id, func(b *buffer) {
		b.typedAt, b.menu = time.Time{}, menuGuess{}
		s.changed.Raise()
	})
}

// plan returns the text that the delivery makes of the current one, and the edits that lead there.
func (d *delivery) plan(current string) (after string, edits []text.Edit, merges bool) {
	if d.rewrite != nil {
		after, edits = d.rewrite(current)
		return after, edits, true
	}
	if after, merges = d.Merged(current); d.store.client.ImpliesEOL {
		after = withFinalNewlineOf(current, after)
	}
	return after, text.Edits(current, after, d.store.client.Encoding), merges
}
