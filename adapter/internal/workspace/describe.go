package workspace

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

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
		out := Change{Path: w.display(c.Path), Kind: Modified, Binary: c.isBinary(), Host: c.Host, State: c.State, Target: c.Target, Reason: c.Reason}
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

// unified writes changes as a diff in git's format.
func (w *Workspace) unified(changes []*change) string {
	var out strings.Builder
	eachFile(changes, func(c change, from string) {
		newName := w.display(c.Path)
		oldName := newName
		if from != "" {
			oldName = w.display(from)
		}
		a, b := quote("a/"+oldName), quote("b/"+newName)
		fmt.Fprintf(&out, "diff --git %s %s\n", a, b)
		switch oldMode, newMode := gitMode(c.Base), gitMode(c.Result); {
		case c.Base.Type == disk.None:
			a = "/dev/null"
			fmt.Fprintf(&out, "new file mode %o\n", newMode)
		case c.Result.Type == disk.None:
			b = "/dev/null"
			fmt.Fprintf(&out, "deleted file mode %o\n", oldMode)
		case oldMode != newMode:
			fmt.Fprintf(&out, "old mode %o\nnew mode %o\n", oldMode, newMode)
		}
		if from != "" {
			fmt.Fprintf(&out, "rename from %s\nrename to %s\n", quote(oldName), quote(newName))
		}
		if !c.isBinary() {
			out.WriteString(text.Unified(a, b, c.Base.Text(), c.Result.Text()))
		} else if c.Base.Data != c.Result.Data {
			fmt.Fprintf(&out, "Binary files %s and %s differ\n", a, b)
		}
	})
	return out.String()
}

func gitMode(c disk.Content) uint32 {
	if c.Type == disk.Link {
		return 0o120000
	}
	return 0o100000 | uint32(c.Perm)
}

// quote writes a name as git does if it could break a line of a diff.
func quote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || unicode.IsControl(r) }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}
