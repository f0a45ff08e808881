// Package survey decides what of a workspace belongs in its mirror, and keeps a
// list of it that is cheap to bring up to date.
package survey

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
	"acpbridge/sandbox"
)

// A Class says how an entry of the workspace is treated.
type Class uint8

// The classes. The zero Class means that an entry has not been classified yet.
const (
	Copied     Class = iota + 1 // tracked or not ignored
	Ignored                     // copied within a budget, and with no base for a merge
	Shared                      // a directory that is linked through
	Hidden                      // kept from the agent
	Metadata                    // .git, and the bridge's temporary files
	Dependency                  // ignored, and installed by a package manager, so that nothing in it is a secret
)

// IsIgnored reports whether an entry of this class is copied, but is not the project's source.
func (c Class) IsIgnored() bool { return c == Ignored || c == Dependency }

// plainIgnore stands in for the .gitignore that a plain folder seldom has.
const plainIgnore = "node_modules/\n.venv/\n__pycache__/\n.env\n.env.local\n.env.*.local\n"

func isDependencyDir(name string) bool {
	switch name {
	case "node_modules", "bower_components", ".venv", "venv", ".tox", "vendor", "Pods", ".terraform", "site-packages", "deps", "_deps":
		return true
	}
	return false
}

// isSecret reports whether an entry of this name is hidden when it is ignored.
func isSecret(name string) bool {
	name = strings.ToLower(name)
	ext := path.Ext(name)
	switch ext {
	case ".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars",
		".netrc", ".npmrc", ".pypirc", ".git-credentials", ".ssh", ".aws", ".secrets":
		return true
	case "", ".json", ".yml", ".yaml", ".toml", ".ini", ".xml", ".txt":
		stem := strings.TrimSuffix(name, ext)
		if strings.HasSuffix(stem, "credentials") || stem == "secrets" || slices.Contains([]string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}, name) {
			return true
		}
	}
	return strings.HasPrefix(name, ".env.")
}

// A Policy holds what decides the class of a path. Paths are slash-separated
// and relative to Top. It is safe for concurrent use.
type Policy struct {
	Top      string // the enclosing work tree, or else the directory asked for
	Home     string
	Hidden   func(name string) bool
	Shared   func(name string) bool
	Revealed func(name string) bool // secrets that the agent gets after all
	// NoIgnored leaves all that is ignored or shared out of a survey.
	NoIgnored bool

	mu      sync.Mutex
	global  *string                 // the file with the user's own patterns
	indexes map[string]stampedIndex // by work tree
}

type stampedIndex struct {
	stamp disk.Stamp
	index git.Index
}

// rules are the ignore patterns in force in a directory.
type rules struct {
	key     rulesKey
	sources []source
	matcher *gitignore.Matcher
	tree    *workTree // nil outside git
}

// A workTree is shared by all rules in it, which so outlast a change to its index.
type workTree struct {
	repo  *git.Repo
	dir   string // its top, as a prefix of paths
	index disk.Stamp
}

type source struct{ dir, patterns string }

// A rulesKey is all that rules are made from.
type rulesKey struct {
	parent                  *rules
	ignore, exclude, global string
	isRepo                  bool
}

// enter returns the rules for dir, given its .gitignore and the repository that
// starts there, if any. It returns old itself if its patterns are still right.
func (p *Policy) enter(parent, old *rules, dir, ignore string, repo *git.Repo) *rules {
	if parent != nil && repo == nil && ignore == "" {
		return parent
	}
	key := rulesKey{parent: parent, ignore: ignore, isRepo: repo != nil}
	var tree *workTree
	if repo != nil {
		key.exclude, key.global = git.ReadFile(filepath.Join(repo.CommonDir, "info", "exclude")), p.globalIgnore(repo)
		tree = &workTree{repo: repo, dir: disk.Join(dir, "")}
		if info, err := os.Stat(filepath.Join(repo.GitDir, "index")); err == nil {
			tree.index = disk.StampOf(info)
		}
	}
	if old != nil && old.key == key {
		if tree != nil {
			*old.tree = *tree
		}
		return old
	}
	scope := strings.TrimSuffix(disk.Join(dir, ""), "/")
	var r rules
	switch {
	case repo != nil:
		r = rules{tree: tree, sources: []source{{scope, key.global}, {scope, key.exclude}}}
	case parent != nil:
		r = *parent
	default:
		r.sources = []source{{scope, plainIgnore}}
	}
	r.key, r.matcher = key, gitignore.New("")
	r.sources = append(slices.Clip(r.sources), source{scope, ignore})
	for _, s := range r.sources {
		r.matcher.AddPatterns([]byte(strings.TrimPrefix(s.patterns, "\ufeff")), s.dir)
	}
	return &r
}

// updated returns r, which may be nil, with the index of now; or now itself if that has other patterns.
func (r *rules) updated(now *rules) *rules {
	if r == nil || r.tree == nil || now.tree == nil || !slices.Equal(r.sources, now.sources) {
		return now
	}
	*r.tree = *now.tree
	return r
}

func (r *rules) index() disk.Stamp {
	if r.tree == nil {
		return disk.Stamp{}
	}
	return r.tree.index
}

func (p *Policy) globalIgnore(repo *git.Repo) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.global == nil {
		p.global = new(repo.GlobalIgnoreFile(p.Home))
	}
	return git.ReadFile(*p.global)
}

func (p *Policy) tracked(tree *workTree, name string) bool {
	if tree == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	known, ok := p.indexes[tree.repo.Top]
	if !ok || known.stamp != tree.index {
		if p.indexes == nil {
			p.indexes = map[string]stampedIndex{}
		}
		known = stampedIndex{tree.index, tree.repo.Index(p.Home)}
		p.indexes[tree.repo.Top] = known
	}
	return known.index.Has(strings.TrimPrefix(name, tree.dir))
}

// classify gives the class of an entry of a directory with the given rules and class,
// and says whether another index could give it another.
func (p *Policy) classify(r *rules, parent Class, name string, isDir bool) (class Class, byIndex bool) {
	tracked := func() bool {
		byIndex = parent == Copied // an ignored directory has nothing that is tracked
		return byIndex && p.tracked(r.tree, name)
	}
	switch base := path.Base(name); {
	case strings.EqualFold(base, ".git") && (!isDir || !parent.IsIgnored()) || sandbox.IsTemp(base):
		class = Metadata
	case p.Hidden(name):
		class = Hidden
	case isDir && p.Shared(name) && !tracked():
		class = Shared
	case parent == Dependency:
		class = Dependency
	case parent != Ignored && (!r.matcher.MatchPath(name, isDir) || tracked()):
		class = Copied
	case isSecret(base) && !p.Revealed(name):
		class = Hidden
	case isDir && isDependencyDir(base):
		class = Dependency
	default:
		class = Ignored
	}
	return class, byIndex
}

// Conceals reports whether the file called name is kept from the agent.
func (p *Policy) Conceals(name string) bool {
	if p.Hidden(name) {
		return true
	}
	return slices.ContainsFunc(strings.Split(name, "/"), isSecret) && p.Classifier(nil).Class(name, false) == Hidden
}

// A Classifier classifies single paths, which need not exist. It remembers the
// ignore files that it reads, and is safe for concurrent use.
type Classifier struct {
	policy *Policy
	ignore func(dir string) (string, bool)
	mu     sync.Mutex
	dirs   map[string]classified
}

type classified struct {
	class Class
	rules *rules
}

// Classifier returns a new Classifier. If ignore is not nil, it may give a directory's
// .gitignore in place of the one in the workspace.
func (p *Policy) Classifier(ignore func(dir string) (patterns string, ok bool)) *Classifier {
	return &Classifier{policy: p, ignore: ignore, dirs: map[string]classified{}}
}

// Class returns the class of name, or of the shared, hidden or metadata
// directory that it lies in.
func (c *Classifier) Class(name string, isDir bool) Class {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.class(name, isDir)
}

func (c *Classifier) class(name string, isDir bool) Class {
	if name == "." {
		return Copied
	}
	parent := c.dir(path.Dir(name))
	if parent.class != Copied && !parent.class.IsIgnored() {
		return parent.class
	}
	class, _ := c.policy.classify(parent.rules, parent.class, name, isDir)
	return class
}

func (c *Classifier) dir(dir string) classified {
	d, ok := c.dirs[dir]
	if ok {
		return d
	}
	var parent *rules
	if dir != "." {
		parent = c.dir(path.Dir(dir)).rules
	}
	if class := c.class(dir, true); class != Copied { // no rule in it counts
		c.dirs[dir] = classified{class, parent}
		return c.dirs[dir]
	}
	abs := filepath.Join(c.policy.Top, dir)
	var patterns string
	if c.ignore != nil {
		patterns, ok = c.ignore(dir)
	}
	if !ok {
		patterns = git.ReadFile(filepath.Join(abs, ".gitignore"))
	}
	d = classified{Copied, c.policy.enter(parent, nil, dir, patterns, git.At(abs))}
	c.dirs[dir] = d
	return d
}
