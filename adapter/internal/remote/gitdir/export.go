// Package gitdir decides what of a mirror's git directories another machine gets, and makes what
// comes back fit this one. Credentials, keys, this machine's paths and the objects of hidden files stay here.
package gitdir

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/lazy"
	"acpbridge/adapter/internal/remote/tree"
)

// maxText is the size of the largest file in which the far mirror's path is looked for.
const maxText = 16 << 20

// crossing matches what git needs of a git directory. Any other entry is some tool's, and may be a key.
var crossing = lazy.Regexp(`^([A-Z_]+|index|sharedindex\.\w+|config|config\.worktree|packed-refs|shallow|commondir|gitdir|locked|description|lfs` +
	`|(refs|reftable|logs|objects|info|hooks|rebase-merge|rebase-apply|sequencer|rr-cache|lfs/objects)(/(?s:.*))?)$`)

// quoting matches the entries of a git directory that hold parts of files as plain text.
var quoting = lazy.Regexp(`^(rr-cache/(?s:.*)|rebase-merge/patch|rebase-apply/(patch|\d+))$`)

// Options say where the two mirrors are.
type Options struct {
	Base, FarBase string
	Layout        tree.Layout
	Packs         string // a directory for the Exporter's own use
	Home          string
}

// An Exporter stands between a mirror and its far copy. It is not safe for concurrent use.
type Exporter struct {
	Options
	personal []setting          // the user's own, once it has been read
	configs  map[string]config  // by name
	packed   map[string]packing // by git directory
}

// NewExporter returns an exporter for one far mirror.
func NewExporter(o Options) *Exporter {
	return &Exporter{Options: o, configs: map[string]config{}, packed: map[string]packing{}}
}

func (e *Exporter) abs(name string) string { return filepath.Join(e.Base, filepath.FromSlash(name)) }

// toFar replaces the near mirror's path in a text.
func (e *Exporter) toFar(text string) string {
	return strings.ReplaceAll(text, filepath.ToSlash(e.Base)+"/", e.FarBase+"/")
}

func (e *Exporter) toNear(text string) string {
	return strings.ReplaceAll(text, e.FarBase+"/", filepath.ToSlash(e.Base)+"/")
}

// A gitDir is one in the mirror.
type gitDir struct {
	name  string
	items []tree.Item // without those of the git directories inside it
}

func (d *gitDir) rel(item tree.Item) string { return item.Name[len(d.name)+1:] }

// Export returns the items as the far end is to have them. Git may be run in the mirror, so it must
// just have been made the user's. If conceals is not nil, it tells which files of the tree are hidden.
func (e *Exporter) Export(ctx context.Context, items []tree.Item, conceals func(string) bool) ([]tree.Item, error) {
	out, dirs, tops := e.sort(items)
	var hasHidden bool // A linked work tree comes after the directory that has its objects.
	for _, d := range dirs {
		d.items = slices.DeleteFunc(d.items, func(item tree.Item) bool {
			name := d.rel(item)
			return !crossing().MatchString(name) || name == "FETCH_HEAD" || strings.HasSuffix(name, ".lock")
		})
		withheld, err := e.exportObjects(ctx, d, tops, conceals)
		if err != nil {
			return nil, fmt.Errorf("cannot choose git's objects: %w", err)
		}
		hasHidden = hasHidden || withheld
		for _, item := range d.items {
			switch name := d.rel(item); {
			case hasHidden && quoting().MatchString(name):
				continue
			case item.Kind != tree.File:
			case name == "config" || name == "config.worktree":
				text, err := e.exportConfig(ctx, item.Name, withheld)
				if err != nil {
					return nil, fmt.Errorf("cannot read git's configuration: %w", err)
				}
				item = tree.TextItem(item.Name, text)
			case name == "gitdir":
				item = tree.TextItem(item.Name, e.toFar(git.ReadFile(e.abs(item.Name))))
			}
			out = append(out, item)
		}
	}
	// Each directory is followed by its entries.
	if len(dirs) > 0 {
		slices.SortFunc(out, func(a, b tree.Item) int { return compareNames(a.Name, b.Name) })
	}
	return out, nil
}

// compareNames orders a slash before any other byte.
func compareNames(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/', b[i] != '/' && a[i] < b[i]:
			return -1
		default:
			return 1
		}
	}
	return len(a) - len(b)
}

// sort separates the entries of each git directory from the rest, and lists the work trees.
func (e *Exporter) sort(items []tree.Item) (rest []tree.Item, dirs []*gitDir, tops []string) {
	var open []*gitDir // those that enclose the item, the outermost first
	var skipped string
	for _, item := range items {
		if tree.Within(skipped, item.Name) {
			continue
		}
		for len(open) > 0 && !tree.Within(open[len(open)-1].name, item.Name) {
			open = open[:len(open)-1]
		}
		item.Target = e.toFar(item.Target)
		var inner string // its name in the enclosing git directory
		if len(open) > 0 {
			inner = open[len(open)-1].rel(item)
		}
		if path.Base(item.Name) == ".git" && tree.Within(e.Layout.Tree, item.Name) && len(open) == 0 {
			tops = append(tops, path.Dir(item.Name))
			if item.Kind == tree.File {
				item = tree.TextItem(item.Name, e.toFar(git.ReadFile(e.abs(item.Name))))
			}
		}
		switch isNested := tree.Within("modules", inner) || tree.Within("worktrees", inner); {
		case len(open) > 0 && !isNested:
			open[len(open)-1].items = append(open[len(open)-1].items, item)
			continue
		case item.Kind != tree.Dir && (isNested || tree.Within(e.Layout.Git, item.Name)):
			continue
		case item.Kind != tree.Dir || !e.Layout.IsGit(item.Name) || !e.isGitDir(item.Name):
		case e.isForeignWorktree(item.Name):
			skipped = item.Name
			continue
		default:
			open = append(open, &gitDir{name: item.Name})
			dirs = append(dirs, open[len(open)-1])
		}
		rest = append(rest, item)
	}
	return rest, dirs, tops
}

func (e *Exporter) isGitDir(name string) bool {
	_, err := os.Lstat(e.abs(name + "/HEAD"))
	return err == nil || path.Base(name) == ".git"
}

// isForeignWorktree reports whether a git directory is that of a linked work tree outside the mirror.
func (e *Exporter) isForeignWorktree(name string) bool {
	link := git.ReadFile(e.abs(name + "/gitdir"))
	return link != "" && e.toFar(link) == link
}

// Import makes the far end's changes name this machine's mirror, and gives a configuration back
// what it had not been sent.
func (e *Exporter) Import(ctx context.Context, stage *tree.Stage) error {
	return stage.Rewrite(
		func(name string, size int64) bool {
			return size <= maxText && (!e.Layout.IsGit(name) || !strings.Contains(name, "/objects/") || isConfig(name))
		},
		func(name, text string) (string, error) {
			switch {
			case e.Layout.IsGit(name) && isConfig(name) && stage.Index.Has(name):
				return e.importConfig(ctx, name, text)
			case strings.Contains(text, "\x00"):
				return text, nil
			}
			return e.toNear(text), nil
		},
	)
}

func isConfig(name string) bool {
	dir, base := path.Split(name)
	return (base == "config" || base == "config.worktree") && !strings.Contains(dir, ".git/refs/") && !strings.Contains(dir, ".git/logs/")
}
