package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
)

// A sight is the changes that a selection's turn stands for, before its paths and hunks narrow them.
type sight struct {
	pieces  []piece
	git     *Git
	ignored Ignored
	turn    int
	name    string // for one of its changes
	notes   []string
	fates   *fates // if the pieces do not have their states
}

func (l *Ledger) sightOf(sel change.Selection) (sight, error) {
	held, err := l.records.load(heldRecord)
	switch {
	case err != nil:
		return sight{}, err
	case sel.Applied:
		held = record{}
	}
	switch {
	case sel.Turn == change.WholeSession:
		return l.sightOfSession(held)
	case sel.Turn != 0:
		t, err := l.since(sel.Turn)
		if err = cmp.Or(l.checkKept(sel.Turn), err); err != nil {
			return sight{}, err
		} else if sel.Applied {
			return sightOfApplies(t.applies, appliedChange), nil
		}
		return sightOfTurn(sel.Turn, t, held, newFates(t, held)), nil
	case !held.isEmpty():
		return sight{pieces: held.pieces(), git: held.Git, ignored: held.Ignored, turn: held.Turn, name: heldChange}, nil
	}
	last, err := l.lastApplied()
	return sightOfApplies(last, "change of the turn last applied"), err
}

func sightOfApplies(applies []applied, name string) sight {
	b := appliedBatch(nil, applies)
	s := sight{pieces: standing(applies), git: b.Git, ignored: b.Ignored, name: name}
	for _, a := range applies {
		s.turn = max(s.turn, a.Turn)
	}
	for i := range s.pieces {
		s.pieces[i].State = change.Applied
	}
	return s
}

// appliedBatch returns the sum of the files of applies, with their other parts.
func appliedBatch(files []*Change, applies []applied) Batch {
	b := Batch{files, &Git{Edits: stackGit(standingGit(applies)), State: change.Applied}, standingIgnored(applies)}
	for _, c := range b.Files {
		c.State, c.Reason = change.Applied, change.Reason{}
	}
	b.Ignored.Set(change.Applied, change.Reason{})
	return b
}

// sightOfSession has all that is applied and not undone, and over it what is held.
func (l *Ledger) sightOfSession(held record) (sight, error) {
	t, err := l.since(0)
	if err != nil {
		return sight{}, err
	}
	s := sightOfApplies(t.applies, "change of the session")
	s.pieces, s.ignored, s.turn = append(held.pieces(), s.pieces...), append(held.Ignored, s.ignored...), max(s.turn, held.Turn)
	if s.git.Change() == nil {
		s.git = held.Git
	} else if held.Git != nil {
		s.notes = append(s.notes, "More changes to git are held.")
	}
	if forgotten := l.Forgotten(); forgotten > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Turn %d and those before it are too old, and are left out.", forgotten))
	}
	return s, nil
}

// sightOfTurn has a turn's changes as it made them.
func sightOfTurn(turn int, t *timeline, held record, all *fates) sight {
	var sources []applied
	add := func(rec *record) {
		if rec.Turn == turn {
			sources = append(sources, applied{record: *rec})
		}
	}
	var notes []string
	if made, ok := t.made[turn]; ok {
		if sources = []applied{{record: made}}; made.First < made.Turn {
			notes = []string{"These are the changes of " + turnsName(made.First, made.Turn) + ", which an earlier version stored as one."}
		}
	} else {
		add(&held)
		for i := range t.discards {
			add(&t.discards[i])
		}
		for i := range t.applies {
			add(&t.applies[i].record)
		}
	}
	b := appliedBatch(nil, sources)
	for _, a := range t.applies {
		if a.Branch != "" && a.First <= turn && turn <= a.Turn { // The refs that the turn moved have stayed where they were.
			b.Git.Edits = a.Git.Change()
		}
	}
	b.Git.Set(all.of(turn, gitPart).summary())
	b.Ignored.Set(all.of(turn, ignoredPart).summary())
	return sight{pieces: standing(sources), git: b.Git, ignored: b.Ignored, turn: turn, name: fmt.Sprint("change of turn ", turn), notes: notes, fates: all}
}

// filesIn returns one change for each file, with the state that it now has.
func (l *Ledger) filesIn(s sight) ([]*Change, error) {
	files, err := l.sumOf(s.pieces)
	for _, c := range files {
		if s.fates != nil {
			c.State, c.Reason = s.fates.of(s.turn, part(c.Path)).summary()
		}
		if c.State != change.Applied {
			c.Target = ""
		}
	}
	return files, err
}

// Reports returns the changes of each turn that has any, as they now stand.
func (l *Ledger) Reports() (map[int]change.Report, error) {
	held, errHeld := l.records.load(heldRecord)
	t, err := l.since(0)
	if err = cmp.Or(errHeld, err); err != nil {
		return nil, err
	}
	reports, all := map[int]change.Report{}, newFates(t, held)
	for turn := range all.byTurn {
		s := sightOfTurn(turn, t, held, all)
		files, err := l.filesIn(s)
		if err != nil {
			return nil, err
		}
		reports[turn] = l.Report(Batch{files, s.git, s.ignored}, nil)
	}
	return reports, nil
}

// selected returns what a selection names, with the states that it now has.
func (l *Ledger) selected(sel change.Selection) (sight, []pick, error) {
	s, err := l.sightOf(sel)
	if err != nil {
		return s, nil, err
	}
	p, err := l.newPicker(sel, s.pieces, s.ignored, s.name)
	if err != nil {
		return s, nil, err
	}
	if sel.IsPartial() {
		if s.pieces, s.git = p.narrow(s.pieces), nil; !slices.ContainsFunc(s.ignored.topPaths(), p.covers) {
			s.ignored = nil
		}
	}
	files, err := l.filesIn(s)
	if err != nil {
		return s, nil, err
	}
	var tangled []string
	for _, c := range files {
		if c.tangled {
			tangled = append(tangled, l.display(c.Path))
		}
	}
	s.notes = slices.Concat(s.notes, phrase.ListNote("You edited the agent's lines in between, so the diff has your edits too in", tangled))
	if sel.IsPartial() {
		picks := p.pick(files)
		return s, picks, p.checkFound(s.name)
	}
	var picks []pick
	for _, u := range units(files) {
		picks = append(picks, pick{unit: u})
	}
	return s, picks, nil
}

// Changes returns a selection of the session's changes, with their hunks.
func (l *Ledger) Changes(sel change.Selection) (change.Diff, error) {
	s, picks, err := l.selected(sel)
	if err != nil {
		return change.Diff{}, err
	}
	_, _, noRedo := l.lastUndo(true)
	d := change.Diff{Report: change.Report{Git: l.reportGit(s.git), Notes: s.notes, Turn: s.turn}, CanUndo: l.CanUndo(), CanRedo: noRedo == nil}
	for _, p := range picks {
		file := l.fileDiff(p)
		if s.fates != nil {
			if err := l.tellHunksApart(&file, s.fates.of(s.turn, part(p.Path))); err != nil {
				return change.Diff{}, err
			}
		}
		d.Files, d.Changes = append(d.Files, file), append(d.Changes, file.File)
	}
	l.reportIgnored(&d.Report, s.ignored)
	return d, nil
}

func (l *Ledger) fileDiff(p pick) change.FileDiff {
	d := change.FileDiff{File: l.reportFile(p.narrowed()), Real: p.Path}
	if !d.Binary {
		d.Before, d.After = p.Base.Text(), p.Result.Text()
	}
	diff := p.diff
	if diff == nil {
		diff = l.hunksOf(p.unit)
	}
	if diff == nil {
		patch := l.shownPatches().of(p.unit)
		header, _, _ := strings.Cut(patch, "\n@@ ")
		d.Header = patch[:min(len(header)+1, len(patch))]
		d.Hunks = []change.Hunk{{ID: l.wholeID(p.unit), State: p.State, Old: passageOf(d.Before), New: passageOf(d.After), Whole: true, Patch: patch[len(d.Header):]}}
		return d
	}
	d.Header = l.shownPatches().headerOf(p.unit)
	for _, h := range diff.Hunks {
		if p.has(h.ID) {
			d.Hunks = append(d.Hunks, change.Hunk{ID: h.ID, State: p.State, Old: change.Passage(h.Old), New: change.Passage(h.New), Lead: h.Lead, Trail: h.Trail, Patch: h.Unified()})
		}
	}
	return d
}

func passageOf(s string) change.Passage {
	if s == "" {
		return change.Passage{}
	}
	return change.Passage{End: strings.Count(strings.TrimSuffix(s, "\n"), "\n") + 1, Text: s}
}
