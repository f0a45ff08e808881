package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// Interrupted reports whether Recover has work for the session with this state
// directory, provided that no bridge is running a turn in it.
func Interrupted(stateDir string) bool {
	r := recordsIn(stateDir)
	return r.has(journalRecord) || r.has(turnRecord)
}

// Recover deals with what a bridge left when it died. It finishes the disk's
// part of an apply and holds the buffers' part, and it holds the work of a turn.
func (w *Workspace) Recover(ctx context.Context) (Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.turn != nil {
		return Report{}, nil
	}
	return w.recover(ctx)
}

func (w *Workspace) recover(ctx context.Context) (report Report, err error) {
	switch {
	case w.records.has(journalRecord):
		report, err = w.recoverApply(ctx)
	case w.records.has(turnRecord):
		report, err = w.recoverTurn(ctx, true)
	default:
		return report, nil
	}
	if err != nil {
		return report, fmt.Errorf("cannot recover the session's interrupted work: %w", err)
	}
	entries, _ := os.ReadDir(string(w.records))
	for _, entry := range entries {
		if sandbox.IsTemp(entry.Name()) {
			err = errors.Join(err, w.records.remove(entry.Name()))
		}
	}
	return report, err
}

func (w *Workspace) recoverApply(ctx context.Context) (Report, error) {
	planned, err := w.records.load(journalRecord)
	if err != nil {
		return Report{}, err
	}
	files, err := w.openFiles()
	if err != nil {
		return Report{}, err
	}
	defer files.close()
	p := &plan{files: files, finishing: true}
	var changes []*change
	for _, stored := range planned.Changes {
		s := &step{change: stored.change(), before: stored.Base, after: stored.Result, target: stored.Target}
		if s.Target = ""; files.root != nil {
			s.temp = string(stored.Temp)
		}
		switch {
		case s.target == ToBuffer:
			s.set(Held, "the bridge ended while it was editing the buffer")
		case files.root == nil || !paths.Within(files.top, s.Path):
			s.set(Held, "it lies outside the workspace")
		case s.temp != "":
			p.restage(s)
		}
		p.steps, changes = append(p.steps, s), append(changes, s.change)
	}
	unlock := w.lockDisk(ctx)
	failed := w.commit(p)
	for _, s := range p.steps {
		if s.before == s.after { // done before the crash, and still to be undone
			s.before, s.after = s.Base, s.Result
		}
	}
	if failed != nil {
		w.putBackFiles(p)
		holdRest(changes, heldWith(w.display(failed.Path)))
	}
	unlock()
	err = w.conclude(p, planned, application{undoing: planned.Undoing, continues: planned.Continues, settled: func() error {
		if planned.Undoing {
			return nil
		}
		if err := w.records.updateHeld(changes); err != nil || !w.records.has(turnRecord) {
			return err
		}
		_, err := w.recoverTurn(ctx, false)
		return err
	}})
	slices.SortFunc(changes, comparePaths)
	if failed != nil && !planned.Undoing {
		return w.report(changes, []string{"An apply was cut short and could not be finished, so its changes are held."}), err
	}
	if planned.Undoing {
		return w.undoReport(changes, []string{"An undo was cut short, and has now been finished on the disk."}), err
	}
	return w.report(changes, []string{"An apply was cut short, and has now been finished on the disk."}), err
}

// restage writes a staged file again, since a crash may have cut it short.
func (p *plan) restage(s *step) {
	if c, _ := disk.Read(p.files.root, s.temp); c != s.after {
		if now, _ := p.files.read(s.Path); now != s.after {
			p.stage(s)
		}
	}
}

// recoverTurn ends the turn of a dead bridge, and holds its work if that is wanted.
func (w *Workspace) recoverTurn(ctx context.Context, wanted bool) (report Report, err error) {
	rec, err := w.records.load(turnRecord)
	if err != nil {
		rec.Root = disk.Raw(w.top) // the record was cut short
	}
	m := w.mirror
	if m == nil || m.Source != string(rec.Root) {
		if m, err = w.claim(ctx, string(rec.Root)); err != nil {
			return report, err
		}
		defer func() { err = cmp.Or(err, m.Close()) }()
		if w.moved != nil {
			m.Source = w.moved(m.Source)
		}
	}
	if (!m.InTurn() || m.Damaged()) && wanted {
		report.Notes = []string{"The mirror of the interrupted turn is gone, and with it any changes that the agent had made."}
	} else if wanted {
		held, err := w.records.held()
		if err != nil {
			return report, err
		}
		changes, notes, err := w.collect(ctx, m)
		if err != nil {
			return report, err
		}
		changes = slices.DeleteFunc(changes, isDiscarded)
		all := w.stack(m, held, changes)
		w.hold(all, "the bridge ended during the turn")
		if err := w.records.updateHeld(all); err != nil {
			return report, err
		}
		report = w.report(slices.DeleteFunc(all, func(c *change) bool { return !c.isHeld() }), notes)
	}
	return report, cmp.Or(w.records.remove(turnRecord), m.Done())
}
