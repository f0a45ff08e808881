package ledger

import (
	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/phrase"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

func (c *Change) isBinary() bool {
	return text.IsBinary(c.Base.Text()) || text.IsBinary(c.Result.Text())
}

// Report describes a batch.
func (l *Ledger) Report(b Batch, notes []string) change.Report {
	r := change.Report{Git: l.reportGit(b.Git), Notes: notes}
	for _, u := range units(b.Files) {
		r.Changes = append(r.Changes, l.reportFile(u))
	}
	l.reportIgnored(&r, b.Ignored)
	return r
}

func (l *Ledger) reportFile(u unit) change.File {
	f := change.File{Path: l.display(u.Path), Kind: change.Modified, Binary: u.isBinary(), Host: u.Host, State: u.State, Target: u.Target, Reason: u.Reason}
	switch {
	case u.from != "":
		f.Kind, f.From = change.Renamed, l.display(u.from)
	case u.Base.Type == disk.None:
		f.Kind = change.Created
	case u.Result.Type == disk.None:
		f.Kind = change.Deleted
	case u.Base.Data == u.Result.Data && u.Base.Type == u.Result.Type && u.Base.Perm != u.Result.Perm:
		f.Kind = change.ModeChanged
	}
	if !f.Binary {
		f.Added, f.Removed = text.Stat(u.Base.Text(), u.Result.Text())
	}
	return f
}

// noteMarked adds to a report the files that have been given conflict markers.
func (l *Ledger) noteMarked(r *change.Report, changes []*Change) {
	for _, c := range changes {
		if c.marked && !c.IsHeld() {
			r.Marked = append(r.Marked, l.display(c.Path))
		}
	}
	r.Notes = append(r.Notes, phrase.ListNote("Resolve the conflicts between <<<<<<< and >>>>>>> in", r.Marked)...)
}
