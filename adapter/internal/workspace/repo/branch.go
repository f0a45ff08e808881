package repo

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/disk"
)

// ErrNoCommits means that a change has no commits to take as a branch.
var ErrNoCommits = errors.New("no commits are held")

// AsBranch returns a change that only adds refs. The commit that the agent ended on becomes the
// branch called name, and each other branch B with new commits becomes name-B. The user's HEAD,
// index and branches stay as they are. New stashes, and what is known of remotes, come along.
func (c *Change) AsBranch(name string) (*Change, error) {
	if !isRefName(branches+name) || strings.HasPrefix(name, "-") || name == "HEAD" || name == "@" {
		return nil, fmt.Errorf("%q is not a name that git takes for a branch", name)
	}
	if c != nil && c.sound() == nil {
		return nil, errors.New(c.Broken)
	}
	c = c.sound()
	taken, found := newChange(), false
	for _, d := range c.dirs() {
		if isLinked(d.dir()) || d.Removed {
			continue
		}
		only := dirChange{Dir: d.Dir, Top: d.Top, Format: d.Format, Objects: d.Objects, Created: d.Created, Refs: newBranches(c.partsOf(d.dir()), name)}
		found = found || len(only.Refs) > 0
		if d.Created { // it has no state of the user's to leave alone
			only.Refs = append(only.Refs, refEdit{edit: newEdit("HEAD", "", symbolic+branches+name)})
			only.Config = slices.DeleteFunc(slices.Clone(d.Config), func(e edit) bool { return e.Name == "config:core.worktree" })
		}
		for _, e := range d.Refs {
			if strings.HasPrefix(e.name(), remotes) {
				only.Refs = append(only.Refs, e)
			}
		}
		only.Stash = slices.DeleteFunc(slices.Clone(d.Stash), func(e edit) bool { return e.To == "" })
		only.Files = slices.DeleteFunc(slices.Clone(d.Files), func(e edit) bool { return e.Name != "shallow" })
		taken.Dirs = append(taken.Dirs, only)
	}
	if !found {
		return nil, ErrNoCommits
	}
	return taken.orNil(), nil
}

func newBranches(parts []*dirChange, name string) (made []refEdit) {
	var tips []refEdit
	var current []string
	for _, d := range parts {
		for _, e := range d.Refs {
			if e.Commits > 0 {
				tips = append(tips, e)
			}
			if e.Name == "HEAD" {
				current = append(current, strings.TrimPrefix(e.to(), symbolic), "HEAD")
			}
		}
	}
	if i := slices.IndexFunc(tips, func(e refEdit) bool { return slices.Contains(current, e.name()) }); i > 0 {
		tips[0], tips[i] = tips[i], tips[0]
	}
	for _, e := range tips {
		ref := branches + name
		switch {
		case slices.ContainsFunc(made, func(other refEdit) bool { return other.To == e.To }):
			continue
		case !strings.HasPrefix(e.name(), branches) && e.Name != "HEAD":
			ref = e.name() // a tag, say, which may name no commit
		case len(made) > 0 && e.Name == "HEAD":
			ref += "-" + shortValue(e.to())
		case len(made) > 0:
			ref += "-" + shortName(e.name())
		}
		line := fmt.Sprintf("%s %s", strings.Repeat("0", len(e.To)), e.To)
		if len(e.Log) > 0 {
			line += " " + parseLogEntry(string(e.Log[len(e.Log)-1])).who + "\tbranch: Created from an agent's turn"
			e.Log = []disk.Raw{disk.Raw(line)}
		}
		made = append(made, refEdit{edit: newEdit(ref, "", e.to()), Log: e.Log, Commits: e.Commits, Subjects: e.Subjects, CheckedOut: true})
	}
	return made
}

// OnBranch returns those of the files, by real path, that are as given on the new branch of an applied
// change from [Change.AsBranch]. A file that a filter changes on its way into git is not recognised.
func (s Store) OnBranch(ctx context.Context, c *Change, files map[string]disk.Content) (map[string]bool, error) {
	found := map[string]bool{}
	for _, d := range c.dirs() {
		if d.Top == "" || len(d.Refs) == 0 || !strings.HasPrefix(d.Refs[0].name(), branches) {
			continue
		}
		blobs, err := s.blobsIn(ctx, d, d.Refs[0].to())
		if err != nil {
			return nil, err
		}
		mine, _ := s.blobsIn(ctx, d, "HEAD") // it may have no commit yet
		for path, content := range files {
			name, ok := paths.Rel(string(d.Top), path)
			if content.Type == disk.None {
				ok = ok && blobs[name] == "" && mine[name] != ""
			} else {
				ok = ok && blobs[name] == d.Format.blobID(content.Text())
			}
			if ok {
				found[filepath.Clean(path)] = true
			}
		}
	}
	return found, nil
}

func (s Store) blobsIn(ctx context.Context, d dirChange, commit string) (map[string]string, error) {
	out, err := command{gitDir: d.dir(), home: s.Home}.run(ctx, "", "ls-tree", "-r", "-z", "--full-tree", commit)
	blobs := map[string]string{}
	for _, line := range split(out, "\x00") {
		entry, name, _ := strings.Cut(line, "\t")
		blobs[name] = entry[strings.LastIndexByte(entry, ' ')+1:]
	}
	return blobs, err
}

func (f format) blobID(data string) string {
	object := fmt.Appendf(nil, "blob %d\x00%s", len(data), data)
	if f.SHA256 {
		return fmt.Sprintf("%x", sha256.Sum256(object))
	}
	return fmt.Sprintf("%x", sha1.Sum(object))
}
