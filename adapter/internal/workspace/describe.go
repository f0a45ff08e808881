package workspace

import (
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// eachFile calls visit for each change, but once for the two halves of a rename
// that have fared alike. Then from is the old path, and c has its content as Base.
func eachFile(changes []*change, visit func(c change, from string)) {
	from, folded := renames(changes), map[*change]bool{}
	for to, old := range from {
		folded[old] = old.State == to.State || old.isHeld() && to.isHeld()
	}
	for _, c := range changes {
		if old := from[c]; folded[old] {
			whole := *c
			if whole.Base = old.Base; old.State == Conflict {
				whole.State, whole.Reason = old.State, old.Reason
			}
			visit(whole, old.Path)
		} else if !folded[c] {
			visit(*c, "")
		}
	}
}

func (c *change) isBinary() bool {
	return text.IsBinary(c.Base.Text()) || text.IsBinary(c.Result.Text())
}

// report describes changes, which are in the order of their paths.
func (w *Workspace) report(changes []*change, notes []string) Report {
	r := Report{Notes: notes}
	eachFile(changes, func(c change, from string) {
		out := Change{Path: w.display(c.Path), Kind: Modified, Binary: c.isBinary(), Host: c.Host, State: c.State, Target: c.Target}
		_ = out.Reason.UnmarshalText([]byte(c.Reason))
		switch {
		case from != "":
			out.Kind, out.From = Renamed, w.display(from)
		case c.Base.Type == disk.None:
			out.Kind = Created
		case c.Result.Type == disk.None:
			out.Kind = Deleted
		case c.Base.Data == c.Result.Data && c.Base.Type == c.Result.Type && c.Base.Perm != c.Result.Perm:
			out.Kind = ModeChanged
		}
		if !out.Binary {
			out.Added, out.Removed = text.Stat(c.Base.Text(), c.Result.Text())
		}
		r.Changes = append(r.Changes, out)
	})
	return r
}
