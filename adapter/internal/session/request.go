package session

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/editor"
	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/session/store"
	"acpbridge/sandbox"
)

// MaxPrompt bounds a prompt's text, and separately everything that is attached to it.
const MaxPrompt = 16 << 20

// Edits says what becomes of a turn's changes.
type Edits string

// The values of Edits. The zero value applies.
const (
	EditsApply   Edits = "apply"
	EditsPropose Edits = "propose"
	EditsDiscard Edits = "discard"
)

func (e Edits) orApply() Edits { return cmp.Or(e, EditsApply) }

// WhenBusy says what becomes of a prompt for a session whose turn is running.
type WhenBusy string

// The values of WhenBusy. The zero value refuses.
const (
	Refuse WhenBusy = "refuse"
	Queue  WhenBusy = "queue" // it gets the next turn
	Steer  WhenBusy = "steer" // it joins the running turn where it can, and is queued elsewhere
)

// A Request asks for one turn.
type Request struct {
	// Session names the session to go on with; empty opens a new one. With a session, Agent
	// and Dir may be left out.
	Session string
	Agent   string // empty is the default agent
	Dir     string // the workspace, absolute
	Remote  string // for a new session, in place of the agent's own
	File    string // instead of Dir: a loose or untitled file

	Title   string // names a new session in lists; by default the start of the prompt
	Prompt  string
	Files   []string        // to attach; absolute or relative to Dir
	Buffers []editor.Buffer // unsaved text that the host holds
	Editor  editor.Editor   // may be nil
	Focus   *editor.Buffer  // the buffer that an action was asked on
	Tidy    func(string) string

	// OutsideFiles is set when the user has named Files, which may then lie anywhere. Otherwise
	// they must lie in the workspace or in one of Roots, the other projects that the user has open.
	OutsideFiles bool
	Roots        []string

	// Model, Mode and Effort stay in force for the rest of the session.
	Model, Mode, Effort string
	// ByUser is set when the request comes from the user's own command line or editor, which may
	// choose a mode that never asks, and take a session from a bridge in which its agent is idle.
	ByUser bool

	// View is for a new session, unless the user has named one. A direct view that is chosen
	// here is contained where containment works.
	View config.View

	WhenBusy WhenBusy
	Edits    Edits
	ReadOnly bool // edits are rejected, and none is applied
	Isolated bool // the turn is one of a comparison
	Attended bool // somebody can answer questions
}

// A requestError is a fault in what was asked, which no retry will mend.
type requestError struct{ error }

func (requestError) Is(target error) bool { return target == ErrRequest }

// check finds the faults that do not depend on the session.
func (r *Request) check() error {
	switch {
	case strings.TrimSpace(r.Prompt) == "":
		return errors.New("the prompt is empty; say what the agent should do")
	case len(r.Prompt) > MaxPrompt:
		return fmt.Errorf("the prompt is over %d MiB; put the text in a file and name that", MaxPrompt>>20)
	case !slices.Contains([]Edits{"", EditsApply, EditsPropose, EditsDiscard}, r.Edits):
		return fmt.Errorf("edits cannot be %q; use apply, propose or discard", r.Edits)
	case !slices.Contains([]WhenBusy{"", Refuse, Queue, Steer}, r.WhenBusy):
		return fmt.Errorf("when_busy cannot be %q; use refuse, queue or steer", r.WhenBusy)
	case !slices.Contains([]config.View{"", config.Mirror, config.Direct}, r.View):
		return fmt.Errorf("view cannot be %q; use mirror or direct", r.View)
	}
	return nil
}

// checkSession finds what the request asks that the session, or its agent, cannot give.
func (r *Request) checkSession(rec *store.Record, agent config.Agent, view config.View) error {
	if r.Agent != "" && r.Agent != rec.Agent {
		return fmt.Errorf("session %s belongs to %s, not %s; leave out the session to start a new one", rec.ID, rec.Agent, r.Agent)
	}
	if r.Remote != "" && r.Remote != rec.Remote {
		return fmt.Errorf("session %s runs on %s, not %s; leave out one of the two", rec.ID, cmp.Or(rec.Remote, "this machine"), r.Remote)
	}
	if r.Dir != "" && rec.File == "" {
		if dir, err := sandbox.RealPath(r.Dir); err != nil || dir != rec.Dir {
			return fmt.Errorf("session %s works in %s, not %s; leave out one of the two", rec.ID, rec.Dir, r.Dir)
		}
	}
	if err := r.checkView(rec, agent, view); err != nil {
		return err
	}
	if agent.NeverAsks(r.Mode) && !r.ByUser && !config.SameMode(r.Mode, agent.Mode) {
		return fmt.Errorf("in mode %q %s never asks, so only the user can choose it: with --mode, or as mode under [agents.%s]",
			r.Mode, agent.Name, agent.Name)
	}
	if name := r.slashCommand(); agent.NeverAsks(name) && !r.ByUser {
		return fmt.Errorf("after /%s %s never asks, so only the user can choose that: with --mode, or as mode under [agents.%s]", name, agent.Name, agent.Name)
	}
	const needsMirror = `%s needs view = "mirror": in the direct view the agent writes to the files themselves`
	switch {
	case rec.Direct && r.Isolated:
		return fmt.Errorf(needsMirror, "a comparison")
	case rec.Direct && r.withholdsEdits():
		return fmt.Errorf(needsMirror, fmt.Sprintf("edits = %q", r.Edits))
	}
	return nil
}

func checkRemote(cfg *config.Config, remote string, direct bool) error {
	if remote == "" {
		return nil
	}
	if direct {
		return fmt.Errorf(`an agent on %s cannot have the direct view, since the project is not there; use view = "mirror"`, remote)
	}
	_, err := cfg.Remote(remote)
	return err
}

// checkView refuses a view other than the session's, or than the one that the user has named.
func (r *Request) checkView(rec *store.Record, agent config.Agent, byFlag config.View) error {
	differs := func(view config.View) bool { return view != "" && rec.Direct != (view == config.Direct) }
	switch {
	case rec.File != "":
	case differs(byFlag):
		return fmt.Errorf("session %s keeps the view that it began in, and that is not --view %s; start a new session", rec.ID, byFlag)
	case r.Session != "" && differs(r.View):
		return fmt.Errorf("session %s keeps the view that it began in; leave out view, or start a new session", rec.ID)
	case differs(r.View):
		return fmt.Errorf("the user has set view = %q for %s, in the configuration or with --view; leave out view", agent.View, agent.Name)
	case rec.DirectOnRequest && differs(agent.View):
		return fmt.Errorf("session %s is in the direct view, and the user has since set view = %q; start a new session", rec.ID, agent.View)
	}
	return nil
}

// slashCommand returns the name of the command that the prompt runs, if it is one.
func (r *Request) slashCommand() string {
	name, ok := strings.CutPrefix(strings.TrimSpace(r.Prompt), "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name = name[:end]
	}
	if !ok || strings.Contains(name, "/") { // a path
		return ""
	}
	return name
}

func (r *Request) withholdsEdits() bool { return r.Edits == EditsPropose || r.Edits == EditsDiscard }

// place returns the real paths of the request's workspace and, if it has one, its loose file.
func (r *Request) place() (dir, file string, err error) {
	switch {
	case r.File != "":
		file, err = sandbox.RealPath(r.File)
		return filepath.Dir(file), file, err
	case r.Dir == "":
		return "", "", fmt.Errorf("%w an unnamed directory; give the project's directory as cwd", ErrWorkspace)
	}
	dir, err = sandbox.RealPath(r.Dir)
	return dir, "", err
}

// checkPlace refuses a workspace that agents may not be given.
func checkPlace(cfg *config.Config, dir, file string) error {
	if err := checkRoots(cfg, dir, file); err != nil || file != "" {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return fmt.Errorf("%w %s: there is no such directory; give the project's directory as cwd", ErrWorkspace, dir)
	}
	home, err := os.Stat(cfg.Dirs.Home)
	if dir == filepath.Dir(dir) || err == nil && os.SameFile(info, home) {
		return fmt.Errorf("%w %s: the root and the home directory are too wide; give the project's directory as cwd", ErrWorkspace, dir)
	}
	return nil
}

func checkRoots(cfg *config.Config, dir, file string) error {
	inRoot := slices.ContainsFunc(cfg.Roots, func(root string) bool { return paths.Within(root, dir) })
	if len(cfg.Roots) > 0 && !inRoot && !isUntitled(cfg, file) {
		return fmt.Errorf("%w %s: it is outside --root; choose a directory under %s", ErrWorkspace, dir, strings.Join(cfg.Roots, " or "))
	}
	return nil
}

// isUntitled reports whether file is the made-up path, in the cache, of a buffer that has no file.
func isUntitled(cfg *config.Config, file string) bool {
	cache, err := sandbox.RealPath(cfg.Dirs.Cache)
	return err == nil && paths.Within(cache, file)
}
