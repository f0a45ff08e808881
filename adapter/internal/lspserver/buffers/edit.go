package buffers

import (
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
)

// Why an edit is held or unconfirmed.
const (
	reasonOnDemand   = "this editor takes edits only when you apply them"
	reasonTyping     = "you were still typing in the file"
	reasonCompleting = "a completion was open in the file"
	reasonStopped    = "the edit was stopped before it was sent"
	reasonRefused    = "the editor refused the edit"
	reasonNotReading = "the editor is not responding"
	reasonQuit       = "the editor has quit"
	reasonUnseen     = "the editor has not confirmed the edit"
	reasonEarlier    = "the editor has not confirmed an earlier edit"
)

// An editState says how far an edit has come. Only a change from the editor leads to seen.
//
//	drafted -> sent -> seen, overdue or dropped;  overdue -> seen or dropped
type editState int

const (
	drafted editState = iota
	sent              // its delivery waits for it
	overdue           // it was reported as unconfirmed, and may yet come
	seen              // the buffer has held its text, if only for a moment
	dropped           // it can no longer come back as it was sent
)

// An edit is one attempt to change a buffer. The store's lock guards its state.
type edit struct {
	state         editState
	before, after string
	revision      int // of the buffer, when it held before
	version       int32
}

func (e *edit) applied() editor.Edited {
	return editor.Edited{State: change.Applied, Before: e.before, After: e.after}
}

func (e *edit) unconfirmed() editor.Edited {
	return editor.Edited{State: change.Unconfirmed, Reason: reasonUnseen, Before: e.before, After: e.after}
}

func held(reason string) editor.Edited { return editor.Edited{State: change.Held, Reason: reason} }

// Overdue takes note of the edits that are unconfirmed now. The result waits for them, and reports whether
// there were any and all have come. It is for an editor that reports changes only once its command has returned.
func (s *Store) Overdue() (await func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var edits []*edit
	for _, b := range s.buffers {
		if e := b.expected(); e != nil && e.state == overdue {
			edits = append(edits, e)
		}
	}
	return func() bool {
		return len(edits) > 0 && s.awaitFor(s.client.Context(), s.timing.Confirm, func() bool {
			return !slices.ContainsFunc(edits, func(e *edit) bool { return e.state != seen })
		})
	}
}
