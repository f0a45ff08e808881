package ledger

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/text"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/adapter/internal/workspace/repo"
)

// A patcher writes changes as a diff in git's format.
type patcher struct {
	dir    string                   // that its paths start from
	blobID func(data string) string // if set, it is for git: it has the bytes of binary files, and only the modes that git stores
}

// shownPatches is for a diff that is read.
func (l *Ledger) shownPatches() patcher { return patcher{dir: l.dir} }

func (l *Ledger) unified(changes []*Change) string {
	var out strings.Builder
	for _, u := range units(changes) {
		out.WriteString(l.shownPatches().of(u))
	}
	return out.String()
}

// WritePatch writes a selection of the changes for git apply: with binary files, and with paths from the top of the work tree.
func (l *Ledger) WritePatch(w io.Writer, sel change.Selection) error {
	_, picks, err := l.selected(sel)
	if err != nil {
		return err
	}
	tree := cmp.Or(git.Find(l.dir), &git.Repo{Top: l.dir})
	p := patcher{tree.Top, repo.BlobIDs(tree.CommonDir)}
	for _, chosen := range picks {
		if _, err := io.WriteString(w, p.of(chosen.narrowed())); err != nil {
			return err
		}
	}
	return nil
}

func (p patcher) of(u unit) string {
	if u.Base.Type != u.Result.Type && u.Base.Type != disk.None && u.Result.Type != disk.None {
		// Git has no header for a file that becomes a link, or the reverse.
		return p.of(unit{Change: Change{Path: cmp.Or(u.from, u.Path), Base: u.Base}}) + p.of(unit{Change: Change{Path: u.Path, Result: u.Result}})
	}
	if p.blobID != nil {
		u.Base.Perm, u.Result.Perm = fs.FileMode(gitMode(u.Base)).Perm(), fs.FileMode(gitMode(u.Result)).Perm()
	}
	header, a, b := p.gitHeader(u)
	switch {
	case p.blobID != nil && u.IsVoid() && u.from == "":
		return ""
	case !u.isBinary():
		return header + text.Unified(a, b, u.Base.Text(), u.Result.Text())
	case u.Base.Data == u.Result.Data:
		return header
	case p.blobID == nil:
		return fmt.Sprintf("%sBinary files %s and %s differ\n", header, a, b)
	}
	return header + "GIT binary patch\n" + literal(u.Result.Text()) + literal(u.Base.Text())
}

// headerOf returns what comes before the hunks of a change to text.
func (p patcher) headerOf(u unit) string {
	header, a, b := p.gitHeader(u)
	return fmt.Sprintf("%s--- %s\n+++ %s\n", header, a, b)
}

// gitHeader also returns the names of the two sides.
func (p patcher) gitHeader(u unit) (header, a, b string) {
	oldName, _ := paths.Rel(p.dir, cmp.Or(u.from, u.Path))
	newName, _ := paths.Rel(p.dir, u.Path)
	a, b = quote("a/"+oldName), quote("b/"+newName)
	header = fmt.Sprintf("diff --git %s %s\n", a, b)
	var sameMode string
	switch oldMode, newMode := gitMode(u.Base), gitMode(u.Result); {
	case u.Base.Type == disk.None:
		a, header = "/dev/null", header+fmt.Sprintf("new file mode %o\n", newMode)
	case u.Result.Type == disk.None:
		b, header = "/dev/null", header+fmt.Sprintf("deleted file mode %o\n", oldMode)
	case u.Base.Perm != u.Result.Perm:
		header += fmt.Sprintf("old mode 100%03o\nnew mode 100%03o\n", uint32(u.Base.Perm), uint32(u.Result.Perm))
	default:
		sameMode = fmt.Sprintf(" %o", oldMode)
	}
	if oldName != newName {
		header += fmt.Sprintf("rename from %s\nrename to %s\n", quote(oldName), quote(newName))
	}
	switch {
	case p.blobID != nil && u.isBinary() && u.Base.Data != u.Result.Data:
		header += fmt.Sprintf("index %s..%s%s\n", p.idOf(u.Base), p.idOf(u.Result), sameMode)
	case sameMode != "" && oldName == newName && (u.isBinary() || u.Base.Type == disk.Link):
		// Git learns of a link only from this line, and misreads a binary file's header without it.
		header += "index 0000000..0000000" + sameMode + "\n"
	}
	return header, a, b
}

func (p patcher) idOf(c disk.Content) string {
	id := p.blobID(c.Text())
	if c.Type == disk.None {
		return strings.Repeat("0", len(id))
	}
	return id
}

// literal returns data as a hunk of a binary patch: deflated, in lines of base 85 that each start with their length.
func literal(data string) string {
	const lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const digits = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, _ = io.WriteString(w, data) // a buffer takes all
	_ = w.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(data))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		out = append(out, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			for n, weight := binary.BigEndian.Uint32(padded[:]), uint32(85*85*85*85); weight > 0; weight /= 85 {
				out = append(out, digits[n/weight%85])
			}
		}
		out = append(out, '\n')
	}
	return string(append(out, '\n'))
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
