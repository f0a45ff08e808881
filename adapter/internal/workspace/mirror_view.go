package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"acpbridge/adapter/internal/paths"
	"acpbridge/adapter/internal/workspace/ledger"
	"acpbridge/adapter/internal/workspace/ledger/ignored"
	"acpbridge/adapter/internal/workspace/mirror"
	"acpbridge/adapter/internal/workspace/survey"
	"acpbridge/sandbox"
)

// A mirrorView has the agent work in a private copy, and collects its changes after the turn.
type mirrorView struct {
	scope  *scope
	ledger *ledger.Ledger
	opts   Options
	// cutShort, if set, is the reason for holding the work of an interrupted turn.
	cutShort string

	survey       *survey.Survey
	mirror       *mirror.Mirror
	project      *os.File // the directory that a contained agent's mirror is mounted on
	generation   int
	told         map[string]bool             // notes that are given once
	last         *lastTurn                   // nil unless the mirror is as a turn left it
	shownIgnored map[string]*ignored.Version // the held results that the turn was shown
	heads        map[string]string           // what each repository had checked out when the turn began, by its top
}

func (v *mirrorView) prepare(ctx context.Context, t *turn) (Placement, error) {
	if t == nil {
		if err := v.open(ctx); err != nil {
			return Placement{}, err
		}
	}
	l := v.scope.layout.Load()
	dir, _ := paths.Rel(l.root, v.scope.dir)
	p := Placement{Dir: l.forAgent(dir), Generation: v.generation}
	err := v.mirror.MakeDir(dir)
	switch {
	case err != nil || !v.opts.Contained:
	case v.mirror.Contained:
		p.Mounts, err = v.mirror.Mounts(v.survey, v.opts.ReadOnlyShares)
	default:
		p.Mounts = []Mount{{Source: l.mirror, Target: l.mirror}}
	}
	return p, err
}

// open brings the survey up to date, and claims the mirror if it has none.
func (v *mirrorView) open(ctx context.Context) error {
	first := v.survey == nil
	if first {
		v.survey = v.newSurvey(v.scope.top)
	}
	err := v.survey.Refresh(ctx)
	if first && errors.Is(err, ErrTooLarge) && v.scope.top != v.scope.dir {
		v.survey.Close()
		v.survey = v.newSurvey(v.scope.dir)
		err = v.survey.Refresh(ctx)
	}
	if err != nil {
		if first {
			v.survey.Close()
			v.survey = nil
		}
		return err
	}
	if v.mirror != nil && v.mirror.Damaged() {
		_ = v.mirror.Close() // the next claim makes it anew
		v.mirror, v.last = nil, nil
	}
	if v.mirror == nil {
		if v.mirror, err = v.claim(ctx, v.survey.Dir()); err != nil {
			return err
		}
		v.generation++
	}
	l := &layout{root: v.survey.Dir(), mirror: v.mirror.Dir(), agent: v.mirror.Dir(), shared: v.survey.Shared, translation: v.mirror.Translation()}
	if v.mirror.Contained {
		l.agent = l.root
		err = v.watchProject(l.root)
	}
	v.scope.layout.Store(l)
	return err
}

// watchProject starts a new generation if dir is another directory than it was.
// It is kept open, since a new directory could otherwise get the same inode.
func (v *mirrorView) watchProject(dir string) error {
	now, err := os.Open(dir)
	if err != nil {
		return err
	}
	was, wasErr := v.project.Stat()
	if is, err := now.Stat(); err != nil || wasErr != nil || !os.SameFile(was, is) {
		v.generation++
	}
	v.project.Close()
	v.project = now
	return nil
}

func (v *mirrorView) newSurvey(root string) *survey.Survey {
	only := ""
	if v.scope.file != "" {
		only = filepath.Base(v.scope.file)
	}
	s := survey.New(v.scope.policy, v.scope.name(root), only)
	s.Follow(v.opts.Watchers, v.opts.ScanUpTo)
	return s
}

func (v *mirrorView) claim(ctx context.Context, root string) (*mirror.Mirror, error) {
	loose := v.scope.file != "" // its mirror must not cover the directory that the file happens to be in
	place, hadOne := v.ledger.MirrorPlace()
	if place == "" && hadOne && !loose {
		place = mirror.Format1Place(root, v.opts.Session) // where its agent may look for the conversation
	}
	m, err := mirror.Claim(ctx, mirror.Options{
		Previous: place,
		Cache:    mirrorsIn(v.opts.CacheDir), Session: v.opts.Session, Source: root,
		Contained: v.opts.Contained && !loose, Transient: loose, GitStore: v.ledger.GitStore(), Watchers: v.opts.Watchers,
	})
	if err == nil && m.Place() != place {
		if err = v.ledger.SetMirrorPlace(m.Place()); err != nil {
			_ = m.Close() // the first error is the one to report
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the mirror: %w", err)
	}
	return m, nil
}

func (v *mirrorView) read(_ context.Context, t *turn, abs string, _ bool) (string, error) {
	l := v.scope.layout.Load()
	name, _ := paths.Rel(l.root, abs)
	if t != nil && t.buffers[abs].OverridesDisk && !v.mirror.Covers(name) { // the mirror cannot show it
		return t.buffers[abs].Text, nil
	}
	return readText(l.home(name), name)
}

func (v *mirrorView) write(_ context.Context, t *turn, abs, content string) error {
	if t == nil && v.last == nil {
		return ErrNoTurn
	}
	l := v.scope.layout.Load()
	name, _ := paths.Rel(l.root, abs)
	if isShared := l.home(name) == l.root; isShared && (t == nil || t.ReadOnly || v.opts.ReadOnlyShares) {
		return ErrReadOnly
	}
	return withRoot(l.home(name), func(root *sandbox.Root) error { return root.WriteFile(name, []byte(content), 0) })
}

func (v *mirrorView) close() error {
	m := v.mirror
	v.project.Close()
	v.survey.Close()
	v.mirror, v.survey, v.project, v.last = nil, nil, nil, nil
	if m == nil {
		return nil
	}
	return m.Close()
}
