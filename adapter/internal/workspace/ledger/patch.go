package ledger

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
)

// unified writes changes as a diff in git's format.
func (l *Ledger) unified(changes []*Change) string {
	var out strings.Builder
	eachFile(changes, func(c Change, from string) {
		oldName, newName := l.display(cmp.Or(from, c.Path)), l.display(c.Path)
		if c.Base.Type == c.Result.Type || c.Base.Type == disk.None || c.Result.Type == disk.None {
			writePatch(&out, oldName, newName, c)
			return
		}
		// Git has no header for a file that becomes a link, or the reverse.
		writePatch(&out, oldName, oldName, Change{Base: c.Base})
		writePatch(&out, newName, newName, Change{Result: c.Result})
	})
	return out.String()
}

func writePatch(out *strings.Builder, oldName, newName string, c Change) {
	a, b := quote("a/"+oldName), quote("b/"+newName)
	fmt.Fprintf(out, "diff --git %s %s\n", a, b)
	switch oldMode, newMode := gitMode(c.Base), gitMode(c.Result); {
	case c.Base.Type == disk.None:
		a = "/dev/null"
		fmt.Fprintf(out, "new file mode %o\n", newMode)
	case c.Result.Type == disk.None:
		b = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %o\n", oldMode)
	case c.Base.Perm != c.Result.Perm:
		fmt.Fprintf(out, "old mode 100%03o\nnew mode 100%03o\n", uint32(c.Base.Perm), uint32(c.Result.Perm))
	case oldName == newName && (c.isBinary() || c.Base.Type == disk.Link):
		// Git learns of a link only from this line, and misreads a binary file's header without it.
		fmt.Fprintf(out, "index 0000000..0000000 %o\n", oldMode)
	}
	if oldName != newName {
		fmt.Fprintf(out, "rename from %s\nrename to %s\n", quote(oldName), quote(newName))
	}
	if !c.isBinary() {
		out.WriteString(text.Unified(a, b, c.Base.Text(), c.Result.Text()))
	} else if c.Base.Data != c.Result.Data {
		fmt.Fprintf(out, "Binary files %s and %s differ\n", a, b)
	}
}

// gitMode returns the nearest of the three modes that git stores.
func gitMode(c disk.Content) uint32 {
	switch {
	case c.Type == disk.Link:
		return 0o120000
	case c.Perm&0o100 != 0:
		return 0o100755
	}
	return 0o100644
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
