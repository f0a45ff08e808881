package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// Interrupted reports whether Recover has work for the session with this state
// directory, provided that no bridge is running a turn in it.
func Interrupted(stateDir string) bool {
	r := records{dir: filepath.Join(stateDir, recordsDir)}
	return r.has(journalRecord) || r.has(turnRecord)
}

// StartTurn records that an agent is at work until EndTurn: in a copy of root, or if that is empty in the
// workspace itself. Without a number, the turn follows the last that changed anything.
// It does not flush: a mirror or a checkpoint does not outlast a power cut either.
func (l *Ledger) StartTurn(number int, root string) error {
	l.setTurn(number)
	rec := record{Format: recordFormat, Turn: l.turn, Root: disk.Raw(root)}
	data, err := json.Marshal(rec)
	if err = cmp.Or(err, os.MkdirAll(l.records.dir, 0o700)); err != nil {
		return err
	}
	return os.WriteFile(l.records.path(turnRecord), data, 0o600)
}

func (l *Ledger) setTurn(number int) {
	if l.turn = number; number == 0 {
		l.turn = l.records.newest().At + 1
	}
}

// InTurn reports whether a turn has started and not ended.
func (l *Ledger) InTurn() bool { return l.records.has(turnRecord) }

// EndTurn records that the turn's changes are applied, held or discarded.
func (l *Ledger) EndTurn() error {
	defer l.prune()
	return l.records.remove(turnRecord)
}

// A TurnEnder ends the turn that a dead bridge ran for root, and holds its work if that is wanted.
type TurnEnder func(ctx context.Context, root string, wanted bool) (change.Report, error)

// Recover deals with what a bridge left when it died. It finishes the disk's part
// of an apply and holds the buffers' part, and it has a turn that was running ended.
func (l *Ledger) Recover(ctx context.Context, endTurn TurnEnder) (report change.Report, err error) {
	if !l.records.has(journalRecord) && !l.InTurn() {
		return report, nil
	}
	if l.InTurn() {
		rec, _ := l.records.load(turnRecord) // which the crash may have cut short
		l.setTurn(rec.Turn)
	}
	if l.records.has(journalRecord) {
		report, err = l.recoverApply(ctx, endTurn)
	}
	if err == nil && l.InTurn() { // in the direct view, an apply is only one step of a turn
		report, err = endTurn(ctx, l.turnRoot(), true)
	}
	if err != nil {
		return report, fmt.Errorf("cannot recover the session's interrupted work: %w", err)
	}
	entries, _ := os.ReadDir(l.records.dir)
	for _, entry := range entries {
		if sandbox.IsTemp(entry.Name()) {
			err = errors.Join(err, l.records.remove(entry.Name()))
		}
	}
	return report, err
}

func (l *Ledger) turnRoot() string {
	rec, _ := l.records.load(turnRecord) // which the crash may have cut short
	return cmp.Or(string(rec.Root), l.top)
}

func (l *Ledger) recoverApply(ctx context.Context, endTurn TurnEnder) (change.Report, error) {
	planned, err := l.records.load(journalRecord)
	if err != nil {
		return change.Report{}, err
	}
	changes, errChanges := l.records.read(planned.Changes)
	rest, errRest := l.records.read(planned.Rest)
	if err := cmp.Or(errChanges, errRest); err != nil {
		return change.Report{}, err
	}
	files, err := l.OpenFiles()
	if err != nil {
		return change.Report{}, err
	}
	defer files.Close()
	p := &plan{files: files, finishing: true, git: planned.Git, ignored: planned.Ignored, action: planned.Action}
	p.ignored.Set(change.Undecided, change.Reason{})
	for i, c := range changes {
		s := &step{Change: c, before: c.Base, after: c.Result, target: c.Target}
		if s.Target = ""; files.root != nil {
			s.temp = string(planned.Changes[i].Temp)
		}
		switch {
		case s.target == change.ToBuffer:
			s.Hold("the bridge ended while it was editing the buffer")
		case files.root == nil || !paths.Within(files.top, s.Path):
			s.Hold("it lies outside the workspace")
		case s.temp != "":
			p.restage(s)
		}
		p.steps = append(p.steps, s)
	}
	b := Batch{changes, planned.Git, planned.Ignored}
	failed := l.finishWrites(ctx, p)
	b.HoldRest(change.HeldWith(failed))
	err = l.closeJournal(p, b, planned, Application{entry: planned, Decided: func() error {
		if p.reverses() {
			return nil
		}
		if err := l.storeShare(share{Batch: b, held: planned, rest: Batch{Files: rest}.ByPath()}, nil); err != nil || !l.InTurn() {
			return err
		}
		_, err := endTurn(ctx, l.turnRoot(), false)
		return err
	}})
	slices.SortFunc(changes, ComparePaths)
	switch {
	case planned.Action == change.ActionRedo:
		return l.redoReport(b, []string{"A redo was cut short, and has now been finished on the disk."}), err
	case planned.Action == change.ActionUndo:
		return l.undoReport(b, planned.Git.Change().Reverse(), []string{"An undo was cut short, and has now been finished on the disk."}), err
	case failed != "":
		return l.Report(b, []string{"An apply was cut short and could not be finished, so its changes are held."}), err
	}
	return l.Report(b, []string{"An apply was cut short, and has now been finished on the disk."}), err
}

// finishWrites does the rest of a plan on the disk and in git. If it cannot, it returns the name of what failed.
// Once a file has been written the user may have built on it, so then only git itself is held if it conflicts.
func (l *Ledger) finishWrites(ctx context.Context, p *plan) (failed string) {
	defer l.lockDisk(ctx)()
	isWritten := func(s *step) bool {
		now, _ := p.files.Read(s.Path)
		return s.target == change.ToDisk && now != s.before
	}
	if err := l.gitStore.Check(ctx, p.git.Change()); err != nil && !p.git.Edits.Incidental() && !slices.ContainsFunc(p.steps, isWritten) {
		l.gitStore.Unlock(p.git.Edits)
		p.git.refuse(err)
		if l.moveIgnored(p) { // which finds those that had moved already
			l.putBackIgnored(p)
		}
		return gitName
	}
	l.moveIgnored(p) // if it fails, only they are held
	stopped := l.commit(p)
	for _, s := range p.steps {
		if s.before == s.after { // done before the crash, and still to be undone
			s.before, s.after = s.Base, s.Result
		}
	}
	if stopped != nil {
		l.putBackFiles(p)
		l.putBackIgnored(p)
		l.gitStore.Unlock(p.git.Change())
		return l.display(stopped.Path)
	}
	l.applyGit(ctx, p.git)
	return ""
}

// restage writes a staged file again, since a crash may have cut it short.
func (p *plan) restage(s *step) {
	if c, _ := disk.Read(p.files.root, s.temp); c != s.after {
		if now, _ := p.files.Read(s.Path); now != s.after {
			p.stage(s)
		}
	}
}
