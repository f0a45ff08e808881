package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
)

// Held returns the changes that are held.
func (l *Ledger) Held() (Batch, error) {
	rec, err := l.records.load(heldRecord)
	if err != nil {
		return Batch{}, err
	}
	b, err := l.records.batch(rec)
	if err != nil {
		return Batch{}, fmt.Errorf("the held changes are lost; remove %s to go on without them: %w", l.records.path(heldRecord), err)
	}
	return b, nil
}

// Store keeps those parts of a batch that are held, and forgets what was held for the others.
// If its git part or its ignored part is nil, it leaves the one that is held.
func (l *Ledger) Store(b Batch) error { return l.store(b, l.turn) }

// store counts what is new in the batch as a turn's.
func (l *Ledger) store(b Batch, turn int) error {
	old, err := l.records.load(heldRecord)
	if err != nil {
		return err
	}
	rec := record{Git: cmp.Or(b.Git, old.Git), Ignored: old.Ignored}
	if !rec.Git.IsHeld() {
		rec.Git = nil
	}
	if b.Ignored != nil {
		rec.Ignored = b.Ignored.in(change.Held)
	}
	rec.Changes = storedAll(slices.DeleteFunc(slices.Clone(b.Files), func(c *Change) bool { return !c.IsHeld() }))
	if err := l.records.putContents(&rec); err != nil {
		return err
	}
	held := map[part]storedChange{}
	for _, s := range old.Changes {
		held[s.Path] = s
	}
	hasNew := b.Git.IsHeld() || b.Ignored.isHeld() || slices.ContainsFunc(rec.Changes, func(s storedChange) bool {
		earlier, ok := held[s.Path]
		return !ok || earlier.Result != s.Result
	})
	for _, c := range b.Files {
		delete(held, part(c.Path))
	}
	rec.Changes = slices.AppendSeq(rec.Changes, maps.Values(held))
	if len(rec.Changes) == 0 && rec.Git.Change().Incidental() && rec.Ignored.isEmpty() {
		return l.records.remove(heldRecord)
	}
	rec.renewReasons()
	slices.SortFunc(rec.Changes, func(a, b storedChange) int { return cmp.Compare(a.Path, b.Path) })
	if rec.First, rec.Turn = cmp.Or(old.First, turn), old.Turn; hasNew {
		rec.Turn = max(old.Turn, turn)
	}
	return l.records.save(heldRecord, rec)
}

// renewReasons keeps changes from being held together with one that is no longer held.
func (rec *record) renewReasons() {
	if rec.Git.IsHeld() || rec.Ignored.isHeld() || slices.ContainsFunc(rec.Changes, func(s storedChange) bool { return s.Reason.Code != change.WithAnother }) {
		return
	}
	for i := range rec.Changes {
		rec.Changes[i].Reason = change.Because("it is the rest of a turn that was taken in part")
	}
}

// A share is a selection of the held changes.
type share struct {
	Batch
	held record // all of them

	// For each file of which only some hunks are selected, its whole change, and what the action leaves of that.
	whole, rest map[string]*Change
}

// takesAllFiles reports whether no change to a file is left out.
func (s share) takesAllFiles() bool { return len(s.rest) == 0 && len(s.Files) == len(s.held.Changes) }

const heldChange = "held change"

// heldShare returns what a request selects of the held changes.
func (l *Ledger) heldShare(r review) (s share, err error) {
	switch s.held, err = l.records.load(heldRecord); {
	case err != nil:
		return s, err
	case s.held.isEmpty():
		return s, ErrNothingHeld
	case r.Turn > 0 && (r.Turn != s.held.First || r.Turn != s.held.Turn):
		return s, refusef("turn %d cannot be taken by itself: the held changes are those of %s", r.Turn, turnsName(s.held.First, s.held.Turn))
	}
	if r.Shown != "" || !r.IsPartial() {
		if s.Batch, err = l.Held(); err == nil && r.Shown != "" && r.Shown != l.unified(s.Files) {
			err = ErrNotAsShown
		}
		if err != nil || !r.IsPartial() {
			return s, err
		}
	}
	p, err := l.newPicker(r.Selection, s.held.pieces(), s.held.Ignored, heldChange)
	if err != nil {
		return s, err
	}
	files, err := l.sumOf(p.narrow(s.held.pieces()))
	if err != nil {
		return s, err
	}
	s.divide(Batch{Files: files}.ByPath(), p.pick(files), r.Action)
	if p.coversIgnored(s.held.Ignored) || r.Action == change.ActionApply && s.takesAllFiles() {
		s.Ignored = s.held.Ignored
	}
	if err = p.checkFound(heldChange); err == nil && s.IsEmpty() {
		err = l.refuseSomeIgnored(s.held.Ignored)
	}
	return s, err
}

// divide makes s what is picked of the files.
func (s *share) divide(files map[string]*Change, picks []pick, action change.Action) {
	s.Batch, s.whole, s.rest = Batch{}, map[string]*Change{}, map[string]*Change{}
	for _, p := range picks {
		if p.diff == nil {
			for _, path := range p.paths() {
				s.Files = append(s.Files, files[path])
			}
			continue
		}
		taken, rest := p.narrowed().Change, p.Change
		if taken.some = true; action == change.ActionApply {
			rest.Base = taken.Result
		} else {
			rest.Result = p.Result.WithText(p.diff.Revert(p.hunks...))
		}
		s.Files, s.whole[p.Path], s.rest[p.Path] = append(s.Files, &taken), files[p.Path], &rest
	}
	slices.SortFunc(s.Files, ComparePaths)
}

// storeShare stores what is held once the changes of a share have their states.
func (l *Ledger) storeShare(s share, open Buffers) error {
	b := Batch{Git: s.Git, Ignored: s.Ignored}
	var rest []*Change
	for _, c := range s.Files {
		switch whole := s.whole[c.Path]; {
		case s.rest[c.Path] == nil:
			b.Files = append(b.Files, c)
		case !c.IsHeld():
			rest = append(rest, s.rest[c.Path])
		case whole != nil && c.State == change.Conflict:
			whole.Set(c.State, c.Reason)
			b.Files = append(b.Files, whole)
		}
	}
	l.MarkConflicts(rest, open)
	b.Files = append(b.Files, rest...)
	return l.store(b, s.held.Turn)
}

// applyHeld merges held changes into what the user has now. Changes to text that the host holds stay held.
func (l *Ledger) applyHeld(ctx context.Context, r review) (change.Report, error) {
	s, err := l.heldShare(r)
	switch {
	case err != nil:
		return change.Report{}, err
	case r.Branch != "" && r.IsPartial():
		return change.Report{}, refusef("a branch takes whole commits, and not files or hunks")
	case r.Branch != "":
		return l.takeAsBranch(ctx, s.Batch, s.held, r.Branch)
	}
	all := s.Batch
	if s.Files = slices.DeleteFunc(slices.Clone(s.Files), func(c *Change) bool { return c.Host }); s.Git != nil && s.Git.Apart {
		s.Git = nil
	}
	if err := r.permit(s.Batch); err != nil {
		return change.Report{}, err
	}
	for _, c := range s.Files {
		c.Reset()
	}
	err = l.Apply(ctx, s.Batch, Application{
		Editor: r.Editor, Open: r.open, Decided: func() error { return l.storeShare(s, r.open) },
		markers: r.Markers, entry: record{First: s.held.First, Turn: s.held.Turn, Rest: storedAll(Sorted(s.rest))},
	})
	report := l.Report(all, nil)
	l.noteMarked(&report, s.Files)
	return l.withRest(report, s, r), err
}

// discard drops held changes.
func (l *Ledger) discard(r review) (change.Report, error) {
	s, err := l.heldShare(r)
	if err != nil {
		return change.Report{}, err
	}
	for _, c := range s.Files {
		c.Set(change.Discarded, change.Reason{})
	}
	s.Git.Set(change.Discarded, change.Reason{})
	s.Ignored.Set(change.Discarded, change.Reason{})
	report := l.Report(s.Batch, nil)
	entry := record{Action: change.ActionDiscard, First: s.held.First, Turn: s.held.Turn, Changes: storedAll(s.Files), Git: s.Git, Ignored: s.Ignored}
	if g := s.held.Git; r.IsPartial() && len(s.Files) > 0 && !g.Change().Incidental() {
		s.Git = &Git{Edits: g.Edits, State: change.Held, Reason: change.Because("it may have changes that you have discarded, so it is never applied as it is"), Apart: true}
	}
	if err := l.storeShare(s, r.open); err != nil {
		return change.Report{}, err
	}
	report.Notes = append(report.Notes, l.recordDiscard(entry)...)
	l.prune()
	return l.withRest(report, s, r), nil
}

// recordDiscard returns a note if it fails, since a full disk must not keep changes from being discarded.
func (l *Ledger) recordDiscard(entry record) (notes []string) {
	if err := l.addToHistory(entry); err != nil {
		return []string{"The agent will not be told of this: " + Cause(err).Error() + "."}
	}
	return nil
}

// withRest completes the report of an action on a share, with notes on what that has left held.
func (l *Ledger) withRest(report change.Report, s share, r review) change.Report {
	report.Turn = s.held.Turn
	left, _ := l.records.load(heldRecord) // which was just written
	if r.IsPartial() {
		var names []string
		for _, c := range left.Changes {
			names = append(names, l.display(string(c.Path)))
		}
		report.Notes = slices.Concat(report.Notes, phrase.ListNote("Still held", append(names, l.displayAll(left.Ignored.topPaths())...)))
	}
	if g := left.Git; !g.Change().Incidental() && (r.IsPartial() || g.Apart) {
		note := "Only files were taken, and the changes to git stay held."
		if l.reportGit(g).HoldsCommits() {
			note += " `sessions apply --branch NAME` takes the commits as a new branch."
		}
		report.Notes = append(report.Notes, note)
	}
	return report
}

func (l *Ledger) refuseSomeIgnored(sets Ignored) error {
	if sets.isEmpty() {
		return refusef("there is no change left at those paths")
	}
	return refusef("a turn's ignored files go together, so name them all: %s", phrase.Some(l.displayAll(sets.topPaths()), 10))
}

func turnsName(first, last int) string {
	if first == last {
		return fmt.Sprint("turn ", last)
	}
	return fmt.Sprintf("turns %d to %d", first, last)
}
