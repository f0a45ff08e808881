package ledger

import (
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
)

// ignoredName stands for the ignored part of a batch where a file's path would.
const ignoredName = "the ignored files"

// Ignored is what a batch does to ignored files: one set, or for undo several, the latest first.
type Ignored []*ignored.Set

// Set gives every set a state.
func (sets Ignored) Set(state change.State, reason change.Reason) {
	for _, set := range sets {
		set.State, set.Reason = state, reason
	}
}

func (sets Ignored) in(states ...change.State) Ignored {
	return slices.DeleteFunc(slices.Clone(sets), func(set *ignored.Set) bool { return !slices.Contains(states, set.State) })
}

func (sets Ignored) isHeld() bool { return len(sets.in(change.Held)) > 0 }

// isEmpty reports whether there is nothing to tell of.
func (sets Ignored) isEmpty() bool {
	return !slices.ContainsFunc(sets, func(set *ignored.Set) bool { return len(set.Tops) > 0 })
}

// topPaths returns the real paths of the ignored files and outermost ignored directories that change.
func (sets Ignored) topPaths() (paths []string) {
	for _, set := range sets {
		for _, top := range set.Tops {
			paths = append(paths, filepath.Join(string(set.Root), string(top.Name)))
		}
	}
	return paths
}

// IgnoredStore returns where the bytes of the session's ignored files are kept.
func (l *Ledger) IgnoredStore() ignored.Store { return ignored.Store(l.records.path(ignoredDir)) }

// moveIgnored applies the plan's ignored files, or takes them back in an undo. If it fails, none have moved.
func (l *Ledger) moveIgnored(p *plan) (ok bool) {
	for _, set := range p.ignored.in(change.Undecided) {
		for _, s := range p.steps {
			if s.target == change.ToBuffer { // the disk keeps a text that the files were not built from
				set.DateBefore(p.files.Stamp(s.Path))
			}
		}
		emptyDirs, err := l.IgnoredStore().Move(set, p.action == change.ActionUndo, p.isUnsaved)
		if err != nil {
			l.putBackIgnored(p)
			set.State, set.Reason = change.Held, change.Because("cannot write it: "+Cause(err).Error())
			return false
		}
		set.State, p.emptyDirs = change.Applied, append(p.emptyDirs, emptyDirs...)
	}
	return true
}

func (p *plan) isUnsaved(path string) bool { return p.open[path].Dirty }

// putBackIgnored reverses moveIgnored. A set that cannot be reversed stays applied.
func (l *Ledger) putBackIgnored(p *plan) {
	for _, set := range slices.Backward(p.ignored.in(change.Applied)) {
		if _, err := l.IgnoredStore().Move(set, p.action != change.ActionUndo, p.isUnsaved); err == nil {
			set.State, set.Left = change.Undecided, nil
		}
	}
}

// reportIgnored adds a line for each ignored file or directory to a report.
func (l *Ledger) reportIgnored(r *change.Report, sets Ignored) {
	var left []string
	for _, set := range sets {
		for _, top := range set.Tops {
			f := change.File{
				Path: l.display(filepath.Join(string(set.Root), string(top.Name))), Kind: top.Kind,
				Ignored: true, Files: top.Files, State: set.State, Reason: set.Reason,
			}
			if set.State == change.Applied {
				f.Target = change.ToDisk
			}
			r.Changes = append(r.Changes, f)
		}
		for _, path := range set.Left {
			left = append(left, l.display(path))
		}
	}
	if len(sets) > 0 {
		slices.SortStableFunc(r.Changes, func(a, b change.File) int { return strings.Compare(a.Path, b.Path) })
		r.Notes = slices.Concat(r.Notes, phrase.ListNote("These ignored files are left as you have them, since you changed them too", left))
	}
}
