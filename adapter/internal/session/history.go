package session

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/session/events"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/adapter/internal/session/turn"
	"acpbridge/adapter/internal/workspace"
)

// reading calls use with a session's workspace, and takes no lease. While a turn runs, only the
// numbers of earlier turns and of the whole session can be read.
func (p *Pool) reading(id string, number int, use func(*workspace.Workspace, *store.Record) error) error {
	rec, err := p.loadEnded(id)
	if errors.Is(err, ErrBusy) && rec != nil && !rec.IsFormat1() && number != 0 && number != rec.Turns {
		err = nil
	}
	if err == nil {
		err = checkTurn(rec, number)
	}
	if err != nil {
		return err
	}
	ws, err := p.openStored(rec)
	if err != nil {
		return err
	}
	defer ws.Close()
	return use(ws, rec)
}

// Changes returns a selection of a session's changes, with their hunks. By default those are the held ones,
// or else the ones last applied. If there are neither, the report tells what became of the last ones.
func (p *Pool) Changes(id string, sel change.Selection) (d change.Diff, err error) {
	err = p.reading(id, sel.Turn, func(ws *workspace.Workspace, rec *store.Record) (err error) {
		if d, err = ws.Changes(sel); err != nil || sel.Turn != 0 || sel.Applied || sel.IsPartial() {
			return err
		}
		last := change.Report{Changes: rec.Last.Changes, Git: rec.Last.Git}
		switch {
		case d.Has(change.Held, change.Conflict):
		case d.IsEmpty(), last.Has(change.Applied, change.Unconfirmed) && d.Turn == rec.Turns && !d.CanRedo:
			d.Changes, d.Git = last.Changes, last.Git // It also knows which edits the editor did not confirm.
		case d.Turn != rec.Turns:
			d.Notes = append(d.Notes, "The last turn left no changes. These are an earlier turn's, which undo would take back.")
		}
		if rec.Remote != "" && workspace.Interrupted(p.store.Path(id)) {
			d.Notes = append(d.Notes, "The last turn's work is not among these: it is still on "+rec.Remote+", which cannot be reached.")
		}
		return nil
	})
	return d, err
}

// A Revision is another after each turn of a session, and after each action on its changes, in any bridge.
type Revision = store.Revision

// Revision returns that of a session, at a cost that does not grow with its changes.
func (p *Pool) Revision(id string) (Revision, error) {
	if err := p.store.Find(id); err != nil {
		return Revision{}, err
	}
	return p.store.Revision(id)
}

// Diff is Changes for the default selection, as a unified diff and as a list.
func (p *Pool) Diff(id string) (string, change.Report, error) {
	d, err := p.Changes(id, change.Selection{})
	return d.Text(), d.Report, err
}

// WritePatch writes a selection of a session's changes as git apply takes them.
func (p *Pool) WritePatch(out io.Writer, id string, sel change.Selection) error {
	return p.reading(id, sel.Turn, func(ws *workspace.Workspace, _ *store.Record) error { return ws.WritePatch(out, sel) })
}

// A LoggedTurn is one turn of a session, with its changes as they now stand.
type LoggedTurn struct {
	Turn    int           `json:"turn"`
	Time    time.Time     `json:"time,omitzero"`
	Prompt  string        `json:"prompt"`
	Status  turn.Status   `json:"status"`
	Changes change.Set    `json:"changes,omitempty"`
	Git     change.GitSet `json:"git,omitempty"`
	TooOld  bool          `json:"too_old,omitempty"` // its changes are listed as the turn left them, and cannot be shown or undone
}

// Title returns the start of the prompt as one line, without what an editor has added below it.
func (t *LoggedTurn) Title() string {
	first, _, _ := strings.Cut(strings.TrimSpace(t.Prompt), "\n\n")
	return phrase.Title(first)
}

// Log returns a session's turns, the oldest first.
func (p *Pool) Log(id string) (turns []LoggedTurn, err error) {
	err = p.reading(id, change.WholeSession, func(ws *workspace.Workspace, rec *store.Record) (err error) {
		if turns, err = p.loggedTurns(rec); err != nil {
			return err
		}
		if p.store.Unfinished(rec) {
			turns[len(turns)-1].Status = p.status(rec)
		}
		reports, forgotten, err := ws.Reports()
		for i := range turns {
			t := &turns[i]
			switch report := reports[t.Turn]; {
			case t.Turn <= forgotten:
				t.TooOld = true
			case report.IsEmpty(): // What was held at its end was the work of earlier turns.
				t.Changes = slices.DeleteFunc(t.Changes, func(c change.File) bool { return c.State.IsHeld() })
			default:
				t.Changes, t.Git = report.Changes, report.Git
			}
		}
		return err
	})
	return turns, err
}

// loggedTurns returns the turns as they ended.
func (p *Pool) loggedTurns(rec *store.Record) ([]LoggedTurn, error) {
	turns := make([]LoggedTurn, rec.Turns)
	for i := range turns {
		turns[i] = LoggedTurn{Turn: i + 1, Status: turn.Failed} // if it has no end
	}
	if rec.Turns1 > 0 {
		old := p.store.Turns1(rec.ID)
		for i, t := range old[:min(len(old), rec.Turns1, len(turns))] {
			turns[i].Prompt, turns[i].Status, turns[i].Changes = t.Prompt, turn.Status(t.Status), t.Changes
		}
	}
	for offset := int64(0); ; {
		page, next, err := events.Read(p.store.Events(rec.ID), offset)
		if offset = next; err != nil || len(page) == 0 {
			return turns, err
		}
		for _, e := range page {
			if e.Turn >= 1 && e.Turn <= len(turns) && !e.Background {
				turns[e.Turn-1].observe(e)
			}
		}
	}
}

func (t *LoggedTurn) observe(e events.Event) {
	switch {
	case e.Kind == events.Prompt && t.Time.IsZero():
		t.Time, t.Prompt = e.Time, e.Text
	case e.Kind == events.End:
		t.Status = turn.Status(e.Status)
		for _, c := range e.Changes {
			t.Changes = append(t.Changes, change.File{Path: c.Path, Kind: change.Kind(c.Kind), Added: c.Added, Removed: c.Removed, State: change.State(c.State)})
		}
	}
}
