package ledger

import (
	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// eachFile calls visit for each change, but once for the two halves of a rename
// that have fared alike. Then from is the old path, and c has its content as Base.
func eachFile(changes []*Change, visit func(c Change, from string)) {
	from, folded := Renames(changes), map[*Change]bool{}
	for to, old := range from {
		folded[old] = old.State == to.State || old.IsHeld() && to.IsHeld()
	}
	for _, c := range changes {
		if old := from[c]; folded[old] {
			whole := *c
			if whole.Base = old.Base; old.State == change.Conflict {
				whole.State, whole.Reason = old.State, old.Reason
			}
			visit(whole, old.Path)
		} else if !folded[c] {
			visit(*c, "")
		}
	}
}

func (c *Change) isBinary() bool {
	return text.IsBinary(c.Base.Text()) || text.IsBinary(c.Result.Text())
}

// Report describes a batch.
func (l *Ledger) Report(b Batch, notes []string) change.Report {
	r := change.Report{Git: l.reportGit(b.Git), Notes: notes}
	eachFile(b.Files, func(c Change, from string) {
		out := change.File{Path: l.display(c.Path), Kind: change.Modified, Binary: c.isBinary(), Host: c.Host, State: c.State, Target: c.Target, Reason: c.Reason}
		switch {
		case from != "":
			out.Kind, out.From = change.Renamed, l.display(from)
		case c.Base.Type == disk.None:
			out.Kind = change.Created
		case c.Result.Type == disk.None:
			out.Kind = change.Deleted
		case c.Base.Data == c.Result.Data && c.Base.Type == c.Result.Type && c.Base.Perm != c.Result.Perm:
			out.Kind = change.ModeChanged
		}
		if !out.Binary {
			out.Added, out.Removed = text.Stat(c.Base.Text(), c.Result.Text())
		}
		r.Changes = append(r.Changes, out)
	})
	l.reportIgnored(&r, b.Ignored)
	return r
}
