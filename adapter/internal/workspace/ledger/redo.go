package ledger

import (
	"context"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/repo"
)

// lastUndo returns the latest undo that is not redone, and all that it did to files.
// With recent, it looks no further back than to the latest changes of a turn.
func (l *Ledger) lastUndo(recent bool) (undo record, pieces []piece, err error) {
	redone := map[int]bool{}
	for rec, err := range l.records.history(0) {
		switch {
		case err != nil:
			return record{}, nil, err
		case rec.Action == change.ActionRedo:
			redone[rec.Redoes] = true
		case rec.Action == change.ActionUndo && rec.Continues:
			pieces = rec.pieces()
		case rec.Action == change.ActionUndo && redone[rec.number]:
			pieces = nil
		case rec.Action == change.ActionUndo:
			return rec, append(pieces, rec.pieces()...), nil
		case recent && rec.Action != change.ActionDiscard:
			return record{}, nil, ErrNothingToRedo
		}
	}
	return record{}, nil, ErrNothingToRedo
}

// redo reverses the last undo, as undo reverses an apply.
func (l *Ledger) redo(ctx context.Context, r review) (change.Report, error) {
	if r.IsPartial() || r.Turn > 0 {
		return change.Report{}, refusef("redo reverses the whole of the last undo, and takes no paths, hunks or turn")
	}
	undo, pieces, err := l.lastUndo(false)
	if err != nil {
		return change.Report{}, err
	}
	steps, err := l.records.read(join(pieces))
	if err != nil {
		return change.Report{}, err
	}
	b := Batch{Sorted(sumLayers(steps, r.Markers)), &Git{Edits: undo.Git.Change().Reverse()}, l.stillKept(undo.Ignored)}
	slices.Reverse(b.Ignored)
	if err := r.permit(b); err != nil {
		return change.Report{}, err
	}
	notes, err := l.reverse(ctx, b, r, record{Action: change.ActionRedo, First: undo.First, Turn: undo.Turn, Redoes: undo.number})
	if len(b.Ignored) < len(undo.Ignored) {
		notes = append(notes, "The ignored files that were undone are no longer kept.")
	}
	report := l.redoReport(b, notes)
	report.Turn = undo.Turn
	l.nameCommits(report.Git, undo)
	return report, err
}

// nameCommits gives the refs that a redo moves their commits, which only the applies that were undone have.
func (l *Ledger) nameCommits(redone change.GitSet, undo record) {
	var edits []*repo.Change
	for _, t := range undo.Takes {
		if t.Part == gitPart {
			applied, _ := l.records.load(historyName(t.Record)) // or else they go unnamed
			edits = append(edits, applied.Git.Change())
		}
	}
	for _, was := range l.reportGit(&Git{Edits: stackGit(edits)}) {
		if i := slices.IndexFunc(redone, func(e change.Git) bool { return e.Repo == was.Repo && e.Ref == was.Ref && e.To == was.To }); i >= 0 {
			redone[i].Commits, redone[i].Earlier = was.Commits, was.Earlier
		}
	}
}

func (l *Ledger) redoReport(b Batch, notes []string) change.Report {
	left := l.leftOut(b)
	report := l.Report(b, append(notes, phrase.ListNote("Not redone", left)...))
	report.NotRedone = len(left) > 0
	l.noteMarked(&report, b.Files)
	for i := range report.Changes {
		c := &report.Changes[i]
		c.State, c.Reason = afterReversal(c.State, c.Reason, change.Applied, change.Undone)
	}
	for i := range report.Git {
		e := &report.Git[i]
		e.State, e.Reason = afterReversal(e.State, e.Reason, change.Applied, change.Undone)
	}
	return report
}
