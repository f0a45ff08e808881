// Package workspace stands between an agent and the user's files. It shows the
// agent what the user sees, unsaved text included, and merges what the agent
// changed into whatever the user has by then.
//
// In the mirror view the agent works in a private copy, and its changes are
// collected after the turn. In the direct view it works in the workspace itself,
// and each write through the bridge is merged at once. Either way a change is a
// base and a result, which is applied, held or discarded, and can be undone.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/sandbox"
)

// Errors that callers tell apart.
var (
	ErrTooLarge      = survey.ErrTooLarge
	ErrBinary        = errors.New("a binary file, not text")
	ErrConflict      = errors.New("the file has changed since it was first read; read it again")
	ErrReadOnly      = errors.New("not to be changed in this turn")
	ErrProtected     = errors.New("agents may not change this file")
	ErrNoTurn        = errors.New("no turn is running")
	ErrNothingHeld   = errors.New("no changes are held")
	ErrNothingToUndo = errors.New("nothing to undo")
	ErrNotAsShown    = errors.New("the held changes are no longer those that were shown")
	ErrNeedsPerson   = errors.New("only a person may apply a file that tools execute on sight")
)

// Options describe a session's workspace.
type Options struct {
	Session        string
	Dir            string // the directory asked for
	File           string // instead of Dir: one loose or untitled file, which need not exist
	Direct         bool   // use the direct view
	Contained      bool   // the agent is started with the mounts of its Placement
	ReadOnlyShares bool   // mount the shared directories read-only
	Roots          []string
	Home           string
	Hidden, Share  []string // patterns from the configuration
	CacheDir       string   // shared by all sessions
	StateDir       string   // this session's own
}

// A Workspace is one session's view of the user's files. It is safe for
// concurrent use, but only one process at a time may run a turn in a session or
// act on its changes. It keeps no held change in memory between turns.
type Workspace struct {
	opts    Options // with links resolved, and with Dir set
	top     string  // the widest directory that may be changed
	policy  *survey.Policy
	records records
	layout  atomic.Pointer[layout]

	mu         sync.Mutex
	survey     *survey.Survey
	mirror     *mirror.Mirror
	project    *os.File // the directory that a contained agent's mirror is mounted on
	generation int
	moved      func(string) string // where a path is now, if the project has moved
	told       map[string]bool     // notes that are given once
	turn       *turn
}

// Open returns a workspace. It copies nothing.
func Open(o Options) (*Workspace, error) {
	w := &Workspace{records: recordsIn(o.StateDir), told: map[string]bool{}}
	o.Roots = slices.Clone(o.Roots)
	given := []*string{&o.Dir, &o.File, &o.Home, &o.CacheDir, &o.StateDir}
	for i := range o.Roots {
		given = append(given, &o.Roots[i])
	}
	for _, p := range given {
		if *p == "" {
			continue
		}
		var err error
		if *p, err = sandbox.RealPath(*p); err != nil {
			return nil, err
		}
	}
	if o.File != "" {
		o.Dir = filepath.Dir(o.File)
	}
	w.opts = o
	if err := w.chooseScope(); err != nil {
		return nil, err
	}
	w.layout.Store(&layout{root: w.top, agent: w.top})
	return w, nil
}

// chooseScope decides whose ignore rules apply, and how much is covered.
func (w *Workspace) chooseScope() (err error) {
	o := &w.opts
	w.top = o.Dir
	if repo := git.Find(o.Dir); repo != nil && o.File == "" && !paths.TooWide(repo.Top, o.Home) {
		if w.policy, err = newPolicy(o, repo.Top); err != nil {
			return err
		}
		switch w.policy.Judge(nil).Class(w.name(o.Dir), true) {
		case survey.Hidden, survey.Metadata:
			return &fs.PathError{Op: "open", Path: o.Dir, Err: sandbox.ErrHidden}
		case survey.Copied:
			if len(o.Roots) == 0 || slices.ContainsFunc(o.Roots, func(root string) bool { return paths.Within(root, repo.Top) }) {
				w.top = repo.Top
			}
			return nil
		}
	}
	w.policy, err = newPolicy(o, o.Dir) // a directory that git ignores is a plain folder
	return err
}

func newPolicy(o *Options, top string) (*survey.Policy, error) {
	hidden, err := sandbox.NewPatterns(o.Hidden...)
	if err != nil {
		return nil, fmt.Errorf("sandbox.hidden: %w", err)
	}
	shared, err := sandbox.NewPatterns(o.Share...)
	if err != nil {
		return nil, fmt.Errorf("sandbox.share: %w", err)
	}
	// A pattern may have been written for any directory from the top down to Dir.
	dir, _ := paths.Rel(top, o.Dir)
	anchors := []string{""}
	for i, r := range dir + "/" {
		if r == '/' && dir != "." {
			anchors = append(anchors, dir[:i]+"/")
		}
	}
	match := func(p sandbox.Patterns, name string) bool {
		return slices.ContainsFunc(anchors, func(anchor string) bool {
			rest, ok := strings.CutPrefix(name, anchor)
			return ok && p.Match(rest)
		})
	}
	var own []string // the bridge's directories, should they lie in the workspace
	for _, dir := range []string{mirrorsIn(o.CacheDir), filepath.Dir(o.StateDir)} {
		if name, ok := paths.Rel(top, dir); ok {
			own = append(own, name)
		}
	}
	return &survey.Policy{
		Top: top, Home: o.Home,
		Shared: func(name string) bool { return match(shared, name) },
		Hidden: func(name string) bool { return match(hidden, name) || under(own, name) },
	}, nil
}

func mirrorsIn(cacheDir string) string { return filepath.Join(cacheDir, "mirrors") }

// Dir returns the directory asked for, with links resolved.
func (w *Workspace) Dir() string { return w.opts.Dir }

// Root returns the directory that the view covers. Prepare may narrow it to Dir.
func (w *Workspace) Root() string { return w.layout.Load().root }

// AgentRoot returns Root as the agent sees it, once Prepare has been called.
func (w *Workspace) AgentRoot() string { return w.layout.Load().agent }

// A Placement says where to start an agent.
type Placement struct {
	Dir    string  // its working directory, as it sees it
	Mounts []Mount // for containment
	// Generation changes when the mirror, or the directory that it is mounted on, has been replaced.
	Generation int
}

// A Mount makes Source appear at Target in containment.
type Mount = mirror.Mount

// Prepare checks the limits and says where the agent belongs now. In a turn it costs little.
func (w *Workspace) Prepare(ctx context.Context) (Placement, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.opts.Direct {
		return w.placeDirectly(), nil
	}
	if w.turn == nil {
		if err := w.openMirror(ctx); err != nil {
			return Placement{}, err
		}
	}
	l := w.layout.Load()
	dir, _ := paths.Rel(l.root, w.opts.Dir)
	p := Placement{Dir: filepath.Join(l.agent, dir), Generation: w.generation}
	err := w.mirror.MakeDir(dir)
	switch {
	case err != nil || !w.opts.Contained:
	case w.mirror.Contained:
		p.Mounts, err = w.mirror.Mounts(w.survey, w.opts.ReadOnlyShares)
	default:
		p.Mounts = []Mount{{Source: l.mirror, Target: l.mirror}}
	}
	return p, err
}

func (w *Workspace) placeDirectly() Placement {
	if w.opts.File != "" {
		if _, err := os.Stat(w.opts.Dir); err != nil {
			return Placement{Dir: os.TempDir()}
		}
		return Placement{Dir: w.opts.Dir}
	}
	p := Placement{Dir: w.opts.Dir, Mounts: []Mount{{Source: w.top, Target: w.top}}}
	if repo := git.At(w.top); repo != nil && !paths.Within(w.top, repo.CommonDir) {
		p.Mounts = append(p.Mounts, Mount{Source: repo.CommonDir, Target: repo.CommonDir})
	}
	return p
}

// openMirror brings the survey up to date, and claims the mirror if it has none.
func (w *Workspace) openMirror(ctx context.Context) error {
	first := w.survey == nil
	if first {
		w.survey = w.newSurvey(w.top)
	}
	err := w.survey.Refresh(ctx)
	if first && errors.Is(err, ErrTooLarge) && w.top != w.opts.Dir {
		w.survey = w.newSurvey(w.opts.Dir)
		err = w.survey.Refresh(ctx)
	}
	if err != nil {
		if first {
			w.survey = nil
		}
		return err
	}
	if w.mirror != nil && w.mirror.Damaged() {
		_ = w.mirror.Close() // the next claim makes it anew
		w.mirror = nil
	}
	if w.mirror == nil {
		if w.mirror, err = w.claim(ctx, w.survey.Dir()); err != nil {
			return err
		}
		w.generation++
	}
	l := &layout{root: w.survey.Dir(), mirror: w.mirror.Dir(), agent: w.mirror.Dir(), shared: w.survey.Shared}
	if w.mirror.Contained {
		l.agent = l.root
		err = w.watchProject(l.root)
	}
	w.layout.Store(l)
	return err
}

// watchProject starts a new generation if dir is another directory than it was.
// It is kept open, since a new directory could otherwise get the same inode.
func (w *Workspace) watchProject(dir string) error {
	now, err := os.Open(dir)
	if err != nil {
		return err
	}
	was, wasErr := w.project.Stat()
	if is, err := now.Stat(); err != nil || wasErr != nil || !os.SameFile(was, is) {
		w.generation++
	}
	w.project.Close()
	w.project = now
	return nil
}

func (w *Workspace) newSurvey(root string) *survey.Survey {
	only := ""
	if w.opts.File != "" {
		only = filepath.Base(w.opts.File)
	}
	return survey.New(w.policy, w.name(root), only)
}

func (w *Workspace) claim(ctx context.Context, root string) (*mirror.Mirror, error) {
	loose := w.opts.File != "" // its mirror must not cover the directory that the file happens to be in
	m, err := mirror.Claim(ctx, mirror.Options{
		Cache: mirrorsIn(w.opts.CacheDir), Session: w.opts.Session, Source: root,
		Contained: w.opts.Contained && !loose, Transient: loose,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the mirror: %w", err)
	}
	return m, nil
}

// Close gives the mirror back for other sessions, once the agent has gone.
// Held changes stay.
func (w *Workspace) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := w.mirror
	w.project.Close()
	w.mirror, w.survey, w.turn, w.project = nil, nil, nil, nil
	if m == nil {
		return nil
	}
	return m.Close()
}
