// Package workspace stands between an agent and the user's files. It shows the
// agent what the user sees, unsaved text included, and merges what the agent
// changed into whatever the user has by then.
//
// In the mirror view the agent works in a private copy, and its changes are
// collected after the turn. In the direct view it works in the workspace itself,
// which is compared with a checkpoint after the turn. Either way a change is a
// base and a result, which is applied, held or discarded, and can be undone.
package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/remote"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/adapter/internal/workspace/watch"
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
	ErrNothingHeld   = ledger.ErrNothingHeld
	ErrNothingToUndo = ledger.ErrNothingToUndo
	ErrNothingToRedo = ledger.ErrNothingToRedo
	ErrSelection     = ledger.ErrSelection
	ErrNotAsShown    = ledger.ErrNotAsShown
	ErrNeedsPerson   = errors.New("only a person may apply a file that tools execute on sight")
)

// Watchers tell the mirrors of a process what has changed. The zero value is ready, and holds nothing once all workspaces are closed.
type Watchers = watch.Group

// FewFiles is the usual [Options.ScanUpTo]: as many as can be scanned in about five milliseconds.
const FewFiles = 5000

// Options describe a session's workspace.
type Options struct {
	Session               string
	Dir                   string // the directory asked for
	File                  string // instead of Dir: one loose or untitled file, which need not exist
	Direct                bool   // use the direct view
	Contained             bool   // the agent is started with the mounts of its Placement
	ReadOnlyShares        bool   // mount the shared directories read-only
	Roots                 []string
	Home                  string
	Hidden, Share, Reveal []string  // patterns from the configuration
	CacheDir              string    // shared by all sessions
	StateDir              string    // this session's own
	Watchers              *Watchers // shared by all sessions; without them, each turn begins with a full scan
	ScanUpTo              int64     // how many files are scanned in spite of Watchers
	HistoryBudget         int64     // in bytes; 0 for the usual one
	// Remote, if set, has the agent work in a copy of the mirror on another machine. The workspace closes it.
	Remote *remote.Link
}

// A Workspace is one session's view of the user's files. It is safe for
// concurrent use, but only one process at a time may run a turn in a session or
// act on its changes. It keeps no held change in memory between turns.
type Workspace struct {
	scope  *scope
	ledger *ledger.Ledger

	mu   sync.Mutex
	view view
	turn *turn // nil between turns
}

// A view is where an agent works: a mirror, or the workspace itself. Its paths are real.
// It is used only under the lock of its Workspace, and a turn that it is given may be nil
// in prepare, read and write.
type view interface {
	prepare(ctx context.Context, t *turn) (Placement, error)
	// open is called before each turn, and settles how much the view covers.
	open(ctx context.Context) error
	begin(ctx context.Context, t *turn) (notes []string, err error)
	// read returns a file. It is served if the agent asked for it.
	read(ctx context.Context, t *turn, abs string, served bool) (string, error)
	write(ctx context.Context, t *turn, abs, content string) error
	finish(ctx context.Context, t *turn, end Ending) (change.Report, error)
	// endRehearsal leaves a turn in which no agent has worked.
	endRehearsal(ctx context.Context) error
	// holdLateWork may rely on events if there is a next turn, since that ends with a full comparison.
	holdLateWork(ctx context.Context, next *turn) (change.Report, error)
	// endInterrupted is a [ledger.TurnEnder].
	endInterrupted(ctx context.Context, root string, wanted bool) (change.Report, error)
	close() error
}

// Open returns a workspace. It copies nothing.
func Open(o Options) (*Workspace, error) {
	if err := o.resolve(); err != nil {
		return nil, err
	}
	s, err := newScope(o)
	if err != nil {
		return nil, err
	}
	w := &Workspace{scope: s, ledger: ledger.New(ledger.Options{Top: s.top, Dir: s.dir, StateDir: o.StateDir, LockDir: o.CacheDir, Home: o.Home, Budget: o.HistoryBudget})}
	switch {
	case o.Direct:
		w.view = newDirectView(s, w.ledger, o)
	case o.Remote != nil:
		w.view = newRemoteView(s, w.ledger, o)
	default:
		w.view = &mirrorView{scope: s, ledger: w.ledger, opts: o, told: map[string]bool{}}
	}
	return w, nil
}

// resolve makes the paths real, and sets Dir.
func (o *Options) resolve() (err error) {
	o.Roots = slices.Clone(o.Roots)
	given := []*string{&o.Dir, &o.File, &o.Home, &o.CacheDir, &o.StateDir}
	for i := range o.Roots {
		given = append(given, &o.Roots[i])
	}
	for _, p := range given {
		if *p == "" {
			continue
		}
		if *p, err = sandbox.RealPath(*p); err != nil {
			return err
		}
	}
	if o.File != "" {
		o.Dir = filepath.Dir(o.File)
	}
	return nil
}

// Dir returns the directory asked for, with links resolved.
func (w *Workspace) Dir() string { return w.scope.dir }

// Root returns the directory that the view covers. Prepare may narrow it to Dir.
func (w *Workspace) Root() string { return w.scope.layout.Load().root }

// AgentRoot returns Root as the agent sees it, once Prepare has been called.
func (w *Workspace) AgentRoot() string { return w.scope.layout.Load().agent }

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
	return w.view.prepare(ctx, w.turn)
}

// Close gives the mirror back for other sessions, once the agent has gone.
// Held changes stay.
func (w *Workspace) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turn = nil
	return w.view.close()
}
