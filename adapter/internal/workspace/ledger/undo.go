package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/repo"
)

// CanUndo reports whether anything is applied, and not undone.
func (l *Ledger) CanUndo() bool {
	last, _ := l.lastApplied() // an undo reports the error
	return len(last) > 0
}

// undo takes back a selection of what was applied, and keeps what was done since. If
// that conflicts it undoes nothing, unless the request says how to go on.
func (l *Ledger) undo(ctx context.Context, r review) (change.Report, error) {
	u, err := l.selectUndo(r.Selection)
	if err != nil {
		return change.Report{}, err
	}
	slices.SortStableFunc(u.steps, func(a, b undoStep) int { return cmp.Compare(b.record, a.record) })
	steps := make([]*Change, len(u.steps))
	for i, s := range u.steps {
		steps[i] = s.Change
	}
	applied := stackGit(u.git)
	b := Batch{Sorted(sumLayers(steps, r.Markers)), &Git{Edits: applied.Reverse(), refusal: repo.CheckUnbroken(u.git)}, l.stillKept(u.ignored)}
	if len(b.Ignored) < len(u.ignored) {
		u.notes = append(u.notes, fmt.Sprintf("Ignored files are taken back only for the last %d turns that were applied.", recentTurns))
	}
	if held, _ := l.records.load(heldRecord); r.Turn != 0 && !r.IsPartial() && !held.isEmpty() {
		u.notes = append(u.notes, "The changes of "+turnsName(held.First, held.Turn)+" that are held stay held.")
	}
	notes, err := l.reverse(ctx, b, r, record{Action: change.ActionUndo, First: u.first, Turn: u.last, Takes: u.takes})
	if err == nil {
		err = l.dropUnmerged(b.Files)
	}
	needSaving := l.needSaving(b.Files)
	report := l.undoReport(b, applied, slices.Concat(u.notes, notes, phrase.ListNote("Undone in the editor, and on the disk once you save", needSaving)))
	report.Turn, report.NeedSaving = u.last, needSaving
	return report, err
}

// reverse turns the changes to files round, and applies the batch.
func (l *Ledger) reverse(ctx context.Context, b Batch, r review, entry record) (notes []string, err error) {
	open, beneath := undoLayers(b.Files, r.open)
	turnRound(b.Files)
	err = l.Apply(ctx, b, Application{Editor: r.Editor, Open: open, markers: r.Markers, skipping: r.SkipConflicts, entry: entry})
	if err != nil {
		return nil, err
	}
	return l.reverseBeneath(ctx, beneath, entry)
}

func turnRound(changes []*Change) {
	for _, c := range changes {
		c.Base, c.Result = c.Result, c.Base
	}
}

// needSaving names the files that were undone in their buffers, while the disk still has the change.
func (l *Ledger) needSaving(reversed []*Change) (names []string) {
	files, err := l.OpenFiles()
	if err != nil {
		return nil
	}
	defer files.Close()
	for _, c := range reversed {
		if !c.isInBuffer() {
			continue
		}
		now, _ := files.Read(c.Path)
		if undone, how := mergeOverSpacing(c.Base, now, c.Result); how == Clean && undone.Data != now.Data || c.marked && now.Data != c.Result.Data {
			names = append(names, l.display(c.Path))
		}
	}
	return names
}

// leftOut names the parts of a batch that an undo or a redo could not make.
func (l *Ledger) leftOut(b Batch) (names []string) {
	for _, c := range b.Files {
		if c.IsHeld() {
			names = append(names, l.display(c.Path))
		}
	}
	if b.Git.IsHeld() {
		names = append(names, gitName)
	}
	if b.Ignored.isHeld() {
		names = append(names, ignoredName)
	}
	return names
}

// undoReport describes the changes that were taken back, not their reversal.
func (l *Ledger) undoReport(reversed Batch, applied *repo.Change, notes []string) change.Report {
	turnRound(reversed.Files)
	left := l.leftOut(reversed)
	report := l.Report(Batch{Files: reversed.Files, Ignored: reversed.Ignored}, append(notes, phrase.ListNote("Not undone", left)...))
	report.NotUndone = len(left) > 0
	l.noteMarked(&report, reversed.Files)
	for i := range report.Changes {
		c := &report.Changes[i]
		c.State, c.Reason = afterReversal(c.State, c.Reason, change.Undone, change.Applied)
	}
	var pushed []string
	for _, e := range l.reportGit(&Git{Edits: applied}) {
		if ref, isRemote := strings.CutPrefix(e.Ref, "refs/remotes/"); e.Pushed {
			pushed = append(pushed, ref)
		} else if !isRemote && reversed.Git.Change() != nil {
			e.State, e.Reason = afterReversal(reversed.Git.State, reversed.Git.Reason, change.Undone, change.Applied)
			report.Git = append(report.Git, e)
		}
	}
	if !report.NotUndone || reversed.Git.isApplied() {
		report.Notes = slices.Concat(report.Notes,
			phrase.ListNote("The undone commits are kept in", l.gitStore.Kept(reversed.Git.Change())),
			phrase.ListNote("Undo does not take back what was pushed to", pushed))
	}
	return report
}

// afterReversal returns the state of a change, given that of the attempt to take it from one state to another.
func afterReversal(attempt change.State, reason change.Reason, to, from change.State) (change.State, change.Reason) {
	switch {
	case attempt == change.Applied:
		return to, reason
	case attempt == change.Held && reason.Code == change.WithAnother:
		return from, change.Reason{}
	case attempt == change.Held:
		return from, reason
	}
	return attempt, reason
}
